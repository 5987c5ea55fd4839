/* SPDX-License-Identifier: BSD-2-Clause */
/* What a call that passes through needs of the caller's endpoint. */
#ifndef COLL_PROVIDER_LOWER_H
#define COLL_PROVIDER_LOWER_H

#include "provider/objects/state.h"

static inline struct fid_ep *coll_lower_ep(struct fid_ep *ep)
{
	return coll_wrapper(ep, coll_ep)->lower;
}

static inline uint64_t coll_join_tag(struct fid_ep *ep)
{
	return coll_wrapper(ep, coll_ep)->domain->join_tag;
}

static inline uint64_t coll_op_flags(struct fid_ep *ep, enum coll_direction direction)
{
	return coll_wrapper(ep, coll_ep)->op_flags[direction];
}

#endif
