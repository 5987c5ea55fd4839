/* SPDX-License-Identifier: BSD-2-Clause */
/* The engine's life, and its progress: when each link is polled, and deadlines are checked. */
#include <stdlib.h>

#include "engine/internal.h"
#include "engine/trace.h"

#define FIRST_TEAM_SLOTS 16
/* How often links that nothing waits on are looked at. */
#define IDLE_WATCH_MS 10
/* Bounds one call's work, so that its caller gets to its own traffic. */
#define ROUNDS_PER_CALL 64
#define EXPRESS_POLLS 64
#define LONGEST_BUSY_SLEEP_MS 100

static uint32_t seq_of(struct coll_link_user *user, uint32_t handle)
{
	struct coll_team *team = coll_engine_team(coll_engine_of(user), handle);

	return team ? team->seq : 0;
}

int coll_engine_init(struct coll_engine *engine)
{
	engine->user = (struct coll_link_user){ .deliver = coll_engine_deliver,
						.received = coll_engine_received,
						.returned = coll_engine_returned,
						.lost = coll_engine_lost,
						.seq_of = seq_of };
	coll_list_init(&engine->busy);
	coll_list_init(&engine->runnable);
	engine->epoch = coll_epoch_now();
	engine->team_mask = FIRST_TEAM_SLOTS - 1;
	engine->teams = calloc(FIRST_TEAM_SLOTS, sizeof(struct coll_team *));
	engine->plans = coll_plan_cache_create();
	return engine->teams && engine->plans ? 0 : -FI_ENOMEM;
}

void coll_engine_cleanup(struct coll_engine *engine)
{
	for (int kind = 0; kind < COLL_LINK_KINDS; kind++) {
		if (engine->links[kind])
			engine->links[kind]->ops->close(engine->links[kind]);
	}
	while (engine->orphans) {
		struct coll_run *run = engine->orphans;

		engine->orphans = run->next_orphan;
		coll_run_discard(engine, run);
	}
	coll_trace_close(engine->trace);
	coll_recipe_flush(engine);
	coll_pool_trim(&engine->pool, 0);
	if (engine->plans)
		coll_plan_cache_destroy(engine->plans);
	free(engine->user_ops);
	free(engine->teams);
}

static COLL_HOT void run_teams(struct coll_engine *engine)
{
	while (!coll_list_empty(&engine->runnable))
		coll_team_run(coll_list_pop(&engine->runnable, struct coll_team, runnable));
}

void coll_team_glance(struct coll_team *team)
{
	struct coll_link *local = team->engine->links[COLL_LINK_LOCAL];

	/* A poll stops at the first receive that ends. */
	for (uint32_t peers = team->shape.size - 1; peers && local->ops->poll(local); peers--)
		continue;
	coll_team_schedule(team);
	run_teams(team->engine);
}

static bool take_aborts(struct coll_engine *engine)
{
	if (!atomic_exchange(&engine->abort_requested, false))
		return false;
	for (uint32_t i = 0; i <= engine->team_mask; i++) {
		if (engine->teams[i])
			coll_team_take_abort(engine->teams[i]);
	}
	return true;
}

/* The links go first, so that a team is not judged on what has arrived but was not read. */
static bool tick_links(struct coll_engine *engine, uint64_t now_ms, bool watch)
{
	bool moved = false;

	for (int kind = 0; kind < COLL_LINK_KINDS; kind++) {
		struct coll_link *link = engine->links[kind];

		if (link)
			moved |= link->ops->tick(link, now_ms, watch);
	}
	run_teams(engine);
	return moved;
}

bool coll_engine_tick(struct coll_engine *engine, uint64_t now_ms, bool watch)
{
	uint32_t completions = engine->completions;
	bool moved = take_aborts(engine);

	coll_list_foreach (&engine->busy, struct coll_team, team, busy)
		watch |= team->moves == team->moves_seen;
	if (engine->express && watch)
		coll_express_leave(engine->express);
	engine->tick_ms = now_ms;
	if (watch)
		engine->watch_ms = now_ms;
	moved |= tick_links(engine, now_ms, watch);
	coll_list_foreach (&engine->busy, struct coll_team, team, busy) {
		if (coll_team_note_moves(team, now_ms))
			coll_team_inspect(team, now_ms, moved);
	}
	run_teams(engine);
	return moved || engine->completions != completions;
}

static COLL_HOT bool poll_links(struct coll_engine *engine)
{
	struct coll_link *local = engine->links[COLL_LINK_LOCAL];
	struct coll_link *remote = engine->links[COLL_LINK_REMOTE];
	bool moved = false;

	if (engine->express) {
		enum coll_express_state state = coll_express_poll(engine->express);

		/* Other rings can wait a little: reading them would end the express run. */
		if (state == COLL_EXPRESS_DONE ||
		    (state == COLL_EXPRESS_WAITING && coll_engine_only_express(engine) &&
		     coll_list_empty(&engine->runnable) && ++engine->polls % EXPRESS_POLLS))
			return state == COLL_EXPRESS_DONE;
	}
	moved = local && local->ops->poll(local);
	if (remote && (engine->remote_busy || remote->unsent) && coll_list_empty(&engine->runnable))
		moved |= remote->ops->poll(remote);
	run_teams(engine);
	return moved;
}

bool coll_engine_progress(struct coll_engine *engine)
{
	uint32_t completions = engine->completions;
	uint64_t now_ms;
	int rounds = 0;

	while (rounds < ROUNDS_PER_CALL && poll_links(engine)) {
		if (engine->completions != completions)
			return true;
		rounds++;
	}
	now_ms = coll_now_ms();
	if (coll_unlikely(now_ms != engine->tick_ms ||
			  atomic_load_explicit(&engine->abort_requested, memory_order_relaxed)) &&
	    coll_engine_tick(engine, now_ms,
			     !coll_engine_busy(engine) &&
				     now_ms - engine->watch_ms >= IDLE_WATCH_MS))
		return true;
	return rounds || engine->completions != completions;
}

bool coll_engine_sweep(struct coll_engine *engine)
{
	bool moved = poll_links(engine);

	return coll_engine_tick(engine, coll_now_ms(), true) || moved;
}

/* Waits grow with the stall, so that a short one is handled soon and a long one costs little. */
int coll_engine_arm(struct coll_engine *engine)
{
	unsigned int limit_ms = UINT_MAX;

	if (coll_engine_sweep(engine))
		return 0;
	if (coll_engine_busy(engine) || coll_engine_has_unsent(engine))
		limit_ms = MIN((engine->tick_ms - engine->last_move_ms) / 2 + 1,
			       LONGEST_BUSY_SLEEP_MS);
	for (int kind = 0; kind < COLL_LINK_KINDS && limit_ms; kind++) {
		struct coll_link *link = engine->links[kind];
		unsigned int link_ms = link ? (unsigned int) link->ops->arm(link) : UINT_MAX;

		/* A link with no descriptor is polled in slices, and less often while idle. */
		if (link_ms && !coll_engine_busy(engine) && !coll_engine_has_unsent(engine))
			link_ms = MAX(link_ms, IDLE_WATCH_MS);
		limit_ms = MIN(limit_ms, link_ms);
	}
	run_teams(engine);
	return (int) limit_ms;
}

bool coll_engine_has_unsent(const struct coll_engine *engine)
{
	for (int kind = 0; kind < COLL_LINK_KINDS; kind++) {
		if (engine->links[kind] && engine->links[kind]->unsent)
			return true;
	}
	return false;
}
