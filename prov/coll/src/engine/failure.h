/* SPDX-License-Identifier: BSD-2-Clause */
/* Marks a group as broken, which takes effect when the engine next runs it, and tells members. */
#ifndef COLL_FAILURE_H
#define COLL_FAILURE_H

#include "engine/state.h"

/* Collectives before `seq` may still finish. */
void coll_group_break_at(struct coll_group *group, const struct coll_fault *fault, uint32_t seq,
			 bool found_here);
/* For what this member has found about another; and for a transport's error with it. */
void coll_group_blame(struct coll_group *group, uint32_t seq, enum coll_cause cause, uint32_t rank);
void coll_group_fail(struct coll_group *group, uint32_t seq, int err, uint32_t rank);
/* The same for a mismatch. `lengths`, ours and then its, may be NULL unless only the pair knows. */
void coll_group_mismatch(struct coll_group *group, uint32_t seq, uint32_t rank,
			 const size_t *lengths);
void coll_group_hear_break(struct coll_group *group, const struct coll_msg *msg);

/* The first needs no lock. */
void coll_group_request_abort(struct coll_group *group);
void coll_group_take_abort(struct coll_group *group);

/* Tells those members of the fault that this one is to. */
void coll_group_tell(struct coll_group *group, const struct coll_fault *fault, uint32_t seq,
		     bool found_here);
/*
 * Of a group that is closed while it is idle. Returns the rank that a transport is to tell, or its
 * own.
 */
uint32_t coll_group_tell_closed(struct coll_group *group);
/* Drops the group's notices to this rank that have not left. */
void coll_group_forget_notices(struct coll_group *group, uint32_t rank);
/* Sends a notice that belongs to no task. `about` has the rest of its header. */
int coll_group_notify(struct coll_group *group, uint32_t rank, enum coll_msg_kind kind,
		      struct coll_hdr about, const void *payload, size_t len);

/* Whether notices to other nodes, which may be the group's, wait for this member's polls. */
static inline bool coll_group_has_unsent(const struct coll_group *group)
{
	return group->remote && (group->engine->transports[COLL_TRANSPORT_REMOTE]->unsent ||
				 group->engine->hooks->has_unsent(group->engine));
}

/* Breaks a group of the peer's that need not exist here. `own` is our rank in it. */
static inline void coll_peer_break(struct coll_peer *peer, struct coll_hdr name, uint32_t own,
				   const struct coll_fault *fault)
{
	name.from = coll_hdr_from(COLL_MSG_BREAK, 0, own);
	peer->transport->ops->notify(peer, &name, fault, sizeof(*fault));
}

static inline void coll_group_break(struct coll_group *group, const struct coll_fault *fault,
				    bool found_here)
{
	coll_group_break_at(group, fault, group->seq, found_here);
}

#endif
