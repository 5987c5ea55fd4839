/* SPDX-License-Identifier: BSD-2-Clause */
/* A member that dies breaks its groups, on every survivor, and no other group. */
#include <stdio.h>
#include <unistd.h>

#include "trouble.h"

TEST(fault_death, fails_pending_and_later_collectives_in_time, .ranks = 4)
{
	const int victim = 2;
	struct call calls[] = { plain_call(FI_COLL_ALLREDUCE, 3, 0),
				plain_call(FI_COLL_BROADCAST, 3, 0),
				plain_call(FI_COLL_ALLTOALL, LARGE_COUNT, 0) };
	struct request later;
	struct group group;
	double died;

	team_open(&group);

	for (size_t i = 0; job.rank != victim && i < COUNT_OF(calls); i++)
		call_start(&group, &calls[i]);
	lose(victim, SIGKILL);
	died = now_ms();
	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		call_settle(&calls[i]);
		expect_death(&calls[i].request, victim);
	}
	CHECK_THAT(now_ms() - died < death_limit_ms(), "it took %.0f ms", now_ms() - died);
	later = failed_barrier(&group);
	expect_death(&later, victim);
	CHECK_EQ(failed_ranks(&group), RANK(victim));
	regroup(group.world, EVERYONE & ~RANK(victim));
	team_close(&group);
}

TEST(fault_death, reaches_members_that_wait_for_nobody, .ranks = 6)
{
	struct request request;
	struct group group;

	team_open(&group);
	lose(0, SIGKILL);
	if (job.rank == 1) {
		CHECK(call_try(&group, plain_call(FI_COLL_BROADCAST, 1, 0)));
	}
	while (!failed_ranks(&group))
		progress(group.world);
	CHECK_EQ(failed_ranks(&group), RANK(0));
	request = failed_barrier(&group);
	expect_death(&request, 0);
	team_close(&group);
}

TEST(fault_death, in_the_middle_of_a_large_transfer_gives_no_wrong_data, .ranks = 3)
{
	struct call call = plain_call(FI_COLL_ALLREDUCE, 4 * HUGE_COUNT, 0);
	struct group group;

	team_open(&group);
	call_prepare(&group, &call);
	job_barrier(group.world);
	CHECK_OK(call_post(&call));
	for (int round = 0; round < 2; round++) {
		job_barrier(NULL);
		progress(group.world);
	}
	lose(1, SIGKILL);
	if (call_settle(&call))
		expect_death(&call.request, 1);
	call.request = failed_barrier(&group);
	expect_death(&call.request, 1);
	team_close(&group);
}

TEST(fault_death, leaves_other_groups_unharmed, .ranks = 4)
{
	struct call pending = plain_call(FI_COLL_ALLGATHER, LARGE_COUNT, 0);
	struct group group, others = group_of(EVERYONE & ~RANK(3));
	struct world *world = team_open(&group);

	group_join(world, &others);
	if (job.rank < 2)
		call_start(&others, &pending);
	lose(3, SIGKILL);
	failed_barrier(&group);
	if (job.rank == 2)
		call_start(&others, &pending);
	call_finish(&pending);
	job_barrier(world);
	group_close(&group);
	call_run_each(&others, 700);
	CHECK_EQ(failed_ranks(&others), 0);
	team_close(&others);
}

TEST(fault_death, wakes_a_blocking_read, .ranks = 2)
{
	struct world *world =
		endpoint_open(NULL, &(struct world_options){ .cq_wait = FI_WAIT_UNSPEC });
	struct call call = plain_call(FI_COLL_ALLREDUCE, 1, 0);
	struct group group;

	team_join(world, &group);
	launch_expect_loss(job.launch, 1);
	if (job.rank == 1) {
		sleep_ms(100);
		raise(SIGKILL);
	}
	call_start(&group, &call);
	read_blocking(world->cq);
	expect_death(&call.request, 1);
	call_release(&call);
	team_close(&group);
}

TEST(fault_death, is_found_in_a_member_that_closed_too_soon, .ranks = 3)
{
	struct request request;
	struct group group;

	team_open(&group);
	if (job.rank == 1) {
		group_close(&group);
		endpoint_close_now(group.world);
		return;
	}
	request = failed_barrier(&group);
	CHECK_THAT(names_rank(request.text, 1), "'%s' does not name rank 1", request.text);
	team_close(&group);
}

static void die_with_a_helper(bool execs)
{
	struct request request;
	struct group group;
	double died;

	if (skip_if(!on_one_node() && !over_tcp(), "a child keeps the strict provider's sockets"))
		return;
	team_open(&group);
	if (job.rank == 1)
		fork_helper(execs);
	lose(1, SIGKILL);
	died = now_ms();
	request = failed_barrier(&group);
	CHECK_THAT(now_ms() - died < death_limit_ms(), "it took %.0f ms", now_ms() - died);
	expect_death(&request, 1);
	team_close(&group);
}

TEST(fault_death, is_not_hidden_by_a_forked_child, .ranks = 3)
{
	die_with_a_helper(false);
}

TEST(fault_death, is_not_hidden_by_a_program_that_the_member_started, .ranks = 3)
{
	die_with_a_helper(true);
}

TEST(fault_death, is_not_seen_in_a_member_that_computes_or_is_stopped, .ranks = 4)
{
	struct call call = plain_call(FI_COLL_ALLTOALL, LARGE_COUNT, 0);
	struct group group = { 0 };

	group_join(endpoint_open(NULL, NULL), &group);
	pause_rank(1);
	if (job.rank == 2)
		sleep_ms(1500);
	call_start(&group, &call);
	if (!job.rank) {
		progress_for(group.world, 1500);
		resume_rank(1);
	}
	call_finish(&call);
	CHECK_EQ(failed_ranks(&group), 0);
	team_close(&group);
}

TEST(fault_death, is_put_in_words_that_lead_to_the_process, .ranks = 3)
{
	char host[HOST_NAME_MAX + 1] = "", expected[200];
	struct request request;
	struct group group;

	team_open(&group);
	lose(2, SIGKILL);
	request = failed_barrier(&group);
	CHECK_OK(gethostname(host, sizeof(host)));
	snprintf(expected, sizeof(expected),
		 "dead member: rank 2 died or left; rank 2 is pid %d on %s; in barrier, collective "
		 "1 of",
		 launch_pid(job.launch, 2), host);
	CHECK_THAT(strstr(request.text, expected), "the text is '%s'", request.text);
	team_close(&group);
}
