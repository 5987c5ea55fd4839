/* SPDX-License-Identifier: BSD-2-Clause */
/* The flight recorder, and the warning that names whoever holds a collective or a join up. */
#include <stdio.h>

#include "trouble.h"

static size_t read_record(struct world *world, struct fi_coll_record *records, size_t room)
{
	CHECK_OK(world->ops->flight_record(world->ep, records, &room));
	return room;
}

TEST(record, has_each_call_s_group_place_collective_size_and_state, .ranks = 2)
{
	struct call pending = plain_call(FI_COLL_ALLGATHER, 7, 0);
	struct fi_coll_record records[4];
	struct group first, second = { 0 };
	struct world *world = team_open(&first);

	group_join(world, &second);
	call_run(&first, plain_call(FI_COLL_ALLREDUCE, 5, 0));
	if (!job.rank)
		call_start(&second, &pending);
	CHECK_EQ(read_record(world, records, 4), 2 + !job.rank);
	CHECK(records[1].group == records[0].group && records[1].sequence == 1 &&
	      records[1].kind == FI_COLL_ALLREDUCE && records[1].bytes == 40 &&
	      records[1].state == FI_COLL_COMPLETED && records[1].rank == (uint32_t) job.rank &&
	      records[1].size == 2 && records[1].held_up_by == FI_COLL_NO_RANK);
	job_check_same(world, &records[1].group, sizeof(records[1].group));
	if (!job.rank) {
		CHECK(records[2].group != records[1].group && records[2].sequence == 0 &&
		      records[2].kind == FI_COLL_ALLGATHER && records[2].state == FI_COLL_PENDING);
		group_close(&second);
		CHECK_EQ(call_settle(&pending), FI_ECANCELED);
		CHECK(read_record(world, records, 1) == 1 && records->state == FI_COLL_FAILED);
	}
	CHECK_EQ(world->ops->flight_record(world->ep, NULL, &(size_t){ 1 }), -FI_EINVAL);
	group_close(&second);
	team_close(&first);
}

TEST(record, keeps_the_latest_calls, .ranks = 1)
{
	static struct fi_coll_record records[2 * FI_COLL_RECORDED_CALLS];
	struct group group;

	team_open(&group);
	for (int i = 0; i < 1000; i++)
		call_run(&group, plain_call(FI_COLL_BARRIER, 0, 0));
	CHECK_EQ(read_record(group.world, records, COUNT_OF(records)), FI_COLL_RECORDED_CALLS);
	for (int i = 0; i < FI_COLL_RECORDED_CALLS; i++)
		CHECK_EQ(records[i].sequence, 1001 - FI_COLL_RECORDED_CALLS + i);
	team_close(&group);
}

static void check_tool_prints(int rank, const char *text)
{
	char command[64], output[4096] = "";
	FILE *tool;

	snprintf(command, sizeof(command), "util/fi_coll_record -n 1 %d",
		 launch_pid(job.launch, rank));
	tool = popen(command, "re");
	CHECK(tool && fread(output, 1, sizeof(output) - 1, tool) && !pclose(tool));
	CHECK_THAT(strstr(output, text), "'%s' lacks '%s'", output, text);
}

TEST(record, can_be_read_from_a_job_that_hangs, .ranks = 3)
{
	struct call call = plain_call(FI_COLL_ALLREDUCE, 5, 0);
	struct group group;
	struct world *world = team_open(&group);

	pause_rank(2);
	call_start(&group, &call);
	if (!job.rank) {
		progress_for(world, 1500);
		check_tool_prints(
			1, "pending   allreduce(count 5, FI_UINT64, FI_SUM), held up by rank 2");
		check_tool_prints(2, "completed alltoall(count 512, FI_UINT64)");
		resume_rank(2);
	}
	call_finish(&call);
	team_close(&group);
}

static void check_warning(struct world *world, int late, const char *deed)
{
	char expected[200];
	const char *warning;

	stderr_capture();
	progress_for(world, 1500);
	warning = stderr_release();
	snprintf(expected, sizeof(expected), "held up by rank %d, which %s", late, deed);
	CHECK_THAT(strstr(warning, expected), "the warning is '%s'", warning);
}

/* Each member of a chain waits only for the one before it. */
static void stall_in_a_chain(bool late_one_reads)
{
	struct call call = plain_call(FI_COLL_SCAN, 1, 0);
	struct group group;
	struct world *world;

	setting("STALL_MS", "1000");
	world = team_open(&group);
	CHECK_OK(world->ops->force_algorithm(group.mc, FI_COLL_SCAN, "chain"));
	if (job.rank) {
		call_start(&group, &call);
		check_warning(world, 0,
			      late_one_reads ? "has not made the call; rank 0 is pid"
					     : "does not answer");
	}
	job_barrier(job.rank || late_one_reads ? world : NULL);
	if (!job.rank)
		call_start(&group, &call);
	call_finish(&call);
	team_close(&group);
}

TEST(record, the_warning_names_the_member_that_has_not_made_the_call, .ranks = 6)
{
	stall_in_a_chain(true);
}

TEST(record, the_warning_names_a_member_that_computes_instead, .ranks = 6)
{
	stall_in_a_chain(false);
}

TEST(record, a_join_s_warning_names_the_member_that_has_not_made_it, .ranks = 8)
{
	struct group group = { 0 };
	struct world *world;

	setting("STALL_MS", "1000");
	world = endpoint_open(NULL, NULL);
	if (job.rank) {
		group_start_join(world, &group);
		check_warning(world, 0, "has not made the call");
	}
	job_barrier(world);
	if (!job.rank)
		group_start_join(world, &group);
	group_check_joined(&group);
	team_close(&group);
}
