/* SPDX-License-Identifier: BSD-2-Clause */
/* The watchdog's work for collectives. */
#include "engine/stall.h"

#include <stdio.h>

#include "engine/duplicate.h"
#include "engine/rendezvous.h"
#include "engine/task.h"
#include "engine/watchdog.h"

/* With the header of the prober's oldest request: all that an answer needs if there is no group. */
struct probe {
	/* The prober's, and that of the member probed. */
	uint32_t handle, rank;
};

/* Those that the oldest request waits for. With `must_act`, only for a message of their own. */
static struct coll_fault find_awaited(const struct coll_group *group, bool must_act)
{
	struct coll_fault awaited = { .cause = COLL_CAUSE_STALLED,
				      .reporter = coll_group_rank(group) };
	const struct coll_task *task;

	coll_group_foreach_task(group, task, at)
	{
		if (at.request)
			break;
		if (coll_task_awaits_peer(task) && !(must_act && task->status == COLL_SENDING))
			coll_fault_add(&awaited, task->item->peer);
	}
	return awaited;
}

static int send_probe(struct coll_group *group, uint32_t rank)
{
	struct coll_hdr about = { .seq = group->seq,
				  .signature = coll_group_request(group, group->seq)->signature };
	struct probe probe = { group->origin, rank };

	return coll_group_notify(group, rank, COLL_MSG_PROBE, about, &probe, sizeof(probe));
}

static int ask(struct coll_group *group, uint32_t rank)
{
	const struct coll_transport *transport = group->members[rank].peer->transport;

	return coll_watchdog_may_ask(group, rank, transport->ops->look_for)
		       ? send_probe(group, rank)
		       : 0;
}

/* A peer that needs a connection which this member cannot have would be waited for in vain. */
static void investigate(struct coll_task *task)
{
	struct coll_peer *peer = task->xfer.peer;
	struct coll_transport *transport = peer->transport;
	int err = ask(task->run->group, task->item->peer);

	if (!transport->ops->look_for)
		return;
	transport->ops->look_for(peer);
	if (!peer->connected && (coll_is_shortage(err) || transport->shortage))
		coll_task_fail(task, transport->shortage ?: err);
}

/*
 * A peer that has gone is dead only if something still needs it: it may have finished and left.
 * And a CTS that does not come unasked may be from a member that expects something else.
 */
static void inspect_tasks(struct coll_group *group, bool new_round)
{
	struct coll_task *task;

	coll_group_foreach_task(group, task, at)
	{
		if (!coll_task_awaits_peer(task))
			continue;
		if (task->xfer.peer->gone)
			coll_task_blame_peer(task, COLL_CAUSE_DEAD);
		else if (task->status == COLL_NEEDS_RTS)
			coll_task_send_rts(task);
		else if (new_round && !at.request)
			investigate(task);
	}
}

static void note_holdup(struct coll_group *group, const struct coll_request *oldest,
			uint64_t now_ms)
{
	struct coll_flight *flight = coll_flight_at(group->engine->recorder.log, oldest->flight);
	const struct coll_holdup *finished = coll_watchdog_finished(group, now_ms);

	if (flight && group->watchdog.rounds > 1)
		flight->holdup = group->watchdog.found.rank + 1;
	if (finished && finished->standing == COLL_CLOSED)
		coll_group_blame(group, group->seq, COLL_CAUSE_CLOSED, finished->rank);
	else if (finished)
		coll_group_mismatch(group, group->seq, finished->rank, NULL);
}

void coll_stall_inspect(struct coll_group *group, uint64_t now_ms)
{
	const struct coll_request *oldest = coll_group_request(group, group->seq);
	enum coll_verdict verdict;
	struct coll_fault fault;
	char activity[64];

	if (coll_group_is_broken(group))
		coll_group_make_runnable(group);
	if (!coll_watchdog_is_stalled(group, now_ms) || !group->active_count ||
	    coll_group_is_broken(group))
		return;
	fault = find_awaited(group, false);
	inspect_tasks(group, coll_watchdog_begin_round(group, now_ms, &fault));
	note_holdup(group, oldest, now_ms);
	snprintf(activity, sizeof(activity), "%s, collective %u of the group,",
		 coll_kind_name(oldest->schedule->call.kind), group->seq);
	verdict = coll_watchdog_judge(group, now_ms, oldest->timeout_ms, activity, &fault);
	for (uint32_t rank = 0; verdict == COLL_PROBE_MEMBERS && rank < coll_group_size(group);
	     rank++) {
		if (rank != coll_group_rank(group))
			send_probe(group, rank);
	}
	if (verdict == COLL_TIMED_OUT)
		coll_group_break(group, &fault, true);
}

static struct coll_answer standing_in(struct coll_group *group, const struct coll_hdr *probe)
{
	struct coll_fault awaited = find_awaited(group, false);

	if (coll_seq_before(probe->seq, group->seq))
		return (struct coll_answer){ .standing = COLL_PAST };
	if (!group->outstanding)
		return (struct coll_answer){ .standing = COLL_NOT_CALLED };
	/* Members whose calls differ may all be waiting, with no message to show it. */
	if (probe->seq - group->seq < group->active_count &&
	    probe->signature != coll_group_request(group, probe->seq)->signature)
		coll_group_mismatch(group, probe->seq, coll_hdr_sender(probe), NULL);
	return coll_watchdog_answer(group, &awaited);
}

static bool has_bad_news(const struct coll_group *group, uint32_t seq)
{
	return coll_group_is_broken(group) ||
	       (group->state == COLL_GROUP_DOOMED && !coll_seq_before(seq, group->fault_seq));
}

void coll_stall_answer(struct coll_engine *engine, struct coll_group *group,
		       const struct coll_msg *msg)
{
	struct coll_hdr hdr = *msg->hdr;
	const struct coll_group *keeper = coll_duplicate_keeper(engine, hdr.handle, hdr.path);
	struct coll_answer answer = { .standing = COLL_NOT_CALLED };
	struct probe probe;

	if (msg->len != sizeof(probe) || !msg->peer)
		return;
	memcpy(&probe, msg->data, sizeof(probe));
	hdr.handle = probe.handle;
	probe.rank %= COLL_MAX_MEMBERS;
	if (!group && (!keeper || coll_group_is_broken(keeper)))
		answer.standing = COLL_CLOSED;
	else if (group && has_bad_news(group, hdr.seq))
		coll_peer_break(msg->peer,
				(struct coll_hdr){ hdr.handle, hdr.path, .seq = group->fault_seq },
				probe.rank, &group->fault);
	else if (group && group->started && coll_hdr_sender(&hdr) < coll_group_size(group))
		answer = standing_in(group, msg->hdr);
	hdr.from = coll_hdr_from(COLL_MSG_ALIVE, 0, probe.rank);
	msg->peer->transport->ops->notify(msg->peer, &hdr, &answer, sizeof(answer));
}

void coll_stall_hear(struct coll_group *group, const struct coll_msg *msg)
{
	bool current = msg->len == sizeof(struct coll_answer) && msg->hdr->seq == group->seq &&
		       group->active_count && !coll_group_is_broken(group);
	struct coll_fault awaited = find_awaited(group, true);
	struct coll_answer answer;
	uint32_t next;

	if (current)
		memcpy(&answer, msg->data, sizeof(answer));
	next = coll_watchdog_hear(group, coll_hdr_sender(msg->hdr), current ? &answer : NULL,
				  &awaited);
	if (next != COLL_NOBODY)
		ask(group, next);
}
