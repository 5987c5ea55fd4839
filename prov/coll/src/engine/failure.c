/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps a group's first fault, and the collective from which it counts. */
#include "engine/failure.h"

_Static_assert(sizeof(struct coll_fault) <= COLL_MAX_NOTICE, "a fault must fit a notice");

void coll_group_break_at(struct coll_group *group, const struct coll_fault *fault, uint32_t seq,
			 bool found_here)
{
	bool doomed = group->state == COLL_GROUP_DOOMED;

	for (uint32_t i = 0; coll_fault_blames(fault) && i < fault->count; i++)
		group->members[fault->ranks[i]].failed = true;
	if (coll_group_is_broken(group))
		return;
	if (!doomed || coll_seq_before(seq, group->fault_seq)) {
		/* A member that has left may only have heard of the first fault sooner. */
		if (!doomed || !found_here || fault->cause != COLL_CAUSE_DEAD)
			group->fault = *fault;
		group->fault_seq = seq;
		group->found_here = found_here;
	}
	group->state = coll_seq_before(group->seq, group->fault_seq) ? COLL_GROUP_DOOMED
								     : COLL_GROUP_BREAKING;
	coll_group_make_runnable(group);
}

void coll_group_blame(struct coll_group *group, uint32_t seq, enum coll_cause cause, uint32_t rank)
{
	struct coll_fault fault = coll_fault_about(cause, coll_group_rank(group), rank);

	coll_group_break_at(group, &fault, seq, true);
}

void coll_group_fail(struct coll_group *group, uint32_t seq, int err, uint32_t rank)
{
	struct coll_fault fault = coll_fault_from_error(err, coll_group_rank(group), rank);

	coll_group_break_at(group, &fault, seq, true);
}

/*
 * A member that finds a mismatch, or closes, has done its share of all earlier collectives, so
 * those may still finish.
 */
void coll_group_hear_break(struct coll_group *group, const struct coll_msg *msg)
{
	struct coll_fault fault = { 0 };

	if (msg->len == sizeof(fault))
		memcpy(&fault, msg->data, sizeof(fault));
	if (!coll_fault_valid(&fault, coll_group_size(group)))
		coll_group_blame(group, group->seq, COLL_CAUSE_MALFORMED,
				 coll_hdr_sender(msg->hdr));
	else if (fault.cause == COLL_CAUSE_MISMATCH || fault.cause == COLL_CAUSE_CLOSED)
		coll_group_break_at(group, &fault, msg->hdr->seq, false);
	else
		coll_group_break(group, &fault, false);
}

void coll_group_request_abort(struct coll_group *group)
{
	atomic_store(&group->abort_requested, true);
	atomic_store(&group->engine->abort_requested, true);
}

void coll_group_take_abort(struct coll_group *group)
{
	if (atomic_load(&group->abort_requested))
		coll_group_blame(group, group->seq, COLL_CAUSE_ABORTED, coll_group_rank(group));
}

int coll_group_notify(struct coll_group *group, uint32_t rank, enum coll_msg_kind kind,
		      const struct coll_hdr *about, const struct coll_fault *fault)
{
	struct coll_member *member = &group->members[rank];
	struct coll_hdr hdr = about ? *about : (struct coll_hdr){ .seq = group->fault_seq };

	hdr.handle = member->handle;
	hdr.path = group->path;
	hdr.from = coll_hdr_from(kind, 0, coll_group_rank(group));
	return coll_peer_notify(member->peer, &hdr, fault);
}
