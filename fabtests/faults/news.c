/* SPDX-License-Identifier: BSD-2-Clause */
/* Bad news keeps: a member is told at its next call, however late that is, and with no timeout. */
#include <sys/wait.h>
#include <unistd.h>

#include "trouble.h"

/* Longer than any notice waits for a connection. */
#define COMPUTING_MS 3500

/* Nothing has been sent between the halves, so no connection brings the late ones any news. */
TEST(fault_news, of_a_death_reaches_members_that_were_computing, .ranks = 4)
{
	struct group group = { 0 };
	struct request request;

	group_join(endpoint_open(NULL, NULL), &group);
	lose(0, SIGKILL);
	if (job.rank > 1)
		sleep_ms(COMPUTING_MS);
	request = failed_barrier(&group);
	expect_death(&request, 0);
	team_close(&group);
}

/* A member that needs nothing of the closer may succeed, but not for long. */
static void call_until_canceled(struct group *group, struct call call, int closer)
{
	for (call_start(group, &call); !call_settle(&call); call_start(group, &call))
		call = plain_call(FI_COLL_BARRIER, 0, 0);
	expect_error(&call.request, FI_ECANCELED);
	CHECK_THAT(names_rank(call.request.text, closer), "'%s' does not name rank %d",
		   call.request.text, closer);
	CHECK_EQ(failed_ranks(group), 0);
}

/* The closer makes no call afterwards. Returns false past the last algorithm. */
static bool close_and_call(struct world *world, enum fi_coll_kind kind, size_t algorithm,
			   int closer)
{
	struct group group = { 0 };
	bool exists;

	group_join(world, &group);
	exists = algorithm_force(&group, kind, algorithm);
	job_barrier(world);
	if (job.rank == closer)
		group_close(&group);
	else
		call_until_canceled(&group, plain_call(kind, algorithm % 2 ? LARGE_COUNT : 1, 0),
				    closer);
	job_barrier(job.rank == closer ? NULL : world);
	group_close(&group);
	return exists;
}

TEST(fault_news, of_a_close_reaches_every_algorithm, .ranks = 4)
{
	struct group first;
	struct world *world = team_open(&first);
	int closer = 0;

	for (enum fi_coll_kind kind = 0; kind < ALL_KINDS; kind++) {
		for (size_t algorithm = 0;
		     close_and_call(world, kind, algorithm, closer++ % job.size);)
			algorithm++;
	}
	team_close(&first);
}

TEST(fault_news, of_a_close_needs_no_connection_of_the_group_s_own, .ranks = 3)
{
	struct world *world = endpoint_open(NULL, NULL);

	close_and_call(world, FI_COLL_ALLREDUCE, SIZE_MAX, 1);
	endpoint_close(world);
}

/* Rank 1 tells only rank 0 as it closes, and rank 0 never reads that. */
TEST(fault_news, of_a_close_is_given_to_whoever_asks, .ranks = 3)
{
	struct group group;
	struct world *world = team_open(&group);

	CHECK_OK(world->ops->force_algorithm(group.mc, FI_COLL_BROADCAST, "flat"));
	if (job.rank == 1)
		group_close(&group);
	job_barrier(NULL);
	if (job.rank == 2)
		call_until_canceled(&group, plain_call(FI_COLL_BROADCAST, 1, 1), 1);
	job_barrier(job.rank ? world : NULL);
	team_close(&group);
}

TEST(fault_news, fails_even_a_call_that_only_sends, .ranks = 2)
{
	for (int aborts = 0; aborts < 2; aborts++) {
		struct group group;
		struct world *world = team_open(&group);

		if (job.rank && aborts)
			CHECK_OK(world->ops->abort(group.mc));
		else if (job.rank)
			group_close(&group);
		if (job.rank)
			progress_for(world, 20);
		job_barrier(NULL);
		sleep_ms(150);
		if (!job.rank)
			CHECK_EQ(call_try(&group, plain_call(FI_COLL_BROADCAST, 1, 0)),
				 FI_ECANCELED);
		team_close(&group);
	}
}

/* Rank 1 has no connection but the join's, and the member that it waits for makes no more calls. */
TEST(fault_news, of_a_death_needs_no_later_call_of_those_that_found_it, .ranks = 4)
{
	struct call call = plain_call(FI_COLL_BROADCAST, 1, 0);
	struct group group = { 0 };

	group_join(endpoint_open(NULL, NULL), &group);
	CHECK_OK(group.world->ops->force_algorithm(group.mc, FI_COLL_BROADCAST, "flat"));
	lose(2, SIGKILL);
	if (job.rank != 1)
		CHECK_EQ(call_try(&group, plain_call(FI_COLL_BROADCAST, 1, 2)), FI_ECONNRESET);
	job_barrier(NULL);
	if (job.rank == 1) {
		call_start(&group, &call);
		call_settle(&call);
		expect_death(&call.request, 2);
	}
	job_barrier(NULL);
	team_close(&group);
}

TEST(fault_news, of_a_close_lets_the_others_shrink_without_the_closer, .ranks = 4)
{
	struct group group, survivors = group_of(EVERYONE & ~RANK(1));

	team_open(&group);
	if (job.rank == 1) {
		group_close(&group);
	} else {
		call_until_canceled(&group, plain_call(FI_COLL_BARRIER, 0, 0), 1);
		start_shrink(&group, &survivors);
		group_check_membership(&survivors);
		call_run_each(&survivors, 100);
		group_close(&survivors);
	}
	team_close(&group);
}

TEST(fault_news, comes_from_no_child_that_closes_its_copy_of_a_group, .ranks = 2)
{
	struct group group;
	int status;

	team_open(&group);
	if (!fork())
		_exit(fi_close(&group.mc->fid));
	CHECK(wait(&status) > 0 && !status);
	job_barrier(group.world);
	call_run_each(&group, 100);
	team_close(&group);
}

/* The root is sent word of another group's close, which it has no reason to read. */
TEST(fault_news, that_a_member_never_reads_costs_none_of_its_last_data, .ranks = 2)
{
	struct group other, group;
	struct world *world = team_open(&other);

	team_join(world, &group);
	progress(world);
	job_barrier(NULL);
	if (job.rank)
		group_close(&other);
	job_barrier(NULL);
	if (!job.rank) {
		call_run(&group, plain_call(FI_COLL_BROADCAST, 1, 0));
		_exit(0);
	}
	job_barrier(NULL);
	call_run(&group, plain_call(FI_COLL_BROADCAST, 1, 0));
	team_close(&group);
}

/* What reaches a closed socket resets the connection, and the root's data is still unread. */
TEST(fault_news, that_is_sent_to_a_member_that_has_left_costs_none_of_its_last_data, .ranks = 2)
{
	struct group other, group;
	struct world *world = team_open(&other);

	team_join(world, &group);
	progress(world);
	job_barrier(NULL);
	if (!job.rank) {
		call_run(&group, plain_call(FI_COLL_BROADCAST, KIB, 0));
		job_barrier(NULL);
		_exit(0);
	}
	job_barrier(NULL);
	usleep(200000);
	CHECK_OK(world->ops->abort(other.mc));
	group_close(&other);
	usleep(50000);
	call_run(&group, plain_call(FI_COLL_BROADCAST, KIB, 0));
	team_close(&group);
}
