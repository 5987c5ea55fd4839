/* SPDX-License-Identifier: BSD-2-Clause */
/* When a send over TCP costs a receipt. runahead.c shows that enough of them do. */
#include "faults/starve.h"
#include "faults/trouble.h"
#include "fixture_lower.h"

#define CALLS 400
#define RUNS 3
#define NOT_TCP "only TCP has receipts"

static long sends_of(struct group *groups, int group_count, struct call call, int calls)
{
	long before = lower_sends();

	for (int i = 0; i < calls; i++)
		call_run(&groups[i % group_count], call);
	return lower_sends() - before;
}

/* One call on a quiet connection needs no receipt, so it shows what each call should send. */
static long count_extra_sends(struct group *groups, int group_count, struct call call)
{
	long each;

	sends_of(groups, group_count, plain_call(FI_COLL_ALLTOALL, 1, 0), 4);
	job_barrier(NULL);
	each = sends_of(groups, group_count, call, 1);
	job_barrier(NULL);
	CHECK(job.size == 2 ? each == 1 : each > 0);
	return sends_of(groups, group_count, call, CALLS) - CALLS * each;
}

/* A busy machine can put the members out of step, so one run of a few must be clean on all. */
static void check_in_step(struct group *groups, int group_count)
{
	for (size_t count = 1; count <= KIB; count *= 4) {
		for (int run = 1;; run++) {
			long extra = count_extra_sends(groups, group_count,
						       plain_call(FI_COLL_ALLREDUCE, count, 0));

			if (all_agree(NULL, extra <= 0))
				break;
			CHECK_THAT(extra <= 0 || run < RUNS, "%d calls of %zu took %ld extra sends",
				   CALLS, count, extra);
		}
	}
}

TEST(receipts, members_in_step_send_none, .min_ranks = 2)
{
	struct group groups[2] = { 0 };

	if (skip_if(!tcp_carries_all(), NOT_TCP))
		return;
	group_join_connected(shared_endpoint(), &groups[0]);
	check_in_step(groups, 1);
	group_join_connected(shared_endpoint(), &groups[1]);
	check_in_step(groups, 2);
	group_close(&groups[0]);
	group_close(&groups[1]);
}

TEST(receipts, messages_to_a_closed_group_leave_none_to_pay_for_later, .ranks = 2)
{
	struct group closed = { 0 }, group = { 0 };
	struct call calls[20];
	struct world *world;

	if (skip_if(!tcp_carries_all(), NOT_TCP))
		return;
	world = endpoint_open(NULL, NULL);
	group_join_connected(world, &group);
	group_join_connected(world, &closed);
	if (!job.rank) {
		job_barrier(NULL);
		for (size_t i = 0; i < COUNT_OF(calls); i++) {
			calls[i] = plain_call(FI_COLL_BROADCAST, KIB, 0);
			call_start(&closed, &calls[i]);
		}
		for (size_t i = 0; i < COUNT_OF(calls); i++)
			call_settle(&calls[i]);
	}
	group_close(&closed);
	if (job.rank)
		job_barrier(NULL);
	job_barrier(world);
	check_in_step(&group, 1);
	group_close(&group);
	endpoint_close(world);
}

TEST(receipts, a_root_that_runs_ahead_gets_one_for_every_32_kib, .ranks = 2)
{
	struct group group = { 0 };
	long sends;

	if (skip_if(!tcp_carries_all(), NOT_TCP))
		return;
	group_join_connected(shared_endpoint(), &group);
	sends = sends_of(&group, 1, plain_call(FI_COLL_BROADCAST, KIB / 8, 0), CALLS);
	if (job.rank)
		CHECK_THAT(sends >= CALLS / 32 && sends <= CALLS / 16, "%ld receipts", sends);
	group_close(&group);
}

/*
 * Both receivers invite their first large message. Rank 1 then stops reading, and rank 2 goes on.
 */
TEST(receipts, one_member_s_does_not_complete_a_send_to_another, .ranks = 3)
{
	struct group idle = { .members = { 0, 1 }, .size = 2 };
	struct group busy = { .members = { 0, 2 }, .size = 2 };
	struct call unread = plain_call(FI_COLL_BROADCAST, 10 * KIB, 0), read = unread;
	struct world *world;

	if (skip_if(!tcp_carries_all(), NOT_TCP))
		return;
	world = endpoint_open(NULL, NULL);
	group_join_connected(world, &idle);
	group_join_connected(world, &busy);
	if (job.rank)
		call_start(job.rank == 1 ? &idle : &busy, job.rank == 1 ? &unread : &read);
	job_barrier(NULL);
	if (!job.rank) {
		call_start(&idle, &unread);
		progress_for(world, 20);
		call_start(&busy, &read);
	}
	if (job.rank != 1)
		call_finish(&read);
	CHECK(!unread.request.done);
	job_barrier(NULL);
	if (job.rank != 2)
		call_finish(&unread);
	group_close(&idle);
	group_close(&busy);
	endpoint_close(world);
}

/*
 * A receipt cannot be injected over net of libfabric 1.17. The root's first broadcast wants one,
 * and rank 1, which has never sent, must allocate for it. Each allocation fails in turn.
 */
TEST(receipts, one_that_finds_no_memory_is_sent_later, .ranks = 2)
{
	long left[2] = { 0 };

	if (skip_if(!tcp_carries_all(), NOT_TCP))
		return;
	for (long nth = 1; !left[1]; nth++) {
		struct world *world = endpoint_open(NULL, NULL);
		struct call call = plain_call(FI_COLL_BROADCAST, 5, 0);
		struct group group = { 0 };
		long mine;

		group_join(world, &group);
		call.flags = FI_TRANSMIT_COMPLETE;
		if (job.rank) {
			call_start(&group, &call);
			starve_nth(nth);
		}
		job_barrier(NULL);
		if (!job.rank)
			call_start(&group, &call);
		call_finish(&call);
		mine = starve_nth(0);
		job_allgather(NULL, &mine, sizeof(mine), left);
		CHECK(nth > 1 || !left[1] || strcmp(job.lower, "net") != 0);
		group_close(&group);
		endpoint_close(world);
	}
}
