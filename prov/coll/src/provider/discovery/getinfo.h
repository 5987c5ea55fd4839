/* SPDX-License-Identifier: BSD-2-Clause */
/* The provider's answer to fi_getinfo. */
#ifndef COLL_PROVIDER_GETINFO_H
#define COLL_PROVIDER_GETINFO_H

#include "base/base.h"

int coll_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		 const struct fi_info *hints, struct fi_info **info);

#endif
