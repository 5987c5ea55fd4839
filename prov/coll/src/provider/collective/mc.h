/* SPDX-License-Identifier: BSD-2-Clause */
/* A group's fid. */
#ifndef COLL_PROVIDER_MC_H
#define COLL_PROVIDER_MC_H

#include "provider/objects/state.h"

/* `ops` becomes the table of the group, and of all that are made from it. */
int coll_mc_join(struct coll_ep *ep, const struct fi_collective_addr *addr, uint64_t flags,
		 struct fi_ops *ops, struct fid_mc **mc, void *context);
int coll_mc_shrink(struct fid_mc *parent, uint64_t flags, struct fid_mc **mc, void *context);
int coll_mc_duplicate(struct fid_mc *parent, uint64_t flags, struct fid_mc **mc, void *context);
int coll_mc_split(struct fid_mc *parent, int color, int key, uint64_t flags, struct fid_mc **mc,
		  void *context);
int coll_mc_close(struct fid *fid);
void coll_mc_join_ended(struct coll_membership *membership, const struct coll_error *error);
/* Closes the group, and leaves only its fid. The domain is entered. */
void coll_mc_orphan(struct coll_membership *membership);
/* NULL, with a warning, unless it is the layer's and its endpoint is open. */
struct coll_mc *coll_mc_check(struct fid_mc *mc);

static COLL_HOT struct coll_membership *coll_find_membership(struct coll_collective_ep *endpoint,
							     fi_addr_t addr)
{
	struct coll_group *group = coll_engine_group(&endpoint->ctx.engine, (uint32_t) addr);

	return group && addr >> 32 == endpoint->addr_base >> 32
		       ? coll_container(group, struct coll_membership, group)
		       : NULL;
}

#endif
