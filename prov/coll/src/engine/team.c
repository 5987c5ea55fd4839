/* SPDX-License-Identifier: BSD-2-Clause */
/* A team's life, and the table in which messages find it. */
#include <stdlib.h>

#include "engine/internal.h"

/* Half of what one member may have unread at another, which shrinks as groups grow. */
#define CREDIT_MAX (384 * COLL_KIB)
#define CREDIT_MIN (32 * COLL_KIB)
#define CREDIT_OF_GROUP (12 * COLL_MIB)
#define CLOSE_WAIT_MS 900

/* Handles that differ in their low bits still do when one more bit counts. */
static int grow_table(struct coll_engine *engine)
{
	uint32_t mask = 2 * engine->team_mask + 1;
	struct coll_team **teams = calloc((size_t) mask + 1, sizeof(struct coll_team *));

	if (!teams)
		return -FI_ENOMEM;
	for (uint32_t i = 0; i <= engine->team_mask; i++) {
		if (engine->teams[i])
			teams[engine->teams[i]->handle & mask] = engine->teams[i];
	}
	free(engine->teams);
	engine->teams = teams;
	engine->team_mask = mask;
	return 0;
}

static void renew_recipe_key(struct coll_team *team)
{
	team->engine->last_recipe_key += 0x9e3779b97f4a7c15ULL;
	team->recipe_key = team->engine->last_recipe_key;
}

static void enter_table(struct coll_team *team, struct coll_engine *engine,
			struct coll_member *members, uint32_t size, uint32_t rank)
{
	*team = (struct coll_team){
		.engine = engine,
		.members = members,
		.shape = { .size = size, .rank = rank },
		.state = COLL_TEAM_JOINING,
		.credit = MIN(MAX(CREDIT_OF_GROUP / size, CREDIT_MIN), CREDIT_MAX),
	};
	for (uint32_t i = 0; i < size; i++)
		members[i].spent_before = UINT32_MAX;
	coll_list_init(&team->queue);
	coll_list_init(&team->busy);
	coll_list_init(&team->runnable);
	renew_recipe_key(team);
	do
		team->handle = ++engine->last_handle;
	while (engine->teams[team->handle & engine->team_mask]);
	engine->teams[team->handle & engine->team_mask] = team;
	engine->team_count++;
}

static void leave_table(struct coll_team *team)
{
	struct coll_engine *engine = team->engine;

	coll_stash_drop_all(team);
	coll_list_remove(&team->runnable);
	engine->teams[team->handle & engine->team_mask] = NULL;
	engine->team_count--;
	coll_shape_cleanup(&team->shape);
	free(team->members);
}

int coll_team_open(struct coll_team *team, struct coll_engine *engine, uint32_t size, uint32_t rank)
{
	struct coll_member *members;

	if (2 * engine->team_count > engine->team_mask && grow_table(engine))
		return -FI_ENOMEM;
	members = calloc(size, sizeof(*members));
	if (!members)
		return -FI_ENOMEM;
	enter_table(team, engine, members, size, rank);
	return 0;
}

int coll_team_reopen(struct coll_team *team, uint32_t size, uint32_t rank)
{
	struct coll_member *members = calloc(size, sizeof(*members));

	if (!members)
		return -FI_ENOMEM;
	leave_table(team);
	enter_table(team, team->engine, members, size, rank);
	return 0;
}

int coll_team_start(struct coll_team *team, const uint32_t *node_of, bool crowded,
		    bool reproducible)
{
	struct coll_shape shape;
	int ret = coll_shape_init(&shape, team->shape.size, team->shape.rank, node_of);

	if (ret)
		return ret;
	team->shape = shape;
	team->shape.crowded = crowded;
	team->shape.reproducible = reproducible;
	for (uint32_t rank = 0; rank < shape.size; rank++) {
		struct coll_peer *peer = team->members[rank].peer;

		team->remote |= peer && peer->link == team->engine->links[COLL_LINK_REMOTE];
	}
	if (team->state == COLL_TEAM_JOINING)
		team->state = COLL_TEAM_READY;
	coll_stash_replay(team, &team->early);
	return 0;
}

void coll_team_force(struct coll_team *team, enum fi_coll_kind kind, const struct coll_algo *algo)
{
	team->forced[kind] = algo;
	renew_recipe_key(team);
}

int coll_team_close(struct coll_team *team, bool force)
{
	struct coll_engine *engine = team->engine;
	uint64_t deadline_ms = coll_now_ms() + CLOSE_WAIT_MS;

	coll_team_take_abort(team);
	if (team->op)
		coll_team_blame(team, COLL_CAUSE_CLOSED, team->shape.rank);
	coll_team_run(team);
	while (team->held && !force && coll_now_ms() < deadline_ms)
		coll_engine_progress(engine);
	if (team->held && !force)
		return COLL_REFUSE(FI_EBUSY, FI_LOG_EP_CTRL,
				   "the lower provider still has a buffer of group %u; close it "
				   "after its collectives have failed, or close the endpoint",
				   team->handle);
	if (team->held)
		coll_team_abandon(team);
	leave_table(team);
	return 0;
}
