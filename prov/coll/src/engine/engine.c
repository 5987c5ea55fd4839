/* SPDX-License-Identifier: BSD-2-Clause */
/* When each transport is polled or swept, and when deadlines are checked. */
#include "engine/engine.h"

#include "engine/executor.h"
#include "engine/failure.h"
#include "engine/match.h"
#include "engine/rendezvous.h"
#include "engine/report.h"
#include "engine/stall.h"
#include "engine/trace.h"

#define FIRST_GROUP_SLOTS 16
/* How often an idle engine sweeps; and one that never stalls, which must still answer probes. */
#define IDLE_SWEEP_MS 10
#define BUSY_SWEEP_MS 100
/* Bounds one call's work, so that its caller gets to its own traffic. */
#define ROUNDS_PER_CALL 64
/* A lower provider needs some polls to take connections, even while nothing waits on it. */
#define UNAWAITED_POLLS 64
#define LONGEST_BUSY_SLEEP_MS 100

int coll_engine_init(struct coll_engine *engine)
{
	engine->user = (struct coll_transport_user){ .deliver = coll_match_deliver,
						     .sender_of = coll_match_sender,
						     .received = coll_xfer_received,
						     .returned = coll_xfer_returned,
						     .is_over = coll_match_is_over,
						     .lost = coll_notice_lost };
	coll_list_init(&engine->busy);
	coll_list_init(&engine->runnable);
	coll_list_init(&engine->deferred);
	engine->epoch = coll_epoch_now();

	engine->schedules.pool = &engine->pool;
	engine->group_mask = FIRST_GROUP_SLOTS - 1;
	engine->groups = calloc(FIRST_GROUP_SLOTS, sizeof(struct coll_group *));
	if (!engine->groups)
		return -FI_ENOMEM;
	return coll_recorder_open(&engine->recorder) ?: coll_schedules_init(&engine->schedules);
}

void coll_engine_cleanup(struct coll_engine *engine)
{
	for (int kind = 0; kind < COLL_TRANSPORT_KINDS; kind++) {
		if (engine->transports[kind])
			engine->transports[kind]->ops->close(engine->transports[kind]);
	}

	coll_trace_close(engine->trace);
	coll_report_close(engine->report);
	coll_recorder_close(&engine->recorder);
	coll_schedules_cleanup(&engine->schedules);
	coll_pool_trim(&engine->pool, 0);
	free(engine->groups);
}

static bool take_aborts(struct coll_engine *engine)
{
	if (!atomic_exchange(&engine->abort_requested, false))
		return false;
	for (uint32_t i = 0; i <= engine->group_mask; i++) {
		if (engine->groups[i])
			coll_group_take_abort(engine->groups[i]);
	}
	return true;
}

static bool sweep_transports(struct coll_engine *engine, uint64_t now_ms)
{
	bool moved = false;

	engine->sweep_ms = now_ms;
	for (int kind = 0; kind < COLL_TRANSPORT_KINDS; kind++) {
		struct coll_transport *transport = engine->transports[kind];

		if (transport)
			moved |= transport->ops->sweep(transport, now_ms);
	}
	engine->hooks->tend(engine, now_ms);
	return moved;
}

/* The transports go first, so that a group is not judged on what has arrived but was not read. */
static __attribute__((noinline)) bool tick(struct coll_engine *engine, uint64_t now_ms, bool sweep)
{
	uint32_t outstanding = engine->outstanding;
	bool moved = take_aborts(engine);

	/* What has arrived is read before any news is sent that a closed socket would refuse. */
	sweep |= moved;
	engine->tick_ms = now_ms;
	coll_list_foreach_safe (&engine->busy, struct coll_group, group, busy) {
		if (group->outstanding)
			sweep |= group->moves == group->watchdog.moves_seen;
		else
			coll_list_remove(&group->busy);
	}
	if (sweep)
		moved |= sweep_transports(engine, now_ms);
	moved |= !coll_list_empty(&engine->runnable);
	coll_executor_run_all(engine);
	coll_list_foreach (&engine->busy, struct coll_group, group, busy)
		coll_stall_inspect(group, now_ms);
	coll_executor_run_all(engine);
	return moved || engine->outstanding != outstanding;
}

static bool is_remote_due(struct coll_engine *engine, struct coll_transport *remote)
{
	while (!coll_list_empty(&remote->awaited)) {
		if (coll_peer_has_waiters(
			    coll_list_first(&remote->awaited, struct coll_peer, awaited)))
			return true;
		coll_list_shift(&remote->awaited);
	}
	return remote->unsent ||
	       (engine->remote_outstanding && !(++engine->polls % UNAWAITED_POLLS));
}

static COLL_HOT bool poll_transports(struct coll_engine *engine)
{
	struct coll_transport *local = engine->transports[COLL_TRANSPORT_LOCAL];
	struct coll_transport *remote = engine->transports[COLL_TRANSPORT_REMOTE];
	bool moved = local && local->ops->poll(local);

	if (remote && coll_list_empty(&engine->runnable) && is_remote_due(engine, remote))
		moved |= remote->ops->poll(remote);
	moved |= !coll_list_empty(&engine->runnable);
	coll_executor_run_all(engine);
	return moved;
}

static bool is_sweep_due(const struct coll_engine *engine, uint64_t now_ms)
{
	return now_ms - engine->sweep_ms >=
	       (coll_engine_busy(engine) ? BUSY_SWEEP_MS : IDLE_SWEEP_MS);
}

bool coll_engine_progress(struct coll_engine *engine)
{
	uint64_t now_ms;
	int rounds = 0;

	while (rounds < ROUNDS_PER_CALL && poll_transports(engine)) {
		if (!coll_engine_busy(engine))
			return true;
		rounds++;
	}
	now_ms = coll_now_ms();
	if (coll_likely(now_ms == engine->tick_ms &&
			!atomic_load_explicit(&engine->abort_requested, memory_order_relaxed)))
		return rounds;
	return tick(engine, now_ms, is_sweep_due(engine, now_ms)) || rounds;
}

bool coll_engine_sweep(struct coll_engine *engine)
{
	bool moved = poll_transports(engine);

	return tick(engine, coll_now_ms(), true) || moved;
}

/* Waits grow with the stall, so that a short one is handled soon and a long one costs little. */
int coll_engine_arm(struct coll_engine *engine)
{
	unsigned int limit_ms = UINT_MAX;
	bool idle;

	if (coll_engine_sweep(engine))
		return 0;
	idle = !coll_engine_busy(engine) && !coll_engine_has_unsent(engine);
	if (!idle)
		limit_ms = MIN((engine->tick_ms - engine->last_move_ms) / 2 + 1,
			       LONGEST_BUSY_SLEEP_MS);
	for (int kind = 0; kind < COLL_TRANSPORT_KINDS && limit_ms; kind++) {
		struct coll_transport *transport = engine->transports[kind];
		unsigned int safe_ms =
			transport ? (unsigned int) transport->ops->arm(transport) : UINT_MAX;

		/* One with no descriptor is polled in slices, and less often while idle. */
		if (safe_ms && idle)
			safe_ms = MAX(safe_ms, IDLE_SWEEP_MS);
		limit_ms = MIN(limit_ms, safe_ms);
	}
	coll_executor_run_all(engine);
	return (int) limit_ms;
}

bool coll_engine_has_unsent(const struct coll_engine *engine)
{
	for (int kind = 0; kind < COLL_TRANSPORT_KINDS; kind++) {
		if (engine->transports[kind] && engine->transports[kind]->unsent)
			return true;
	}
	return false;
}
