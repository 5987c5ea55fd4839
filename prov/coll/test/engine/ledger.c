/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins of one key match in the order of the calls, whichever fail, and leave nothing behind. */
#include <criterion/criterion.h>

#include "group/ledger.h"
#include "sim.h"

#define RUNS 1500
#define MAX_MEMBERS 5
#define JOINS 6

TestSuite(ledger, .timeout = 120);

struct caller {
	uint32_t calls;
	/* NULL once it is closed. */
	struct sim_group *groups[JOINS];
	uint32_t handles[JOINS];
};

/* A member calls its next join, or gives up any but the last. */
static void act(struct caller *caller, struct sim_member *member, bool may_give_up)
{
	uint32_t at = sim_random(JOINS - 1);

	if (caller->calls < JOINS && !sim_random(12)) {
		caller->groups[caller->calls] = sim_join_world(member);
		caller->handles[caller->calls] = caller->groups[caller->calls]->base.group.handle;
		caller->calls++;
	} else if (may_give_up && caller->groups[at] && !caller->groups[at]->join_ended &&
		   !sim_random(8 + sim.config.seed % 7 * 10)) {
		sim_leave(caller->groups[at]);
		caller->groups[at] = NULL;
	}
}

/* Returns whether the join succeeded for some members only. */
static bool check_join(const struct caller *callers, uint32_t at)
{
	uint32_t size = sim.config.size, joined = 0, closed = 0;

	for (uint32_t i = 0; i < size; i++) {
		const struct sim_group *group = callers[i].groups[at];

		closed += !group;
		if (!group || !group->base.joined)
			continue;
		joined++;
		for (uint32_t rank = 0; rank < size; rank++)
			sim_require(group->base.group.members[rank].handle ==
					    callers[rank].handles[at],
				    "join %u matched another", at);
	}
	sim_require(closed || joined == size, "join %u failed, though nobody gave it up", at);
	return joined && joined < size;
}

/* As if so many other joins had come since that this member remembers none of its successes. */
static void forget_successes(struct coll_context *ctx)
{
	size_t bytes = SIZE_MAX / 2;

	ctx->succeeded.bytes += bytes;
	coll_ledger_put(ctx, coll_ledger_get(ctx, 1), false);
	ctx->succeeded.bytes -= bytes;
}

Test(ledger, a_retry_matches_when_those_who_succeeded_have_forgotten_the_join)
{
	uint32_t partial = 0;

	for (uint32_t seed = 0; seed < RUNS; seed++) {
		struct sim_group *groups[3];

		sim_open((struct sim_config){ .seed = seed, .size = 3, .idle_members_poll = true });
		for (uint32_t i = 0; i < 3; i++)
			groups[i] = sim_join_world(&sim.members[i]);
		while (!groups[1]->join_ended)
			sim_advance();
		partial += !groups[0]->join_ended;
		sim_leave(groups[0]);
		sim_settle();
		for (uint32_t i = 0; i < 3; i++)
			forget_successes(&sim.members[i].ctx);
		cr_assert_eq(HASH_COUNT(sim.members[1].ctx.ledgers), 1);
		sim_world();
		sim_close();
	}
	cr_assert_gt(partial, 0);
}

Test(ledger, joins_that_are_given_up_at_any_moment_fail_only_their_counterparts)
{
	uint32_t partial = 0;

	for (uint32_t seed = 0; seed < RUNS; seed++) {
		struct caller callers[MAX_MEMBERS] = { 0 };
		uint32_t size = 2 + seed % (MAX_MEMBERS - 1);

		sim_open((struct sim_config){ .seed = seed,
					      .size = size,
					      .per_node = 1 + seed % 3,
					      .idle_members_poll = true });
		for (uint32_t step = 0, calls = 0; step < 400 || calls < size * JOINS; step++) {
			calls = 0;
			for (uint32_t i = 0; i < size; i++) {
				act(&callers[i], &sim.members[i], seed % 2 || !i);
				calls += callers[i].calls;
			}
			sim_step();
		}
		sim_finish();
		sim_settle();
		for (uint32_t at = 0; at < JOINS; at++)
			partial += check_join(callers, at);
		for (uint32_t i = 0; i < size; i++)
			sim_require(!sim_needs_ledger(&sim.members[i]), "member %u keeps a ledger",
				    i);
		sim_close();
	}
	cr_assert_gt(partial, 0, "no join succeeded for only some members");
}
