/* SPDX-License-Identifier: BSD-2-Clause */
/* Aborting a group, asking who failed, and shrinking it to the survivors. */
#include "trouble.h"

TEST(fault_recovery, abort_cancels_every_members_collectives_and_no_other_groups, .min_ranks = 2)
{
	struct call calls[] = { plain_call(FI_COLL_ALLREDUCE, LARGE_COUNT, 0),
				plain_call(FI_COLL_GATHER, 1, 0) };
	struct group group, *other = shared_group();
	struct world *world = other->world;

	team_join(world, &group);
	for (size_t i = 0; job.rank && i < COUNT_OF(calls); i++)
		call_start(&group, &calls[i]);
	job_barrier(world);
	/* The second changes nothing. */
	for (int i = 0; !job.rank && i < 2; i++)
		CHECK_OK(world->ops->abort(group.mc));
	for (size_t i = 0; job.rank && i < COUNT_OF(calls); i++) {
		CHECK_EQ(call_settle(&calls[i]), FI_ECANCELED);
		CHECK(names_rank(calls[i].request.text, 0));
	}
	CHECK_EQ(failed_barrier(&group).err, FI_ECANCELED);
	CHECK_EQ(failed_ranks(&group), 0);
	call_run_each(other, 100);
	group_close(&group);
}

TEST(fault_recovery, shrinking_an_aborted_group_keeps_everyone, .min_ranks = 2)
{
	struct group group, again = group_of(EVERYONE);

	team_join(shared_endpoint(), &group);
	if (job.rank == 1)
		CHECK_OK(group.world->ops->abort(group.mc));
	failed_barrier(&group);
	start_shrink(&group, &again);
	group_check_membership(&again);
	group_close(&group);
	call_run_each(&again, 100);
	group_close(&again);
}

static void break_by_death(struct group *group, int victim)
{
	job_barrier(group->world);
	lose(victim, SIGKILL);
	failed_barrier(group);
}

static void shrink_to(struct group *group, struct group *survivors)
{
	start_shrink(group, survivors);
	group_check_membership(survivors);
	group_close(group);
	set_timeout(survivors, 0);
	call_run_each(survivors, 100);
}

TEST(fault_recovery, failed_ranks_says_how_much_room_it_needs, .ranks = 3)
{
	size_t ranks[] = { SIZE_MAX, SIZE_MAX }, count = 0;
	struct group group;
	struct fi_coll_ops *ops = team_open(&group)->ops;

	CHECK_OK(ops->failed_ranks(group.mc, NULL, &count));
	CHECK_EQ(count, 0);
	break_by_death(&group, 1);
	CHECK_EQ(ops->failed_ranks(group.mc, ranks, &count), -FI_ETOOSMALL);
	CHECK(count == 1 && ranks[0] == SIZE_MAX);
	CHECK_OK(ops->failed_ranks(group.mc, ranks, &count));
	CHECK(count == 1 && ranks[0] == 1 && ranks[1] == SIZE_MAX);
	team_close(&group);
}

TEST(fault_recovery, shrink_keeps_the_survivors_order_down_to_the_last, .ranks = 4)
{
	struct group groups[] = { { .size = 4, .members = { 2, 0, 3, 1 } },
				  { .size = 3, .members = { 0, 3, 1 } },
				  { .size = 2, .members = { 0, 1 } },
				  { .size = 1, .members = { 0 } } };
	static const int victims[] = { 2, 3, 1 };

	group_join(endpoint_open(NULL, NULL), &groups[0]);
	for (size_t i = 0; i < COUNT_OF(victims); i++) {
		break_by_death(&groups[i], victims[i]);
		shrink_to(&groups[i], &groups[i + 1]);
	}
	team_close(&groups[3]);
}

TEST(fault_recovery, shrink_finds_a_death_that_nobody_knew_of, .ranks = 4)
{
	struct group group, survivors = group_of(EVERYONE & ~RANK(0));

	team_open(&group);
	lose(0, SIGKILL);
	shrink_to(&group, &survivors);
	team_close(&survivors);
}

TEST(fault_recovery, shrink_leaves_out_a_member_that_dies_instead_of_joining_it, .ranks = 5)
{
	struct group group, survivors = group_of(EVERYONE & ~RANK(1) & ~RANK(3));

	team_open(&group);
	break_by_death(&group, 1);
	job_barrier(group.world);
	if (job.rank != 3)
		start_shrink(&group, &survivors);
	progress_for(group.world, 20);
	lose(3, SIGKILL);
	group_check_membership(&survivors);
	group_close(&group);
	call_run_each(&survivors, 100);
	team_close(&survivors);
}

/* Rank 4 dies after some turns of the shrink, so it may be in the new group or not. */
static void die_while_shrinking(void *turns)
{
	struct group group, shrunk = group_of(EVERYONE & ~RANK(0));
	struct group again = group_of(RANK(1) | RANK(2) | RANK(3));
	size_t size = 0, sizes[MAX_RANKS];
	struct world *world;

	job_limit_time(30);
	world = team_open(&group);
	break_by_death(&group, 0);
	job_barrier(world);
	start_shrink(&group, &shrunk);
	for (int turn = 0; turn < *(int *) turns; turn++) {
		job_barrier(NULL);
		progress(world);
	}
	lose(4, SIGKILL);
	if (!group_wait_join(&shrunk))
		CHECK_OK(world->ops->group_size(shrunk.mc, &size));
	job_allgather(world, &size, sizeof(size), sizes);
	for (int rank = 1; rank < 4; rank++)
		CHECK_THAT(!size || !sizes[rank] || sizes[rank] == size,
			   "this group has %zu members, and rank %d's has %zu", size, rank,
			   sizes[rank]);
	if (size == 4)
		failed_barrier(&shrunk);
	shrink_to(size ? &shrunk : &group, &again);
	group_close(&shrunk);
	group_close(&group);
	team_close(&again);
}

TEST(fault_recovery, shrink_gives_one_list_whenever_a_second_member_dies, .ranks = 1,
     .seconds = 300)
{
	for (int turns = 0; turns < (int) (job.rounds ?: 3); turns++)
		CHECK_THAT(!job_run(5, die_while_shrinking, &turns), "after %d turns", turns);
}

TEST(fault_recovery, a_member_that_was_left_out_cannot_disturb_the_survivors, .ranks = 3)
{
	struct group group, survivors = group_of(RANK(0) | RANK(1));
	struct world *world = team_open(&group);

	set_timeout(&group, PATIENCE_MS);
	pause_rank(2);
	if (job.rank == 2) {
		CHECK(call_try(&group, plain_call(FI_COLL_ALLTOALL, 100, 0)));
	} else {
		CHECK_EQ(failed_barrier(&group).err, FI_ETIMEDOUT);
		shrink_to(&group, &survivors);
		resume_rank(2);
	}
	job_barrier(world);
	if (job.rank != 2)
		call_run_each(&survivors, 100);
	regroup(world, EVERYONE);
	group_close(&survivors);
	team_close(&group);
}
