/* SPDX-License-Identifier: BSD-2-Clause */
/* Why a collective is refused. */
#include "provider/collective/post.h"

#include "provider/collective/mc.h"
#include "provider/objects/lock.h"

COLL_COLD ssize_t coll_post_refusal(struct coll_collective_ep *endpoint, struct coll_args args)
{
	struct coll_membership *membership =
		endpoint ? coll_find_membership(endpoint, args.coll_addr) : NULL;
	const char *name = coll_kind_name(args.kind);

	if (!endpoint)
		return COLL_REFUSE(FI_EOPNOTSUPP, FI_LOG_EP_DATA,
				   "the endpoint lacks FI_COLLECTIVE");
	if (!membership)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_DATA,
				   "%s: coll_addr is not an open group of this endpoint", name);
	if (!membership->joined)
		return COLL_REFUSE(FI_EOPBADSTATE, FI_LOG_EP_DATA, "%s: the join has not succeeded",
				   name);
	if (args.flags & ~COLL_OP_FLAGS)
		return COLL_REFUSE(FI_EBADFLAGS, FI_LOG_EP_DATA, "%s: unsupported flags 0x%llx",
				   name, (unsigned long long) (args.flags & ~COLL_OP_FLAGS));
	if (((unsigned int) args.datatype | (unsigned int) args.op) > UINT16_MAX)
		return COLL_REFUSE(FI_EOPNOTSUPP, FI_LOG_EP_DATA,
				   "%s: unknown datatype or operation", name);
	if (args.rooted && coll_roster_rank(membership->roster, args.root_addr) == COLL_NO_RANK)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_DATA, "%s: root_addr is not a member",
				   name);
	/* A caller that retries without reading its CQ must not wait for ever. */
	if (coll_engine_progress(&endpoint->ctx.engine))
		coll_domain_stir(endpoint->domain);
	return -FI_EAGAIN;
}
