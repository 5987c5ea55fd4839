/* SPDX-License-Identifier: BSD-2-Clause */
/* fi_query_collective. */
#ifndef COLL_PROVIDER_QUERY_H
#define COLL_PROVIDER_QUERY_H

#include "provider/objects/state.h"

int coll_query_collective(struct fid_domain *domain, enum fi_collective_op collective,
			  struct fi_collective_attr *attr, uint64_t flags);

#endif
