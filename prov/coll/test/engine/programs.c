/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Random programs of joins, collectives and closes on overlapping groups. Each member takes its
 * groups' steps in an order of its own, so only what the contract orders is in a common order.
 */
#include <criterion/criterion.h>

#include "engine/group.h"
#include "sim.h"

#define PROGRAMS 500
#define MAX_MEMBERS 12
#define MAX_GROUPS 8
#define MAX_CALLS 12
#define MAX_COUNT 150

TestSuite(programs, .timeout = 120);

struct script {
	uint32_t call_count, size, members[MAX_MEMBERS];
	/* An earlier group of the same members, whose join must be called first. */
	const struct script *twin;
	struct sim_call calls[MAX_CALLS];
	/* By rank. */
	struct sim_group *groups[MAX_MEMBERS];
	bool closed[MAX_MEMBERS];
	bool reproducible;
};

static void pick_members(struct script *script)
{
	for (uint32_t i = 0; i < sim.config.size; i++) {
		uint32_t other = sim_random(i + 1);

		script->members[i] = script->members[other];
		script->members[other] = i;
	}
	script->size = 1 + sim_random(sim.config.size);
}

static void write_script(struct script *scripts, uint32_t index)
{
	struct script *script = &scripts[index];

	if (index && !sim_random(3))
		*script = scripts[sim_random(index)];
	else
		pick_members(script);
	script->twin = NULL;
	for (const struct script *earlier = scripts; earlier < script; earlier++) {
		if (earlier->size == script->size &&
		    !memcmp(earlier->members, script->members, script->size * sizeof(uint32_t)))
			script->twin = earlier;
	}
	script->reproducible = !sim_random(4);
	script->call_count = sim_random(MAX_CALLS + 1);
	for (uint32_t i = 0; i < script->call_count; i++)
		script->calls[i] = sim_random_call(script->size, MAX_COUNT);
}

static void join(struct script *script, uint32_t rank)
{
	const struct script *twin = script->twin;

	if (twin && !twin->groups[rank] && !twin->closed[rank])
		return;
	script->groups[rank] = sim_join(&sim.members[script->members[rank]], script->members,
					script->size, script->reproducible);
	sim_require(script->groups[rank], "a join was refused");
}

static void post(struct sim_group *group, const struct sim_call *call)
{
	/* An index past the last algorithm leaves the choice to the table. */
	coll_group_force(&group->base.group, call->kind,
			 coll_algo_at(call->kind, call->seed % COLL_MAX_ALGOS));
	sim_require(!sim_post(group, call), "a call was refused");
}

/* Takes this member's next step in this group, if it is due. Returns whether that closed it. */
static bool take_step(struct script *script, uint32_t rank)
{
	struct sim_group *group = script->groups[rank];

	if (!group && !script->closed[rank])
		join(script, rank);
	if (!group || !group->join_ended)
		return false;
	sim_require(!group->fault.cause, "a group failed, with cause %u", group->fault.cause);
	sim_require(coll_group_rank(&group->base.group) == rank, "a member has the wrong rank");
	if (group->posted < script->call_count) {
		post(group, &script->calls[group->posted]);
		return false;
	}
	if (group->succeeded < script->call_count)
		return false;
	sim_leave(group);
	script->groups[rank] = NULL;
	script->closed[rank] = true;
	return true;
}

static void run_program(void)
{
	struct script scripts[MAX_GROUPS] = { 0 };
	uint32_t count = 1 + sim_random(MAX_GROUPS), open = 0;

	for (uint32_t i = 0; i < count; i++) {
		write_script(scripts, i);
		open += scripts[i].size;
	}
	while (open) {
		for (uint32_t steps = sim_random(16); steps--;) {
			struct script *script = &scripts[sim_random(count)];

			open -= take_step(script, sim_random(script->size));
		}
		sim_advance();
	}
}

Test(programs, random_joins_collectives_and_closes_match_the_serial_reference)
{
	for (uint32_t seed = 0; seed < PROGRAMS; seed++) {
		uint32_t size = 2 + seed % (MAX_MEMBERS - 1);

		sim_open((struct sim_config){ .seed = seed,
					      .size = size,
					      .per_node = 1 + seed / 2 % 7,
					      .interleaved = seed % 2,
					      .oversubscribed = seed % 3 == 0,
					      .piece = seed % 7 > 3 ? 2048 : 0,
					      .window = seed % 4 ? 0 : 40,
					      .depth = 1 + seed / 4 % COLL_MAX_DEPTH,
					      .credit = seed % 5 ? 0 : 2000,
					      .idle_members_poll = seed / 3 % 2 });
		run_program();
		sim_finish();
		for (uint32_t i = 0; i < size; i++) {
			const struct coll_context *ctx = &sim.members[i].ctx;

			cr_assert(!ctx->engine.group_count && !sim_needs_ledger(&sim.members[i]),
				  "seed %u left something behind", seed);
		}
		sim_close();
	}
}
