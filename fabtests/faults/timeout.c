/* SPDX-License-Identifier: BSD-2-Clause */
/* A timeout blames only members that do not answer, and without one a slow member is awaited. */
#include "trouble.h"

TEST(fault_timeout, blames_only_the_members_that_do_not_answer, .ranks = 6)
{
	struct request request;
	struct group group;
	double posted;

	team_open(&group);
	set_timeout(&group, PATIENCE_MS);
	lose(1, SIGSTOP);
	lose(4, SIGSTOP);
	posted = now_ms();
	request = failed_barrier(&group);
	CHECK(!all_agree(group.world, now_ms() - posted < PATIENCE_MS));
	expect_error(&request, FI_ETIMEDOUT);
	CHECK_THAT(names_rank(request.text, 1) || names_rank(request.text, 4),
		   "'%s' names no stopped member", request.text);
	CHECK_EQ(failed_ranks(&group), RANK(1) | RANK(4));
	team_close(&group);
}

TEST(fault_timeout, of_two_seconds_takes_at_most_five, .ranks = 3)
{
	struct call call = plain_call(FI_COLL_ALLTOALL, LARGE_COUNT, 0);
	struct group group;
	double posted;

	setting("TIMEOUT_MS", "2000");
	team_open(&group);
	lose(2, SIGSTOP);
	posted = now_ms();
	call_start(&group, &call);
	CHECK_EQ(call_settle(&call), FI_ETIMEDOUT);
	CHECK_THAT(now_ms() - posted <= 5000, "it took %.0f ms", now_ms() - posted);
	CHECK_EQ(failed_ranks(&group), RANK(2));
	team_close(&group);
}

/* The others did enter the first barrier, so it may succeed on the member that comes late. */
static void come_late(struct group *group)
{
	job_barrier(group->world);
	call_try(group, plain_call(FI_COLL_BARRIER, 0, 0));
}

TEST(fault_timeout, does_not_blame_a_live_member_that_never_posts, .min_ranks = 2)
{
	struct request request;
	struct group group;

	team_join(shared_endpoint(), &group);
	set_timeout(&group, PATIENCE_MS);
	if (!job.rank)
		come_late(&group);
	request = failed_barrier(&group);
	if (job.rank)
		job_barrier(group.world);
	expect_error(&request, FI_ETIMEDOUT);
	CHECK_EQ(failed_ranks(&group), 0);
	job_barrier(group.world);
	group_close(&group);
}

TEST(fault_timeout, counts_from_the_last_progress, .min_ranks = 2)
{
	struct call calls[12];
	struct group group;

	team_join(shared_endpoint(), &group);
	set_timeout(&group, PATIENCE_MS);
	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		if (!job.rank)
			progress_for(group.world, PATIENCE_MS / 8.0);
		calls[i] = plain_call(FI_COLL_ALLREDUCE, 1, 0);
		call_start(&group, &calls[i]);
	}
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		call_finish(&calls[i]);
	group_close(&group);
}

TEST(fault_timeout, belongs_to_one_group_and_can_be_lifted, .min_ranks = 2)
{
	struct group hasty, lifted, plain;
	struct call calls[] = { plain_call(FI_COLL_BARRIER, 0, 0),
				plain_call(FI_COLL_BARRIER, 0, 0) };

	team_join(shared_endpoint(), &hasty);
	team_join(hasty.world, &lifted);
	team_join(hasty.world, &plain);
	set_timeout(&hasty, 100);
	set_timeout(&lifted, 1);
	set_timeout(&lifted, 0);
	if (!job.rank)
		come_late(&hasty);
	call_start(&lifted, &calls[0]);
	call_start(&plain, &calls[1]);
	CHECK_EQ(failed_barrier(&hasty).err, FI_ETIMEDOUT);
	if (job.rank)
		job_barrier(hasty.world);
	call_finish(&calls[0]);
	call_finish(&calls[1]);
	job_barrier(hasty.world);
	group_close(&hasty);
	group_close(&lifted);
	group_close(&plain);
}

TEST(fault_timeout, unset_warns_of_a_stopped_member_and_goes_on_when_it_resumes, .ranks = 2)
{
	struct call call = plain_call(FI_COLL_ALLREDUCE, LARGE_COUNT, 0);
	const char *warning;
	struct group group;

	setting("STALL_MS", "300");
	team_open(&group);
	pause_rank(1);
	call_start(&group, &call);
	if (!job.rank) {
		stderr_capture();
		/* Longer than it takes to notice a death. */
		progress_for(group.world, 1200);
		warning = stderr_release();
		CHECK_THAT(strstr(warning, "group") && strstr(warning, "allreduce") &&
				   names_rank(warning, 1),
			   "the warning is '%s'", warning);
		CHECK(!call.request.done);
		resume_rank(1);
	}
	call_finish(&call);
	call_run_each(&group, 100);
	team_close(&group);
}
