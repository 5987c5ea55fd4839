/* SPDX-License-Identifier: BSD-2-Clause */
/* Marks a group as broken. That takes effect when the engine next runs it (unwind.h). */
#ifndef COLL_FAILURE_H
#define COLL_FAILURE_H

#include "engine/state.h"

/* Collectives before `seq` may still finish. */
void coll_group_break_at(struct coll_group *group, const struct coll_fault *fault, uint32_t seq,
			 bool found_here);
/* For what this member has found about another; and for a transport's error with it. */
void coll_group_blame(struct coll_group *group, uint32_t seq, enum coll_cause cause, uint32_t rank);
void coll_group_fail(struct coll_group *group, uint32_t seq, int err, uint32_t rank);
void coll_group_hear_break(struct coll_group *group, const struct coll_msg *msg);

/* The first needs no lock. */
void coll_group_request_abort(struct coll_group *group);
void coll_group_take_abort(struct coll_group *group);

/* Sends a notice that belongs to no task. `about` and `fault` may be NULL. */
int coll_group_notify(struct coll_group *group, uint32_t rank, enum coll_msg_kind kind,
		      const struct coll_hdr *about, const struct coll_fault *fault);

static inline int coll_peer_notify(struct coll_peer *peer, const struct coll_hdr *hdr,
				   const struct coll_fault *fault)
{
	return peer->transport->ops->notify(peer, hdr, fault, fault ? sizeof(*fault) : 0);
}

/* To the member's duplicate at this path, which need not exist here. */
static inline void coll_group_notify_duplicate(const struct coll_group *group, uint32_t rank,
					       uint32_t path, enum coll_msg_kind kind,
					       const struct coll_fault *fault)
{
	struct coll_hdr hdr = { .handle = group->members[rank].handle,
				.path = path,
				.from = coll_hdr_from(kind, 0, coll_group_rank(group)) };

	coll_peer_notify(group->members[rank].peer, &hdr, fault);
}

static inline void coll_group_break(struct coll_group *group, const struct coll_fault *fault,
				    bool found_here)
{
	coll_group_break_at(group, fault, group->seq, found_here);
}

#endif
