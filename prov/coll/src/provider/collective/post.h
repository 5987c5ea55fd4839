/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds a collective's group, and hands the call to the engine. */
#ifndef COLL_PROVIDER_POST_H
#define COLL_PROVIDER_POST_H

#include "engine/post.h"
#include "provider/collective/cq_queue.h"
#include "provider/collective/mc.h"
#include "provider/objects/lock.h"
#include "provider/objects/state.h"

/* All are met, or say nothing that the arguments do not. */
#define COLL_OP_FLAGS                                                                          \
	(FI_COMPLETION | FI_COLLECTIVE | FI_MORE | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | \
	 FI_SEND | FI_RECV)

struct coll_args {
	enum fi_coll_kind kind;
	enum fi_datatype datatype;
	enum fi_op op;
	bool rooted;
	fi_addr_t coll_addr, root_addr;
	const void *buf;
	void *result;
	size_t count;
	uint64_t flags;
	void *context;
};

/* Says why the call cannot go on. By value, so that the arguments need not be in memory. */
ssize_t coll_post_refusal(struct coll_collective_ep *endpoint, struct coll_args args);

static COLL_HOT ssize_t coll_post_entered(struct coll_collective_ep *endpoint,
					  const struct coll_args *args,
					  const struct coll_blocks *sides)
{
	struct coll_membership *membership = coll_find_membership(endpoint, args->coll_addr);
	struct coll_desc desc = {
		.what = { args->kind, args->datatype, args->op, 0 },
		.input = args->buf,
		.result = args->result,
		.count = args->count,
		.context = args->context,
		.wants_completion = !endpoint->selective || args->flags & FI_COMPLETION,
		.must_arrive = args->flags & FI_TRANSMIT_COMPLETE,
	};
	int ret;

	if (coll_unlikely(!membership ||
			  !atomic_load_explicit(&membership->joined, memory_order_relaxed) ||
			  args->flags & ~COLL_OP_FLAGS ||
			  ((unsigned int) args->datatype | (unsigned int) args->op) > UINT16_MAX ||
			  membership->group.outstanding == COLL_MAX_OUTSTANDING))
		return coll_post_refusal(endpoint, *args);
	if (args->rooted && (desc.what.root = coll_roster_rank(membership->roster,
							       args->root_addr)) == COLL_NO_RANK)
		return coll_post_refusal(endpoint, *args);
	if (coll_unlikely(!coll_cq_reserve(endpoint->cqs[COLL_TX])))
		return -FI_ENOMEM;
	ret = sides ? coll_post_varying(&membership->group, &desc, sides)
		    : coll_post(&membership->group, &desc);
	if (coll_unlikely(ret))
		endpoint->cqs[COLL_TX]->reserved--;
	coll_domain_stir(endpoint->domain);
	return ret;
}

/* Inlined into each call, where most of its tests fold away. `sides` is NULL unless blocks vary. */
static COLL_HOT ssize_t coll_ep_post(struct fid_ep *ep, const struct coll_args *args,
				     const struct coll_blocks *sides)
{
	struct coll_collective_ep *endpoint = coll_wrapper(ep, coll_ep)->collective;
	ssize_t ret;
	bool locked;

	if (coll_unlikely(!endpoint))
		return coll_post_refusal(endpoint, *args);
	locked = coll_domain_enter(endpoint->domain);
	ret = coll_post_entered(endpoint, args, sides);
	coll_domain_leave(endpoint->domain, locked);
	return ret;
}

#endif
