/* SPDX-License-Identifier: BSD-2-Clause */
/* A process that starts again at a dead member's address joins at its first try. */
#include "trouble.h"

#define VICTIM 1

enum death {
	AFTER_A_COLLECTIVE,
	/* The others' join fails before the new process is there. */
	BEFORE_A_JOIN,
	/* The others are still waiting for a late member, with the dead one's record in hand. */
	IN_A_JOIN,
};

static void reinsert(struct world *world)
{
	CHECK_OK(fi_av_remove(world->av, &world->addrs[VICTIM], 1, 0));
	CHECK_EQ(world_insert(world, world->names[VICTIM], &world->addrs[VICTIM]), 1);
}

static void live_once(enum death death)
{
	struct group group, pending = { 0 };
	struct world *world = open_first_life(NULL);

	team_join(world, &group);
	if (death == IN_A_JOIN) {
		group_start_join(world, &pending);
		progress_for(world, 100);
	}
	raise(SIGKILL);
}

static void survive(struct world *world, enum death death, struct group *again)
{
	struct group first, failed = { 0 };
	struct request request;

	team_join(world, &first);
	if (death == IN_A_JOIN && job.rank)
		group_start_join(world, again);
	job_barrier(world);
	if (death == BEFORE_A_JOIN) {
		group_start_join(world, &failed);
		group_wait_join(&failed);
		expect_death(&failed.join, VICTIM);
		group_close(&failed);
	}
	job_barrier(world);
	/* The new process at its address does not hide the old one's death. */
	job_barrier(world);
	request = failed_barrier(&first);
	expect_death(&request, VICTIM);
	group_close(&first);
}

static void restart(enum death death, bool reinserts)
{
	struct group again = { 0 };
	struct world *world;

	if (skip_if(!over_tcp(), "it needs an address that can be chosen"))
		return;
	if (job.rank == VICTIM) {
		if (!is_second_life())
			live_once(death);
		job_barrier(NULL);
		job_barrier(NULL);
		world = open_second_life(NULL);
		job_barrier(world);
	} else {
		world = endpoint_open(NULL, NULL);
		survive(world, death, &again);
	}
	if (reinserts && job.rank == job.size - 1 && job.rank != VICTIM)
		reinsert(world);
	/* A join that ends before any word of the new process has come has the old one in it. */
	if (death == IN_A_JOIN && !job.rank)
		progress_for(world, 500);
	if (!again.mc)
		group_start_join(world, &again);
	group_check_joined(&again);
	call_run_each(&again, 10 * KIB);
	team_close(&again);
}

TEST(fault_restart, of_one_of_two, .ranks = 2)
{
	restart(AFTER_A_COLLECTIVE, false);
}

TEST(fault_restart, after_one_member_has_inserted_its_address_again, .ranks = 3)
{
	restart(AFTER_A_COLLECTIVE, true);
}

TEST(fault_restart, after_a_join_has_failed_without_it, .ranks = 5)
{
	restart(BEFORE_A_JOIN, false);
}

TEST(fault_restart, in_a_join_that_its_predecessor_had_begun, .ranks = 4)
{
	restart(IN_A_JOIN, false);
}

TEST(fault_restart, does_not_make_it_a_survivor_of_the_old_group, .ranks = 3)
{
	struct group group, survivors = group_of(EVERYONE & ~RANK(VICTIM));
	struct world *world;

	if (skip_if(!over_tcp(), "it needs an address that can be chosen"))
		return;
	if (job.rank == VICTIM) {
		if (!is_second_life())
			live_once(AFTER_A_COLLECTIVE);
		world = open_second_life(NULL);
		job_barrier(world);
		endpoint_close(world);
		return;
	}
	world = team_open(&group);
	job_barrier(NULL);
	start_shrink(&group, &survivors);
	group_check_membership(&survivors);
	call_run_each(&survivors, 100);
	group_close(&survivors);
	group_close(&group);
	endpoint_close(world);
}
