/* SPDX-License-Identifier: BSD-2-Clause */
/* Duplicates and splits: their members, their names, and their failures at seeded moments. */
#include <criterion/criterion.h>

#include "engine/failure.h"
#include "sim.h"

#define RUNS 150
#define MAX_MEMBERS 8
#define MAX_COUNT 200

TestSuite(derived, .timeout = 120);

static struct sim_group **open_world(uint32_t seed, uint32_t timeout_ms)
{
	sim_open((struct sim_config){ .seed = seed,
				      .size = 2 + seed % (MAX_MEMBERS - 1),
				      .per_node = 1 + seed % 4,
				      .interleaved = seed % 3,
				      .oversubscribed = seed % 5 == 1,
				      .timeout_ms = timeout_ms,
				      .idle_members_poll = true });
	return sim_world();
}

static void step_a_while(void)
{
	for (uint32_t steps = sim_random(30); steps-- && sim_step() < SIM_MS;)
		continue;
}

static bool has_joined(const struct sim_group *group)
{
	return group && group->base.joined && !group->member->dead;
}

/* Posts the same calls on each group that was made, and returns how many groups had a failure. */
static uint32_t run_calls(struct sim_group **groups)
{
	struct sim_call call = sim_random_call(1, MAX_COUNT);
	uint32_t failed = 0;

	for (uint32_t i = 0; i < sim.config.size; i++) {
		if (has_joined(groups[i]))
			cr_assert(!sim_post(groups[i], &call) &&
				  !sim_post(groups[i], &(struct sim_call){ 0 }));
	}
	sim_finish();
	for (uint32_t i = 0; i < sim.config.size; i++)
		failed += has_joined(groups[i]) && groups[i]->failed;
	return failed;
}

static void expect_working(struct sim_group **groups)
{
	for (uint32_t i = 0; i < sim.config.size; i++)
		sim_require(sim.members[i].dead || has_joined(groups[i]), "member %u has no group",
			    i);
	sim_require(!run_calls(groups), "a collective failed");
}

static bool forbid_packet(struct sim_packet *packet)
{
	sim_fail("a message was sent");
}

static bool forbid_join_message(struct sim_packet *packet)
{
	sim_require(packet->kind != SIM_JOIN, "a message was sent on the bootstrap network");
	return true;
}

Test(derived, a_duplicate_sends_nothing)
{
	struct sim_group **world = open_world(4, 0), *copies[MAX_MEMBERS] = { 0 };

	sim.tamper = forbid_packet;
	for (uint32_t i = 0; i < sim.config.size; i++)
		copies[i] = sim_duplicate(world[i]);
	sim_settle();
	sim.tamper = forbid_join_message;
	expect_working(copies);
	sim_close();
}

Test(derived, children_inherit_the_timeout_and_reproducibility)
{
	struct sim_group *parent, *children[2];

	sim_open((struct sim_config){ .size = 1 });
	parent = sim_join(&sim.members[0], NULL, 1, true);
	sim_finish();
	parent->base.group.timeout_ms = 1234;
	children[0] = sim_duplicate(parent);
	children[1] = sim_split(parent, 0, 0);
	sim_finish();
	for (size_t i = 0; i < coll_countof(children); i++) {
		cr_assert(children[i]->base.group.chooser.shape.reproducible);
		cr_assert_eq(children[i]->base.group.timeout_ms, 1234);
	}
	sim_close();
}

Test(derived, messages_wait_for_duplicates_that_are_made_late_from_parents_that_are_closed)
{
	for (uint32_t seed = 0; seed < RUNS; seed++) {
		struct sim_group **groups = open_world(seed, 0);
		struct sim_call call = sim_random_call(sim.config.size, MAX_COUNT);

		for (uint32_t i = 0; i < sim.config.size; i++) {
			for (uint32_t depth = 0; depth <= seed % 3; depth++) {
				struct sim_group *parent = groups[i];

				sim_leave(sim_duplicate(parent));
				groups[i] = sim_duplicate(parent);
				sim_leave(parent);
				step_a_while();
			}
			cr_assert_eq(sim_post(groups[i], &call), 0);
			step_a_while();
		}
		sim_finish_well(groups);
		sim_close();
	}
}

Test(derived, duplicates_go_on_when_paths_run_out)
{
	struct sim_group **groups = open_world(2, 0);

	sim.tamper = forbid_join_message;
	/* First down the generations, and then along the last that has any paths. */
	for (uint32_t round = 0; round < 30; round++) {
		struct sim_group *copies[MAX_MEMBERS] = { 0 };

		for (uint32_t i = 0; i < sim.config.size; i++)
			copies[i] = sim_duplicate(groups[i]);
		sim_finish();
		expect_working(copies);
		cr_assert_eq(!copies[0]->base.group.path, round == 3 || round > 20);
		if (round < 6)
			memcpy(groups, copies, sim.config.size * sizeof(struct sim_group *));
	}
	sim_close();
}

static void check_part(const struct sim_group *part, const int32_t *colors, const int32_t *keys,
		       uint32_t own)
{
	const struct coll_shape *shape = &part->base.group.chooser.shape;
	uint32_t size = 0, rank = 0, nodes = 0;
	bool oversubscribed = false;

	for (uint32_t i = 0; i < sim.config.size; i++) {
		if (colors[i] != colors[own] || (colors[i] < 0 && i != own))
			continue;
		size++;
		oversubscribed |= sim.members[i].ctx.engine.oversubscribed;
		rank += keys[i] < keys[own] || (keys[i] == keys[own] && i < own);
		nodes |= 1U << sim.members[i].node;
	}
	cr_assert(shape->size == size && shape->rank == rank);
	cr_assert_eq(shape->oversubscribed, oversubscribed);
	cr_assert_eq(shape->node_count, (uint32_t) __builtin_popcount(nodes));
}

Test(derived, a_split_orders_each_color_by_key_and_shows_in_no_statistics)
{
	for (uint32_t seed = 0; seed < RUNS; seed++) {
		struct sim_group **world = open_world(seed, 0), *parts[MAX_MEMBERS] = { 0 };
		struct sim_call call = { .kind = FI_COLL_ALLGATHER, .count = 5 };
		int32_t colors[MAX_MEMBERS] = { 0 }, keys[MAX_MEMBERS] = { 0 };

		sim.tamper = forbid_join_message;
		sim_post_all(world, &call);
		for (uint32_t i = 0; i < sim.config.size; i++) {
			colors[i] = (int32_t) sim_random(3) - 1;
			keys[i] = (int32_t) sim_random(4) - 2;
			parts[i] = sim_split(world[i], colors[i], keys[i]);
			step_a_while();
		}
		sim_post_all(world, &call);
		sim_finish_well(world);
		for (uint32_t i = 0; i < sim.config.size; i++) {
			cr_assert(parts[i]);
			check_part(parts[i], colors, keys, i);
			cr_assert_eq(world[i]->base.group.stats[FI_COLL_ALLGATHER].calls, 2);
			sim_leave(world[i]);
		}
		expect_working(parts);
		sim_close();
	}
}

Test(derived, closing_or_aborting_during_a_split_leaves_nobody_waiting)
{
	uint32_t broken_children = 0;

	for (uint32_t seed = 0; seed < 10 * RUNS; seed++) {
		struct sim_group **world = open_world(seed, 0), *parts[MAX_MEMBERS] = { 0 };
		uint32_t victim = sim_random(sim.config.size), action = sim_random(3);

		for (uint32_t i = 0; i < sim.config.size; i++)
			parts[i] = sim_split(world[i], (int32_t) (i % 2 * (seed % 2)), 0);
		step_a_while();
		if (action == 0) {
			sim_leave(world[victim]);
			world[victim] = NULL;
		} else if (action == 1) {
			coll_group_request_abort(&world[victim]->base.group);
		} else if (parts[victim] && !parts[victim]->join_ended) {
			sim_leave(parts[victim]);
			parts[victim] = NULL;
		}
		/* Each closes the parent as soon as it may. */
		for (uint32_t left = action < 2; left;) {
			left = 0;
			for (uint32_t i = 0; i < sim.config.size; i++) {
				if (world[i] && parts[i] && parts[i]->join_ended) {
					sim_leave(world[i]);
					world[i] = NULL;
				}
				left += !!world[i];
			}
			sim_advance();
		}
		sim_finish();
		broken_children += run_calls(parts);
		if (action == 2)
			expect_working(world);
		sim_close();
	}
	cr_assert_gt(broken_children, 0);
}

/* Returns whether the n-th allocation was reached. */
static bool derive_with_failure(uint32_t seed, uint64_t n, bool split)
{
	struct sim_group **world = open_world(seed, 0), *children[MAX_MEMBERS] = { 0 };
	bool reached;

	sim.failing_allocation = sim.allocations + n;
	for (uint32_t i = 0; i < sim.config.size; i++)
		children[i] = split ? sim_split(world[i], 0, 0) : sim_duplicate(world[i]);
	sim_finish();
	reached = sim.allocations >= sim.failing_allocation;
	sim.failing_allocation = 0;
	run_calls(children);
	for (uint32_t i = 0; i < sim.config.size; i++)
		children[i] = sim_duplicate(world[i]);
	if (split && reached)
		run_calls(children);
	else
		expect_working(children);
	sim_close();
	return reached;
}

Test(derived, a_failed_allocation_hangs_nobody_and_later_duplicates_line_up)
{
	for (uint32_t seed = 0; seed < 8; seed++) {
		uint64_t n = 1;

		while (derive_with_failure(seed / 2, n, seed % 2))
			n++;
		cr_assert_gt(n, 2);
	}
}

Test(derived, those_of_a_broken_group_fail_and_earlier_ones_do_not)
{
	struct sim_group **world = open_world(3, 0), *earlier[MAX_MEMBERS] = { 0 };

	for (uint32_t i = 0; i < sim.config.size; i++)
		earlier[i] = sim_duplicate(world[i]);
	coll_group_request_abort(&world[1]->base.group);
	sim_settle();
	for (uint32_t i = 0; i < sim.config.size; i++) {
		struct sim_group *copy = sim_duplicate(world[i]), *part = sim_split(world[i], 0, 0);

		sim_finish();
		cr_assert(copy->fault.cause == COLL_CAUSE_ABORTED && !copy->base.joined);
		cr_assert(part->fault.cause == COLL_CAUSE_ABORTED && !part->base.joined);
	}
	expect_working(earlier);
	sim_close();
}

Test(derived, a_member_that_is_late_to_duplicate_is_not_taken_for_failed)
{
	struct sim_group **world = open_world(0, 100), *copy = sim_duplicate(world[0]);

	cr_assert_eq(sim_post(copy, &(struct sim_call){ 0 }), 0);
	sim_finish();
	cr_assert_eq(copy->fault.cause, COLL_CAUSE_STALLED);
	cr_assert_not(copy->base.group.members[1].failed);
	sim_close();
}

Test(derived, each_shrinks_by_itself_in_any_order)
{
	for (uint32_t seed = 1; seed < RUNS / 5; seed++) {
		struct sim_group **world = open_world(seed, 100), *groups[3][MAX_MEMBERS] = { 0 };
		uint32_t size = sim.config.size, victim = sim_random(size);

		for (uint32_t i = 0; i < size; i++) {
			groups[0][i] = world[i];
			groups[1][i] = sim_duplicate(world[i]);
			groups[2][i] = sim_split(world[i], 0, 0);
		}
		sim_finish();
		sim.members[victim].dead = true;
		for (uint32_t kind = 0; kind < 3; kind++)
			cr_assert_eq(run_calls(groups[kind]), size - 1);
		for (uint32_t i = 0; i < size; i++) {
			for (uint32_t kind = i; i != victim && kind < i + 3; kind++) {
				cr_assert(groups[kind % 3][i]->base.group.members[victim].failed);
				groups[kind % 3][i] = sim_shrink(groups[kind % 3][i]);
			}
		}
		sim_finish();
		for (uint32_t kind = 0; kind < 3; kind++)
			expect_working(groups[kind]);
		sim_close();
	}
}
