/* SPDX-License-Identifier: BSD-2-Clause */
/* A member that dies breaks its groups, on every survivor, and no other group. */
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
	if (!on_one_node())
		set_timeout(&group, 2000);
	for (size_t i = 0; job.rank != victim && i < COUNT_OF(calls); i++)
		call_start(&group, &calls[i]);
	lose(victim, SIGKILL);
	died = now_ms();
	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		call_settle(&calls[i]);
		expect_death(&calls[i].request, victim);
	}
	CHECK_THAT(now_ms() - died < (on_one_node() ? 1000 : 5000), "it took %.0f ms",
		   now_ms() - died);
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
		watch_for_deaths(&group);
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
	watch_for_deaths(&group);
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
	watch_for_deaths(&group);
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
	watch_for_deaths(&group);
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
	watch_for_deaths(&group);
	if (job.rank == 1) {
		group_close(&group);
		endpoint_close_now(group.world);
		return;
	}
	request = failed_barrier(&group);
	CHECK_THAT(names_rank(request.text, 1), "'%s' does not name rank 1", request.text);
	team_close(&group);
}
