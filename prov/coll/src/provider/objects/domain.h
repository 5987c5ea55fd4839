/* SPDX-License-Identifier: BSD-2-Clause */
/* The domain, from which endpoints and what they are bound to are opened. */
#ifndef COLL_PROVIDER_DOMAIN_H
#define COLL_PROVIDER_DOMAIN_H

#include "provider/objects/state.h"

int coll_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
		     uint64_t flags, void *context);

#endif
