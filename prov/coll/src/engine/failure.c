/* SPDX-License-Identifier: BSD-2-Clause */
/* Breaks a team: tells its members, takes its buffers back, and fails its collectives. */
#include "engine/op.h"

/* How long a member has to answer a probe, which may first need a connection. */
#define PROBE_MS 1000

_Static_assert(sizeof(struct coll_fault) <= COLL_MAX_NOTICE, "a fault must fit a notice");

int coll_team_notify(struct coll_team *team, uint32_t rank, enum coll_msg_kind kind,
		     const struct coll_hdr *about, const struct coll_fault *fault)
{
	struct coll_member *member = &team->members[rank];
	struct coll_hdr hdr = about ? *about : (struct coll_hdr){ .seq = team->fault_seq };

	hdr.handle = member->handle;
	hdr.from = coll_hdr_from(kind, team->shape.rank);
	return member->peer->link->ops->notify(member->peer, &hdr, fault,
					       fault ? sizeof(*fault) : 0);
}

static void record(struct coll_team *team, const struct coll_fault *fault, uint32_t seq,
		   bool found_here)
{
	for (uint32_t i = 0; coll_fault_blames(fault) && i < fault->count; i++)
		team->members[fault->ranks[i]].failed = true;
	if (coll_team_is_broken(team))
		return;
	/* A member that has left may only have heard of the first fault sooner. */
	if (team->state != COLL_TEAM_DOOMED || !found_here || fault->cause != COLL_CAUSE_DEAD)
		team->fault = *fault;
	team->fault_seq = seq;
	team->found_here = found_here;
	team->state = (int32_t) (seq - team->seq) > 0 ? COLL_TEAM_DOOMED : COLL_TEAM_BREAKING;
	coll_team_schedule(team);
}

void coll_team_break(struct coll_team *team, const struct coll_fault *fault, bool found_here)
{
	record(team, fault, team->seq, found_here);
}

void coll_team_blame(struct coll_team *team, enum coll_cause cause, uint32_t rank)
{
	struct coll_fault fault = coll_fault_about(cause, team->shape.rank, rank);

	coll_team_break(team, &fault, true);
}

void coll_team_fail(struct coll_team *team, int err, uint32_t rank)
{
	struct coll_fault fault = coll_fault_from_error(err, team->shape.rank, rank);

	coll_team_break(team, &fault, true);
}

/*
 * A member that finds a mismatch, or closes, has done its share of all earlier collectives, so
 * those may still finish.
 */
void coll_team_hear_break(struct coll_team *team, const struct coll_msg *msg)
{
	uint32_t sender = coll_hdr_sender(msg->hdr), seq = team->seq;
	struct coll_fault fault = { 0 };

	if (msg->len == sizeof(fault))
		memcpy(&fault, msg->data, sizeof(fault));
	if (!coll_fault_valid(&fault, team->shape.size)) {
		coll_team_blame(team, COLL_CAUSE_MALFORMED, sender);
		return;
	}
	if (fault.cause == COLL_CAUSE_MISMATCH || fault.cause == COLL_CAUSE_CLOSED)
		seq = msg->hdr->seq;
	if (team->state != COLL_TEAM_DOOMED || (int32_t) (seq - team->fault_seq) < 0)
		record(team, &fault, seq, false);
}

bool coll_team_judge(struct coll_team *team, uint64_t waited_ms, struct coll_fault *fault)
{
	struct coll_fault silent = { .cause = COLL_CAUSE_SILENT, .reporter = team->shape.rank };

	for (uint32_t rank = 0; rank < team->shape.size; rank++) {
		if (team->members[rank].answered)
			continue;
		if (waited_ms < PROBE_MS)
			return false;
		team->members[rank].failed = true;
		coll_fault_add(&silent, rank);
	}
	if (silent.count)
		*fault = silent;
	return true;
}

void coll_team_request_abort(struct coll_team *team)
{
	atomic_store(&team->abort_requested, true);
	atomic_store(&team->engine->abort_requested, true);
}

void coll_team_take_abort(struct coll_team *team)
{
	if (atomic_load(&team->abort_requested))
		coll_team_blame(team, COLL_CAUSE_ABORTED, team->shape.rank);
}

/* A member taken for failed is told too, in case it is alive, but nobody waits for that. */
static void tell_members(struct coll_team *team)
{
	uint32_t cursor = 0, rank;

	for (rank = 0; rank < team->shape.size; rank++) {
		struct coll_peer *peer = team->members[rank].peer;

		if (peer && peer->link->unsent)
			peer->link->ops->forget(peer, team->members[rank].handle);
	}
	while (coll_fault_next_hearer(team->shape.size, team->shape.rank, team->found_here, &cursor,
				      &rank)) {
		struct coll_member *member = &team->members[rank];

		if (!member->peer)
			continue;
		coll_team_notify(team, rank, COLL_MSG_BREAK, NULL, &team->fault);
		if (member->failed)
			member->peer->link->ops->forget(member->peer, member->handle);
	}
	team->told = true;
}

static void withdraw_transfers(struct coll_team *team)
{
	struct coll_task *task;

	for (size_t cursor = 0; (task = coll_team_next_task(team, &cursor));) {
		coll_stash_drop(team, &task->early);
		if (task->status != COLL_SENDING && task->status != COLL_GRANTED)
			continue;
		task->status = COLL_FINISHED;
		if (!task->xfer.peer->link->ops->withdraw(&task->xfer, false)) {
			task->status = COLL_HELD;
			team->held++;
		}
	}
}

void coll_run_discard(struct coll_engine *engine, struct coll_run *run)
{
	for (struct coll_task *task = run->tasks; task < run->tasks + run->task_count; task++) {
		if (task->status != COLL_IDLE && task->staged_for)
			coll_pool_put(&engine->pool, task->xfer.buf, task->xfer.len);
	}
	coll_pool_put(&engine->pool, run, run->size);
}

static void close_windows(struct coll_team *team, bool orphan)
{
	struct coll_engine *engine = team->engine;

	for (size_t i = 0; i < COLL_MAX_DEPTH; i++) {
		struct coll_run *run = team->runs[i];

		if (!run)
			continue;
		team->runs[i] = NULL;
		run->task_count = run->op->plan->item_count;
		if (orphan) {
			run->next_orphan = engine->orphans;
			engine->orphans = run;
		} else {
			coll_run_discard(engine, run);
		}
	}
}

void coll_team_unwind(struct coll_team *team)
{
	char text[COLL_FAULT_TEXT];

	if (team->state == COLL_TEAM_BREAKING) {
		team->state = COLL_TEAM_BROKEN;
		coll_fault_text(&team->fault, text);
		COLL_WARN(FI_LOG_EP_DATA, "rank %u: group %u is broken: %s", team->shape.rank,
			  team->handle, text);
		withdraw_transfers(team);
		coll_stash_drop_all(team);
		tell_members(team);
	}
	if (team->held)
		return;
	close_windows(team, false);
	while (team->op)
		coll_op_end(team, team->op, &team->fault);
}

/*
 * Only for links that are about to close. One that stays open would go on reading or writing the
 * buffers, whatever has become of the peer.
 */
void coll_team_abandon(struct coll_team *team)
{
	struct coll_task *task;

	for (size_t cursor = 0; (task = coll_team_next_task(team, &cursor));) {
		if (task->status == COLL_HELD)
			task->xfer.peer->link->ops->withdraw(&task->xfer, true);
	}
	team->held = 0;
	close_windows(team, true);
	coll_team_unwind(team);
}
