/* SPDX-License-Identifier: BSD-2-Clause */
/* A join fails on the EQ as a collective does on the CQ, and can be tried again. */
#include "trouble.h"

static struct world *open_with_timeout(void)
{
	setting("TIMEOUT_MS", "%d", PATIENCE_MS);
	return endpoint_open(NULL, NULL);
}

static void expect_failed_join(struct world *world, struct group *group)
{
	group_start_join(world, group);
	CHECK_THAT(group_wait_join(group) > 0 && *group->join.text, "the join ended with %d: %s",
		   group->join.err, group->join.text);
}

/* The retry has the same members and key as the join that failed. */
static void retry(struct group *failed)
{
	struct group group = { 0 };

	job_barrier(failed->world);
	group_close(failed);
	group_join(failed->world, &group);
	call_run_each(&group, 100);
	team_close(&group);
}

TEST(fault_join, times_out_on_a_member_that_died_before_it, .ranks = 4)
{
	struct world *world = open_with_timeout();
	struct group group = { 0 };

	lose(2, SIGKILL);
	expect_failed_join(world, &group);
	CHECK_THAT(group.join.err == FI_ETIMEDOUT || group.join.err == FI_ECONNRESET, "%d: %s",
		   group.join.err, group.join.text);
	CHECK_THAT(names_rank(group.join.text, 2), "'%s' does not name rank 2", group.join.text);
	CHECK_EQ(failed_ranks(&group), RANK(2));
	regroup(world, EVERYONE & ~RANK(2));
	team_close(&group);
}

/* An address at which nobody has been seen may be that of a process which is still starting. */
TEST(fault_first_join, fails_within_30_s_on_a_member_that_died_before_it, .ranks = 4)
{
	struct world *world = endpoint_open(NULL, NULL);
	struct group group = { 0 };
	double started;

	lose(2, SIGKILL);
	started = now_ms();
	for (group_start_join(world, &group); !group.join.done; sleep_ms(1))
		progress(world);
	CHECK_THAT(now_ms() - started < 30000, "it took %.0f ms", now_ms() - started);
	expect_death(&group.join, 2);
	regroup(world, EVERYONE & ~RANK(2));
	team_close(&group);
}

TEST(fault_join, notices_the_death_of_a_member_of_an_earlier_join, .ranks = 4)
{
	struct world *world = endpoint_open(NULL, NULL);
	struct group first, second = { .comm_key = "second" };

	team_join(world, &first);
	if (job.rank != 1)
		group_start_join(world, &second);
	lose(1, SIGKILL);
	group_wait_join(&second);
	expect_death(&second.join, 1);
	job_barrier(world);
	group_close(&second);
	team_close(&first);
}

TEST(fault_join, fails_for_a_latecomer_too_so_that_the_retry_lines_up, .ranks = 3)
{
	struct world *world = job.rank ? open_with_timeout() : endpoint_open(NULL, NULL);
	struct group group = { 0 };

	if (!job.rank)
		job_barrier(world);
	expect_failed_join(world, &group);
	if (job.rank) {
		expect_error(&group.join, FI_ETIMEDOUT);
		job_barrier(world);
	}
	retry(&group);
}

TEST(fault_join, that_one_member_closed_fails_for_the_rest, .ranks = 3)
{
	struct world *world = endpoint_open(NULL, NULL);
	struct group group = { 0 };

	if (!job.rank) {
		group_start_join(world, &group);
		group_close(&group);
	}
	job_barrier(world);
	if (job.rank) {
		expect_failed_join(world, &group);
		expect_error(&group.join, FI_ECANCELED);
	}
	retry(&group);
}

TEST(fault_join, fails_when_members_disagree_on_its_flags, .ranks = 3)
{
	struct world *world = endpoint_open(NULL, NULL);
	struct group group = { .flags = job.rank == 1 ? FI_COLL_REPRODUCIBLE : 0 };
	struct request request;

	expect_failed_join(world, &group);
	expect_error(&group.join, FI_EINVAL);
	CHECK_EQ(fi_barrier(world->ep, group.addr, &request), -FI_EOPBADSTATE);
	retry(&group);
}

TEST(fault_join, warns_of_a_stopped_member_and_goes_on_when_it_resumes, .ranks = 2)
{
	struct group group = { 0 };
	const char *warning;
	struct world *world;

	setting("STALL_MS", "100");
	world = endpoint_open(NULL, NULL);
	pause_rank(1);
	group_start_join(world, &group);
	if (!job.rank) {
		stderr_capture();
		progress_for(world, 500);
		warning = stderr_release();
		CHECK_THAT(strstr(warning, "join") && names_rank(warning, 1), "the warning is '%s'",
			   warning);
		resume_rank(1);
	}
	group_check_joined(&group);
	call_run_each(&group, 100);
	team_close(&group);
}
