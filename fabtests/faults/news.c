/* SPDX-License-Identifier: BSD-2-Clause */
/* Bad news keeps: a member is told at its next call, however late that is, and with no timeout. */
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
