/* SPDX-License-Identifier: BSD-2-Clause */
/* Watches a group that makes no progress. */
#include "engine/watchdog.h"

#include <stdio.h>

#include "engine/rendezvous.h"
#include "engine/task.h"

/* How long a member has to answer a probe, which may first need a connection. */
#define PROBE_MS 1000

bool coll_watchdog_is_stalled(struct coll_group *group, uint64_t now_ms)
{
	if (group->moves == group->watchdog.moves_seen)
		return true;
	group->watchdog = (struct coll_watchdog){ .moves_seen = group->moves, .moved_ms = now_ms };
	group->engine->last_move_ms = now_ms;
	return false;
}

static void warn(struct coll_group *group, uint64_t stalled_ms, const char *activity,
		 const struct coll_fault *awaited)
{
	char ranks[COLL_FAULT_TEXT];

	coll_fault_list_ranks(awaited, ranks);
	coll_alert("rank %u of group %u (%u members): %s has made no progress for %.1f s; it waits "
		   "for %s",
		   coll_group_rank(group), group->handle, coll_group_size(group), activity,
		   (double) stalled_ms / 1e3, ranks);
	group->watchdog.warned = true;
}

static enum coll_verdict judge_answers(struct coll_group *group, uint64_t waited_ms,
				       struct coll_fault *fault)
{
	struct coll_fault silent = { .cause = COLL_CAUSE_SILENT,
				     .reporter = coll_group_rank(group) };

	for (uint32_t rank = 0; rank < coll_group_size(group); rank++) {
		if (group->members[rank].answered)
			continue;
		if (waited_ms < PROBE_MS)
			return COLL_KEEP_WAITING;
		group->members[rank].failed = true;
		coll_fault_add(&silent, rank);
	}
	if (silent.count)
		*fault = silent;
	return COLL_TIMED_OUT;
}

static bool is_past(uint64_t stalled_ms, uint32_t limit_ms)
{
	return limit_ms && stalled_ms >= limit_ms;
}

enum coll_verdict coll_watchdog_judge(struct coll_group *group, uint64_t now_ms,
				      uint32_t timeout_ms, const char *activity,
				      struct coll_fault *fault)
{
	struct coll_watchdog *watchdog = &group->watchdog;
	uint64_t stalled_ms = now_ms - watchdog->moved_ms;

	if (!watchdog->warned && is_past(stalled_ms, group->engine->stall_ms))
		warn(group, stalled_ms, activity, fault);
	if (!is_past(stalled_ms, timeout_ms))
		return COLL_KEEP_WAITING;
	if (watchdog->probed_ms)
		return judge_answers(group, now_ms - watchdog->probed_ms, fault);
	for (uint32_t rank = 0; rank < coll_group_size(group); rank++)
		group->members[rank].answered = rank == coll_group_rank(group);
	watchdog->probed_ms = now_ms;
	return COLL_PROBE_MEMBERS;
}

/*
 * A peer that has gone is dead only if something still needs it: it may have finished and left.
 * And a CTS that does not come unasked may be from a member that expects something else.
 */
static struct coll_fault inspect_tasks(struct coll_group *group)
{
	struct coll_fault awaited = { .cause = COLL_CAUSE_STALLED,
				      .reporter = coll_group_rank(group) };
	struct coll_task *task;

	coll_group_foreach_task(group, task, at)
	{
		if (!coll_task_awaits_peer(task) )
			continue;
		if (!at.request)
			coll_fault_add(&awaited, task->item->peer);
		if (task->xfer.peer->gone)
			coll_task_blame_peer(task, COLL_CAUSE_DEAD);
		else if (task->status == COLL_UNASKED)
			coll_task_ask(task);
	}
	return awaited;
}

static void probe(struct coll_group *group)
{
	for (uint32_t rank = 0; rank < coll_group_size(group); rank++) {
		if (rank != coll_group_rank(group))
			coll_group_notify(group, rank, COLL_MSG_PROBE, NULL, NULL);
	}
	group->engine->probe_joiners(group);
}

void coll_watchdog_inspect(struct coll_group *group, uint64_t now_ms)
{
	const struct coll_request *oldest = coll_group_request(group, group->seq);
	enum coll_verdict verdict;
	struct coll_fault fault;
	char activity[64];

	if (!coll_watchdog_is_stalled(group, now_ms) || !group->active_count)
		return;
	fault = inspect_tasks(group);
	snprintf(activity, sizeof(activity), "%s, collective %u of the group,",
		 coll_kind_name(oldest->schedule->call.kind), group->seq);
	verdict = coll_watchdog_judge(group, now_ms,
				      coll_group_is_broken(group) ? 0 : oldest->timeout_ms,
				      activity, &fault);
	if (verdict == COLL_PROBE_MEMBERS)
		probe(group);
	else if (verdict == COLL_TIMED_OUT)
		coll_group_break(group, &fault, true);
}
