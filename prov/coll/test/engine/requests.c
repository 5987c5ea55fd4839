/* SPDX-License-Identifier: BSD-2-Clause */
/* Several requests in flight, and finished ones that later calls reuse. */
#include <criterion/criterion.h>

#include "engine/group.h"
#include "sim.h"

#define RUNS 60

TestSuite(requests, .timeout = 120);

static struct sim_group **open_world(uint32_t seed)
{
	sim_open((struct sim_config){ .seed = seed,
				      .size = 2 + seed % 5,
				      .per_node = 1 + seed % 3 * 2,
				      .window = seed % 4 ? 0 : 50,
				      .depth = 2,
				      .idle_members_poll = true });
	return sim_world();
}

static void post(struct sim_group *group, struct sim_call call)
{
	sim_require(!sim_post(group, &call), "a call was refused");
}

Test(requests, calls_on_separate_buffers_all_send_before_any_has_finished)
{
	struct sim_group **world;

	sim_open((struct sim_config){ .size = 2 });
	world = sim_world();
	for (uint32_t rank = 0; rank < 2; rank++) {
		for (uint32_t i = 0; i < 2 * COLL_MAX_ACTIVE; i++)
			post(world[rank], (struct sim_call){ FI_COLL_ALLREDUCE, 4, .seed = i });
		if (rank)
			break;
		sim_settle();
		cr_assert_eq(world[0]->succeeded, 0);
		cr_assert_eq(sim.messages[COLL_MSG_DATA], COLL_MAX_ACTIVE);
	}
	sim_finish_well(world);
	cr_assert_eq(world[0]->succeeded, 2 * COLL_MAX_ACTIVE);
	sim_close();
}

Test(requests, a_call_that_has_finished_completes_only_after_those_before_it)
{
	const struct sim_call waits = { FI_COLL_BROADCAST, 4, .root = 1 };
	const struct sim_call sends = { FI_COLL_BROADCAST, 4, .root = 0 };
	struct sim_group **world;

	sim_open((struct sim_config){ .size = 2 });
	world = sim_world();
	post(world[0], waits);
	post(world[0], sends);
	sim_settle();
	cr_assert_not(coll_group_request(&world[0]->base.group, 1)->running);
	cr_assert_eq(world[0]->succeeded, 0);
	post(world[1], waits);
	post(world[1], sends);
	sim_finish_well(world);
	cr_assert_eq(world[0]->succeeded, 2);
	sim_close();
}

Test(requests, a_barrier_starts_only_once_the_calls_before_it_have_finished)
{
	const struct sim_call waits = { FI_COLL_BROADCAST, 4, .root = 1 }, barrier = { 0 };
	struct sim_group **world;

	sim_open((struct sim_config){ .size = 2 });
	world = sim_world();
	post(world[0], waits);
	post(world[0], barrier);
	sim_settle();
	cr_assert_eq(sim.messages[COLL_MSG_DATA], 0);
	post(world[1], waits);
	post(world[1], barrier);
	sim_finish_well(world);
	sim_close();
}

Test(requests, a_mismatch_in_a_later_call_lets_the_earlier_ones_finish_everywhere)
{
	for (uint32_t seed = 0; seed < 4 * RUNS; seed++) {
		struct sim_group **world = open_world(seed);
		uint32_t size = sim.config.size, odd = sim_random(size);
		struct sim_call calls[5];

		for (size_t i = 0; i < coll_countof(calls); i++)
			calls[i] = sim_random_call(size, 150);
		for (uint32_t rank = 0; rank < size; rank++) {
			for (size_t i = 0; i < coll_countof(calls); i++)
				post(world[rank], calls[i]);
			post(world[rank],
			     (struct sim_call){ FI_COLL_ALLREDUCE, .count = 1 + (rank == odd) });
			post(world[rank], calls[0]);
		}
		sim_finish();
		for (uint32_t rank = 0; rank < size; rank++) {
			cr_assert_eq(world[rank]->succeeded, coll_countof(calls), "seed %u", seed);
			cr_assert_eq(world[rank]->failed, 2);
			cr_assert_eq(world[rank]->fault.cause, COLL_CAUSE_MISMATCH);
		}
		sim_close();
	}
}

Test(requests, a_death_that_only_a_later_call_meets_lets_the_earlier_one_finish)
{
	const struct sim_call gather = { FI_COLL_GATHER, .count = 100 };

	for (uint32_t seed = 0; seed < RUNS; seed++) {
		struct sim_group **world;

		sim_open((struct sim_config){ .seed = seed, .size = 3, .per_node = 3 });
		world = sim_world();
		post(world[0], gather);
		post(world[0], (struct sim_call){ FI_COLL_BROADCAST, 4, .root = 2 });
		post(world[2], gather);
		sim_settle();
		cr_assert_eq(world[2]->succeeded, 1);
		sim.members[2].dead = true;
		sim_settle();
		cr_assert_eq(world[0]->base.group.state, COLL_GROUP_DOOMED);
		post(world[1], gather);
		sim_finish();
		cr_assert(world[0]->succeeded == 1 && world[0]->failed == 1, "seed %u", seed);
		cr_assert_eq(world[0]->fault.cause, COLL_CAUSE_DEAD);
		sim_close();
	}
}

Test(requests, a_member_whose_call_in_another_group_never_pauses_still_answers_a_probe)
{
	static const uint32_t pair[] = { 0, 1 };
	struct sim_group **world, *busy;

	sim_open((struct sim_config){ .size = 3, .per_node = 3, .idle_members_poll = true });
	world = sim_world();
	busy = sim_join(&sim.members[0], pair, 2, false);
	sim_join(&sim.members[1], pair, 2, false);
	sim_finish();
	post(busy, (struct sim_call){ .kind = FI_COLL_BARRIER });
	world[2]->base.group.timeout_ms = 100;
	post(world[2], (struct sim_call){ .kind = FI_COLL_BARRIER });
	while (!world[2]->failed) {
		/* As a long stream of pieces would. */
		busy->base.group.moves++;
		sim_advance();
	}
	cr_assert_eq(world[2]->fault.cause, COLL_CAUSE_STALLED);
	cr_assert_not(world[2]->base.group.members[0].failed);
	sim_close();
}

static void change_one_argument(struct sim_group **world, struct sim_call *call)
{
	struct sim_call other = sim_random_call(sim.config.size, 120);
	uint32_t which = sim_random(6);

	call->seed = other.seed;
	if (which == 0)
		call->count = other.count;
	else if (which == 1)
		call->root = other.root;
	else if (which == 2)
		call->in_place = other.in_place;
	else if (which == 3)
		call->operation = other.operation;
	for (uint32_t rank = 0; which == 4 && rank < sim.config.size; rank++)
		coll_group_force(&world[rank]->base.group, call->kind,
				 coll_algo_at(call->kind, other.seed % 6));
}

Test(requests, a_spare_serves_calls_that_differ_in_count_root_place_operation_or_algorithm)
{
	for (uint32_t seed = 0; seed < 7 * COLL_KIND_COUNT; seed++) {
		struct sim_group **world = open_world(seed);
		struct sim_call call = { .kind = seed / 7, .count = 9 };
		const struct coll_stats *stats = &world[0]->base.group.stats[call.kind];

		for (int i = 0; i < 80; i++) {
			change_one_argument(world, &call);
			sim_post_all(world, &call);
			if (sim_random(4))
				sim_finish_well(world);
		}
		sim_finish_well(world);
		cr_assert_eq(stats->calls, 80);
		sim_close();
	}
}

static void compose_and_count(const void *in, void *inout, size_t count, void *calls)
{
	++*(uint32_t *) calls;
	sim_compose(in, inout, count, NULL);
}

/* The new operation gets the old one's number. */
static void replace_operation(uint32_t *calls)
{
	const struct coll_user_op op = { compose_and_count, calls, 3 * sizeof(uint32_t), false };

	for (struct sim_member *member = sim.members; member < sim.members + sim.config.size;
	     member++) {
		struct coll_user_ops *ops = &member->ctx.engine.schedules.user_ops;
		enum fi_op old = member->ordered_op;

		cr_assert_eq(coll_user_op_free(ops, old), 0);
		cr_assert_eq(coll_user_op_create(ops, &op, &member->ordered_op), 0);
		cr_assert_eq(member->ordered_op, old);
	}
}

Test(requests, a_call_uses_the_operation_that_it_was_posted_with_even_if_that_is_freed)
{
	const struct sim_call call = { FI_COLL_REDUCE, 5, .operation = SIM_ORDERED };
	uint32_t calls[3] = { 0 };
	struct sim_group **world;

	sim_open((struct sim_config){ .size = 2 });
	world = sim_world();
	replace_operation(&calls[0]);
	for (int i = 0; i < 2; i++) {
		post(world[0], call);
		replace_operation(&calls[i + 1]);
		post(world[1], call);
		sim_finish_well(world);
	}
	cr_assert(calls[0] == 1 && calls[1] == 1 && !calls[2]);
	sim_close();
}

Test(requests, neither_a_freed_operation_nor_a_nearby_count_makes_a_schedule_be_rebuilt)
{
	for (enum sim_operation operation = SIM_SUM; operation <= SIM_ORDERED; operation++) {
		struct sim_call call = { FI_COLL_ALLREDUCE, 5, .operation = operation };
		struct sim_group **world = open_world(1);
		struct coll_group *group = &world[0]->base.group;
		struct coll_schedule *schedule;
		uint32_t calls = 0;

		sim_post_all(world, &call);
		sim_finish_well(world);
		/* The reference keeps a new one from taking its address. */
		schedule = group->stats[call.kind].spares->schedule;
		schedule->refs++;
		replace_operation(&calls);
		call.count++;
		sim_post_all(world, &call);
		sim_finish_well(world);
		cr_assert_eq(group->stats[call.kind].spares->schedule, schedule);
		cr_assert_null(group->stats[call.kind].spares->next_spare);
		coll_schedule_release(&group->engine->schedules, schedule);
		sim_close();
	}
}

static void reduce_in_place(struct sim_group **world)
{
	const struct sim_call call = { FI_COLL_REDUCE, 1000, .in_place = UINT32_MAX };

	post(world[0], call);
	post(world[1], call);
	sim_finish_well(world);
}

Test(requests, a_bounce_buffer_that_cannot_be_allocated_costs_single_copy_for_one_message)
{
	struct sim_group **world;

	sim_open((struct sim_config){ .size = 2, .per_node = 2, .no_pulls = true });
	world = sim_world();
	reduce_in_place(world);
	sim.members[1].ctx.engine.protocol.forced = COLL_PROTOCOL_PULL;
	sim.failing_allocation = sim.allocations + 1;
	reduce_in_place(world);
	cr_assert_eq(sim.allocations, sim.failing_allocation);
	cr_assert(sim.messages[COLL_MSG_CTS] == 1 && !sim.pulls);
	/* The transport refuses some pulls of its own accord. */
	for (int i = 0; i < 4; i++)
		reduce_in_place(world);
	cr_assert_gt(sim.pulls, 0);
	sim_close();
}
