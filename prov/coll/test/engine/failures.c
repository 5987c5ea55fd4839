/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Mismatches, closes, deaths and failed allocations at seeded moments. The simulation itself
 * objects to any hang, and to any success whose data is wrong.
 */
#include <criterion/criterion.h>

#include "engine/failure.h"
#include "engine/rendezvous.h"
#include "sim.h"

#define RUNS 120
#define MAX_MEMBERS 9
#define MAX_COUNT 200
#define TIMEOUT_MS 100

TestSuite(failures, .timeout = 120);

static void open_job(uint32_t seed, uint32_t timeout_ms)
{
	sim_open((struct sim_config){ .seed = seed,
				      .size = 2 + seed % (MAX_MEMBERS - 1),
				      .per_node = 1 + seed % 3 * 4,
				      .piece = seed % 7 > 3 ? 2048 : 0,
				      .window = seed % 5 ? 0 : 80,
				      .depth = 2,
				      .timeout_ms = timeout_ms,
				      .idle_members_poll = true });
}

static void post_some(struct sim_group **world, uint32_t calls)
{
	while (calls--) {
		struct sim_call call = sim_random_call(sim.config.size, MAX_COUNT);

		sim_post_all(world, &call);
	}
}

static void step_a_while(void)
{
	for (uint32_t steps = sim_random(60); steps-- && sim_step() < SIM_MS;)
		continue;
}

/* Ends with a barrier, which no member of a broken group may pass. */
static void expect_failure(struct sim_group **groups, int err)
{
	for (uint32_t rank = 0; rank < sim.config.size; rank++) {
		if (groups[rank] && !sim.members[rank].dead)
			cr_assert_eq(sim_post(groups[rank], &(struct sim_call){ 0 }), 0);
	}
	sim_finish();
	for (uint32_t rank = 0; rank < sim.config.size; rank++) {
		if (!groups[rank] || sim.members[rank].dead)
			continue;
		sim_require(groups[rank]->failed, "rank %u has no failure", rank);
		sim_require(!err || coll_fault_errno(&groups[rank]->fault) == err,
			    "rank %u has cause %u", rank, groups[rank]->fault.cause);
	}
}

static void post_with_odd_one(struct sim_group **world, const struct sim_call *call,
			      const struct sim_call *odd)
{
	uint32_t odd_rank = sim_random(sim.config.size);

	for (uint32_t rank = 0; rank < sim.config.size; rank++) {
		cr_assert_eq(sim_post(world[rank], rank == odd_rank ? odd : call), 0);
		sim_step();
	}
}

Test(failures, a_different_count_or_operation_fails_an_allreduce_everywhere_with_no_timeout)
{
	for (uint32_t seed = 0; seed < RUNS; seed++) {
		struct sim_call call = { FI_COLL_ALLREDUCE, .count = seed * 5 }, odd = call;
		struct sim_group **world;

		open_job(seed, 0);
		world = sim_world();
		if (seed % 2)
			odd.count = seed % 4 == 1 ? call.count + 1 : call.count / 8;
		else
			odd.operation = SIM_MAX;
		post_some(world, 3);
		post_with_odd_one(world, &call, &odd);
		expect_failure(world, FI_EINVAL);
		for (uint32_t rank = 0; rank < sim.config.size; rank++)
			cr_assert_eq(world[rank]->succeeded, 3, "seed %u, rank %u", seed, rank);
		sim_close();
	}
}

Test(failures, any_mismatch_ends_in_errors_and_never_in_wrong_data)
{
	for (uint32_t seed = 0; seed < 2 * RUNS; seed++) {
		struct sim_group **world;
		struct sim_call call, odd;

		open_job(seed, TIMEOUT_MS);
		world = sim_world();
		call = odd = sim_random_call(sim.config.size, MAX_COUNT);
		if (seed % 2 && call.kind >= FI_COLL_REDUCE && call.kind <= FI_COLL_GATHER)
			odd.root = (call.root + 1) % sim.config.size;
		else if (seed % 2 && call.kind && call.kind <= FI_COLL_GATHER)
			odd.count = 2 * call.count + 1;
		else
			odd.kind =
				(call.kind + 1 + sim_random(COLL_KIND_COUNT - 1)) % COLL_KIND_COUNT;
		post_with_odd_one(world, &call, &odd);
		sim_settle();
		expect_failure(world, 0);
		sim_close();
	}
}

Test(failures, closing_or_aborting_a_busy_group_cancels_it_everywhere_and_spares_other_groups)
{
	for (uint32_t seed = 0; seed < RUNS; seed++) {
		struct sim_group *other[MAX_MEMBERS], **world;
		uint32_t rank;

		open_job(seed, seed % 4 < 2 ? 0 : 60000);
		memcpy(other, sim_world(), sim.config.size * sizeof(struct sim_group *));
		world = sim_world();
		rank = sim_random(sim.config.size);
		post_some(world, 4);
		post_some(other, 4);
		step_a_while();
		cr_assert_eq(sim_post(world[rank], &(struct sim_call){ 0 }), 0);
		if (seed % 2) {
			coll_group_request_abort(&world[rank]->base.group);
		} else {
			sim_leave(world[rank]);
			world[rank] = NULL;
		}
		sim_settle();
		expect_failure(world, FI_ECANCELED);
		sim_finish_well(other);
		sim_close();
	}
}

/* By member: the last group that it joined, and has since seen fail. */
static struct sim_group *parents[MAX_MEMBERS];

static struct sim_group *shrink_again(struct sim_group *group)
{
	struct sim_group **parent = &parents[group->member->index];

	if (group->base.joined) {
		*parent = group;
	} else {
		sim_require(group->fault.cause == COLL_CAUSE_OVERTAKEN,
			    "a shrink failed, with cause %u", group->fault.cause);
		sim_leave(group);
	}
	group = sim_shrink(*parent);
	sim_require(group, "a living member was excluded");
	return group;
}

/* Runs collectives, and shrinks after any failure. Returns whether one worked on all the living. */
static bool carry_on(struct sim_group **group, uint32_t living)
{
	const struct sim_call call = { FI_COLL_ALLGATHER, .count = 90, .seed = (*group)->posted };

	if ((*group)->fault.cause) {
		*group = shrink_again(*group);
	} else if ((*group)->join_ended && (*group)->posted == (*group)->succeeded) {
		if ((*group)->succeeded && coll_group_size(&(*group)->base.group) == living)
			return true;
		cr_assert_eq(sim_post(*group, &call), 0);
	}
	return false;
}

static void regroup(struct sim_group **groups, uint32_t living, uint32_t most_steps)
{
	for (uint32_t done = 0; done < living && most_steps--; sim_advance()) {
		done = 0;
		for (uint32_t rank = 0; rank < sim.config.size; rank++)
			done += !sim.members[rank].dead && carry_on(&groups[rank], living);
	}
}

Test(failures, survivors_of_a_death_fail_and_then_regroup_even_if_another_dies_meanwhile)
{
	for (uint32_t seed = 0; seed < 2 * RUNS; seed++) {
		struct sim_group **world;
		uint32_t victim, living;

		open_job(seed, TIMEOUT_MS);
		world = sim_world();
		post_some(world, 4);
		step_a_while();
		victim = sim_random(sim.config.size);
		sim.members[victim].dead = true;
		living = sim.config.size - 1;
		expect_failure(world, 0);
		if (living > 1 && sim_random(2)) {
			regroup(world, living, sim_random(120));
			sim.members[(victim + 1 + sim_random(living--)) % sim.config.size].dead =
				true;
		}
		regroup(world, living, UINT32_MAX);
		sim_close();
	}
}

Test(failures, a_join_that_one_member_gives_up_fails_everywhere_and_can_be_retried)
{
	for (uint32_t seed = 0; seed < RUNS; seed++) {
		struct sim_group *groups[MAX_MEMBERS], **world;
		uint32_t quitter;

		open_job(seed, 0);
		quitter = sim_random(sim.config.size);
		for (uint32_t rank = 0; rank < sim.config.size; rank++)
			groups[rank] = sim_join_world(&sim.members[rank]);
		for (uint32_t steps = sim_random(80); steps-- && !groups[quitter]->join_ended;)
			sim_step();
		if (!groups[quitter]->join_ended) {
			sim_leave(groups[quitter]);
			groups[quitter] = NULL;
			sim_finish();
			for (uint32_t rank = 0; rank < sim.config.size; rank++) {
				if (groups[rank] && !groups[rank]->base.joined)
					groups[rank] = NULL;
			}
			expect_failure(groups, FI_ECANCELED);
		}
		world = sim_world();
		post_some(world, 1);
		sim_finish_well(world);
		sim_close();
	}
}

/* Each member posts as soon as it has joined, and calls again whenever it is refused. */
static void join_and_reduce(void)
{
	const struct sim_call call = { FI_COLL_ALLREDUCE, .count = 30, .operation = SIM_ORDERED };
	struct sim_group *groups[MAX_MEMBERS] = { 0 };

	for (uint32_t ended = 0; ended < sim.config.size; sim_advance()) {
		ended = 0;
		for (uint32_t rank = 0; rank < sim.config.size; rank++) {
			struct sim_group *group = groups[rank];

			if (!group)
				groups[rank] = sim_join_world(&sim.members[rank]);
			else if (group->fault.cause || group->succeeded)
				ended++;
			else if (group->join_ended && !group->posted)
				sim_post(group, &call);
		}
	}
	for (uint32_t rank = 0; rank < sim.config.size; rank++)
		sim_require(!groups[rank] || groups[rank]->succeeded ||
				    coll_fault_errno(&groups[rank]->fault) == FI_ENOMEM,
			    "rank %u has cause %u", rank, groups[rank]->fault.cause);
}

Test(failures, a_failed_allocation_anywhere_in_a_join_or_collective_hangs_nobody)
{
	for (uint32_t seed = 0; seed < 24; seed++) {
		uint64_t nth = 0;

		do {
			sim_open((struct sim_config){ .seed = seed,
						      .size = 3,
						      .per_node = 1 + seed % 3,
						      .idle_members_poll = true });
			sim.failing_allocation = sim.allocations + ++nth;
			join_and_reduce();
			sim_close();
		} while (sim.allocations >= sim.failing_allocation);
		cr_assert_gt(nth, 10);
	}
}

/* Loses the RTS of a broadcast's first send once it has that status, while a second waits. */
static struct sim_group **lose_rts_while(enum coll_status status)
{
	const struct sim_call call = { .kind = FI_COLL_BROADCAST, .count = 1000 };
	struct sim_group **world;
	struct coll_group *group;
	struct coll_task *send;
	struct coll_hdr ask;
	struct coll_task_cursor cursor = { 0 };
	uint32_t ask_to;

	sim_open((struct sim_config){ .seed = 1, .size = 3, .idle_members_poll = true });
	world = sim_world();
	group = &world[0]->base.group;
	cr_assert_eq(sim_post(world[0], &call), 0);
	send = coll_group_next_task(group, &cursor);
	ask_to = send->item->peer;
	while (send->status != COLL_RTS_SENT)
		sim_advance();
	cr_assert_eq(sim_post(world[ask_to], &call), 0);
	while (send->status != status)
		sim_advance();
	ask = send->hdr;
	ask.from = coll_hdr_from(COLL_MSG_RTS, 0, 0);
	coll_notice_lost(&group->engine->user, send->xfer.peer, &ask, -FI_ECONNRESET);
	cr_assert_eq(sim_post(world[3 - ask_to], &call), 0);
	return world;
}

Test(failures, a_lost_rts_breaks_the_group_if_its_cts_is_awaited)
{
	expect_failure(lose_rts_while(COLL_RTS_SENT), FI_ECONNRESET);
	sim_close();
}

Test(failures, a_lost_rts_is_harmless_if_its_cts_has_come)
{
	sim_finish_well(lose_rts_while(COLL_FINISHED));
	sim_close();
}
