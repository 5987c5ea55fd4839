/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps a group's first fault, and the collective from which it counts; and spreads the news. */
#include "engine/failure.h"

#include "engine/request.h"

_Static_assert(sizeof(struct coll_fault) <= COLL_MAX_NOTICE, "a fault must fit a notice");

void coll_group_break_at(struct coll_group *group, const struct coll_fault *fault, uint32_t seq,
			 bool found_here)
{
	bool doomed = group->state == COLL_GROUP_DOOMED;

	for (uint32_t i = 0; coll_fault_blames(fault) && i < fault->count; i++)
		group->members[fault->ranks[i]].failed = true;
	if (coll_fault_is_untold(&group->fault) && fault->cause == COLL_CAUSE_MISMATCH &&
	    !coll_fault_is_untold(fault)) {
		group->fault = *fault;
		coll_group_make_runnable(group);
	}
	if (coll_group_is_broken(group))
		return;
	if (!doomed || coll_seq_before(seq, group->fault_seq)) {
		/* A member that has left may only have heard of the first fault sooner. */
		if (!doomed || !found_here || fault->cause != COLL_CAUSE_DEAD ||
		    group->fault.cause == COLL_CAUSE_CLOSED)
			group->fault = *fault;
		group->fault_seq = seq;
		group->found_here = found_here;
	}
	/* Another member's close is no fault until this one makes a call that needs it. */
	group->state = coll_seq_before(group->seq, group->fault_seq) ||
				       (fault->cause == COLL_CAUSE_CLOSED && !found_here)
			       ? COLL_GROUP_DOOMED
			       : COLL_GROUP_BREAKING;
	coll_group_make_runnable(group);
}

void coll_group_blame(struct coll_group *group, uint32_t seq, enum coll_cause cause, uint32_t rank)
{
	struct coll_fault fault = coll_fault_about(cause, coll_group_rank(group), rank);

	fault.duplicates = rank == coll_group_rank(group) ? group->duplicates : UINT32_MAX;
	coll_group_break_at(group, &fault, seq, true);
}

void coll_group_fail(struct coll_group *group, uint32_t seq, int err, uint32_t rank)
{
	struct coll_fault fault = coll_fault_from_error(err, coll_group_rank(group), rank);

	coll_group_break_at(group, &fault, seq, true);
}

static struct coll_summary call_at(const struct coll_group *group, uint32_t seq)
{
	if (seq - group->seq < group->active_count && !group->told)
		return coll_request_summary(coll_group_request(group, seq));
	return coll_recorder_find(&group->engine->recorder, group->label, seq);
}

void coll_group_mismatch(struct coll_group *group, uint32_t seq, uint32_t rank,
			 const size_t *lengths)
{
	struct coll_fault fault =
		coll_fault_about(COLL_CAUSE_MISMATCH, coll_group_rank(group), rank);

	fault.seq = seq;
	fault.calls[0] = call_at(group, seq);
	fault.calls[1].key = COLL_CALL_UNTOLD;
	fault.of_pair = lengths != NULL;
	for (int i = 0; lengths && i < 2; i++)
		fault.calls[i].bytes = lengths[i];
	coll_group_break_at(group, &fault, seq, true);
}

static void tell_own_call(struct coll_group *group, struct coll_fault *fault)
{
	struct coll_summary own = call_at(group, fault->seq);

	if (fault->of_pair && own.key == fault->calls[0].key)
		own.bytes = fault->calls[1].bytes;
	fault->calls[1] = own;
	coll_group_tell(group, fault, fault->seq, true);
}

/*
 * A member that finds a mismatch, or closes, has done its share of all earlier collectives, so
 * those may still finish.
 */
void coll_group_hear_break(struct coll_group *group, const struct coll_msg *msg)
{
	uint32_t sender = coll_hdr_sender(msg->hdr);
	struct coll_fault fault = { 0 };

	if (msg->len == sizeof(fault))
		memcpy(&fault, msg->data, sizeof(fault));
	if (!coll_fault_valid(&fault, coll_group_size(group))) {
		coll_group_blame(group, group->seq, COLL_CAUSE_MALFORMED, sender);
		return;
	}
	if (coll_fault_is_untold(&fault) && coll_fault_names(&fault, coll_group_rank(group)))
		tell_own_call(group, &fault);
	group->members[sender].closed |=
		fault.cause == COLL_CAUSE_CLOSED && coll_fault_names(&fault, sender);
	if (fault.cause == COLL_CAUSE_MISMATCH || fault.cause == COLL_CAUSE_CLOSED)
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

static struct coll_hdr header_for(const struct coll_group *group, uint32_t rank,
				  enum coll_msg_kind kind, struct coll_hdr about)
{
	about.handle = group->members[rank].handle;
	about.path = group->path;
	about.from = coll_hdr_from(kind, 0, coll_group_rank(group));
	return about;
}

int coll_group_notify(struct coll_group *group, uint32_t rank, enum coll_msg_kind kind,
		      struct coll_hdr about, const void *payload, size_t len)
{
	struct coll_peer *peer = group->members[rank].peer;

	about = header_for(group, rank, kind, about);
	if (group->engine->forked)
		return 0;
	return peer->transport->ops->notify(peer, &about, payload, len);
}

void coll_group_forget_notices(struct coll_group *group, uint32_t rank)
{
	const struct coll_member *member = &group->members[rank];

	if (member->peer && member->peer->transport->unsent)
		member->peer->transport->ops->forget(member->peer, member->handle, group->path);
}

static void send_break(struct coll_group *group, uint32_t rank, const struct coll_fault *fault,
		       uint32_t seq)
{
	coll_group_notify(group, rank, COLL_MSG_BREAK, (struct coll_hdr){ .seq = seq }, fault,
			  sizeof(*fault));
}

static uint32_t rank_below(const struct coll_group *group, uint32_t rank)
{
	return (rank ?: coll_group_size(group)) - 1;
}

/* A new connection would need this member's polls, and a descriptor. The join's are there. */
static void tell_aside(struct coll_group *group, uint32_t distance, const struct coll_fault *fault,
		       uint32_t seq)
{
	uint32_t size = coll_group_size(group),
		 rank = (coll_group_rank(group) + size - distance) % size;
	const struct coll_member *member = &group->members[rank];
	struct coll_hdr hdr =
		header_for(group, rank, COLL_MSG_BREAK, (struct coll_hdr){ .seq = seq });

	if (member->peer && !member->peer->connected && !member->failed && !member->closed)
		group->engine->hooks->tell_aside(group, rank, &hdr, fault);
}

/* A member taken for failed is told too, in case it is alive, but nobody waits for that. */
void coll_group_tell(struct coll_group *group, const struct coll_fault *fault, uint32_t seq,
		     bool found_here)
{
	uint32_t cursor = 0, rank;

	for (uint32_t distance = 1; distance < coll_group_size(group); distance *= 2)
		tell_aside(group, distance, fault, seq);
	while (coll_fault_next_hearer(coll_group_size(group), coll_group_rank(group), found_here,
				      &cursor, &rank)) {
		const struct coll_member *member = &group->members[rank];

		if (member->peer && !member->closed)
			send_break(group, rank, fault, seq);
		if (member->failed)
			coll_group_forget_notices(group, rank);
	}
}

/*
 * Most groups are closed by all their members, so one message has to do. Whoever gets it tells the
 * rest if it makes another call, and passes the word on if it closes too.
 */
uint32_t coll_group_tell_closed(struct coll_group *group)
{
	uint32_t own = coll_group_rank(group), rank = rank_below(group, own);
	struct coll_fault fault = coll_fault_about(COLL_CAUSE_CLOSED, own, own);
	struct coll_member *members = group->members;

	fault.duplicates = group->duplicates;
	while (rank != own && (members[rank].failed || !members[rank].peer->connected))
		rank = rank_below(group, rank);
	if (rank == own)
		tell_aside(group, 1, &fault, group->seq);
	else if (!members[rank].closed)
		send_break(group, rank, &fault, group->seq);
	return rank;
}
