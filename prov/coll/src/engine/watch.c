/* SPDX-License-Identifier: BSD-2-Clause */
/* Watches a team that makes no progress: dead peers, the stall warning, probes and the timeout. */
#include "engine/internal.h"

struct coll_task *coll_team_next_task(const struct coll_team *team, size_t *cursor)
{
	size_t count = team->op ? team->op->plan->item_count : 0;

	while (*cursor < count * COLL_MAX_DEPTH) {
		struct coll_run *run = team->runs[*cursor / count];

		if (run)
			return &run->tasks[(*cursor)++ % count];
		*cursor += count;
	}
	return NULL;
}

static bool awaits_peer(const struct coll_task *task)
{
	return task->status != COLL_IDLE && task->status != COLL_FINISHED;
}

bool coll_team_note_moves(struct coll_team *team, uint64_t now_ms)
{
	if (team->moves == team->moves_seen)
		return true;
	team->moves_seen = team->moves;
	team->moved_ms = team->engine->last_move_ms = now_ms;
	team->probed_ms = 0;
	team->inspected = team->warned = false;
	return false;
}

/*
 * A peer that has gone is dead only if something still needs it: it may have finished and left.
 * And a GO that does not come unprompted may be from a member that expects something else.
 */
static void inspect_tasks(struct coll_team *team)
{
	struct coll_task *task;

	for (size_t cursor = 0; (task = coll_team_next_task(team, &cursor));) {
		if (awaits_peer(task) && task->xfer.peer->gone)
			coll_team_blame(team, COLL_CAUSE_DEAD, task->item->peer);
		else if (task->status == COLL_UNASKED)
			coll_task_ask(task);
	}
	team->inspected = true;
}

static struct coll_fault awaited_members(const struct coll_team *team)
{
	struct coll_fault fault = { .cause = COLL_CAUSE_STALLED, .reporter = team->shape.rank };
	struct coll_task *task;

	for (size_t cursor = 0; (task = coll_team_next_task(team, &cursor));) {
		if (awaits_peer(task))
			coll_fault_add(&fault, task->item->peer);
	}
	return fault;
}

static void warn(struct coll_team *team, uint64_t stalled_ms)
{
	struct coll_fault awaited = awaited_members(team);
	char ranks[COLL_FAULT_TEXT];

	coll_fault_list_ranks(&awaited, ranks);
	coll_alert("rank %u of group %u (%u members): %s, collective %u of the group, has made no "
		   "progress for %.1f s; it waits for %s",
		   team->shape.rank, team->handle, team->shape.size,
		   coll_kind_name(team->op->recipe->what.kind), team->seq,
		   (double) stalled_ms / 1e3, ranks);
	team->warned = true;
}

static void probe(struct coll_team *team, uint64_t now_ms)
{
	for (uint32_t rank = 0; rank < team->shape.size; rank++) {
		team->members[rank].answered = rank == team->shape.rank;
		if (rank != team->shape.rank)
			coll_team_notify(team, rank, COLL_MSG_PROBE, NULL, NULL);
	}
	team->engine->probe_joiners(team);
	team->probed_ms = now_ms;
}

void coll_team_inspect(struct coll_team *team, uint64_t now_ms, bool peers_changed)
{
	uint64_t stalled_ms = now_ms - team->moved_ms;
	struct coll_fault fault;

	if (!coll_team_is_broken(team) && (!team->inspected || peers_changed))
		inspect_tasks(team);
	if (!team->warned && team->engine->stall_ms && stalled_ms >= team->engine->stall_ms)
		warn(team, stalled_ms);
	if (coll_team_is_broken(team) || !team->op->timeout_ms || stalled_ms < team->op->timeout_ms)
		return;
	if (!team->probed_ms) {
		probe(team, now_ms);
		return;
	}
	fault = awaited_members(team);
	if (coll_team_judge(team, now_ms - team->probed_ms, &fault))
		coll_team_break(team, &fault, true);
}
