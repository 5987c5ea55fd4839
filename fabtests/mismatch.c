/* SPDX-License-Identifier: BSD-2-Clause */
/* Members that disagree on a call get errors, never wrong data, and only that group breaks. */
#include "fixture_call.h"

static bool is_odd_one(void)
{
	return job.rank == job.size - 1;
}

static void check_mismatch_error(struct call *call)
{
	CHECK_THAT(call_wait(call) == FI_EINVAL, "%s of %zu ended with %d: %s",
		   kind_name(call->kind), call->count, call->request.err, call->request.text);
	CHECK_THAT(strstr(call->request.text, "rank "), "'%s' names no member", call->request.text);
	call_release(call);
}

/* Both calls need every member's input, so nobody can succeed. */
static void check_all_fail(struct call usual, struct call odd)
{
	struct call call = is_odd_one() ? odd : usual, queued = plain_call(FI_COLL_BARRIER, 0, 0);
	struct call later = plain_call(FI_COLL_BROADCAST, 1, 0);
	struct group group = { 0 };

	group_join(shared_group()->world, &group);
	call_run(&group, usual);
	job_barrier(group.world);
	call_start(&group, &call);
	call_start(&group, &queued);
	check_mismatch_error(&call);
	check_mismatch_error(&queued);
	call_start(&group, &later);
	check_mismatch_error(&later);
	call_run(shared_group(), usual);
	group_close(&group);
}

static void check_both_told(struct call usual, struct call odd, const char *one, const char *other)
{
	struct call call = is_odd_one() ? odd : usual;
	struct group group = { 0 };

	group_join(shared_endpoint(), &group);
	call_run(&group, plain_call(FI_COLL_ALLTOALL, 1, 0));
	job_barrier(group.world);
	for (call_start(&group, &call); !call_wait(&call); call_start(&group, &call)) {
		call_release(&call);
		call = plain_call(FI_COLL_BARRIER, 0, 0);
	}
	CHECK_THAT(strstr(call.request.text, one) && strstr(call.request.text, other),
		   "'%s' lacks '%s' or '%s'", call.request.text, one, other);
	check_mismatch_error(&call);
	job_barrier(group.world);
	group_close(&group);
}

TEST(mismatch, tells_every_member_both_values, .min_ranks = 2)
{
	struct call usual = plain_call(FI_COLL_ALLREDUCE, 10, 0), odd = usual;

	check_both_told(usual, plain_call(FI_COLL_ALLREDUCE, 30000, 0),
			"allreduce(count 10, FI_UINT64, FI_SUM)",
			"allreduce(count 30000, FI_UINT64, FI_SUM)");
	odd.datatype = FI_FLOAT;
	odd.op = FI_MAX;
	check_both_told(usual, odd, "FI_UINT64, FI_SUM", "FI_FLOAT, FI_MAX");
	check_both_told(usual, plain_call(FI_COLL_BARRIER, 0, 0), "called allreduce(",
			"called barrier");
	/* The root has finished by the time that its call is found to differ. */
	check_both_told(plain_call(FI_COLL_BROADCAST, 3, 0), plain_call(FI_COLL_BROADCAST, 2, 0),
			"broadcast(count 3, FI_UINT64, root 0)",
			"broadcast(count 2, FI_UINT64, root 0)");
}

TEST(mismatch, in_which_nobody_sends_is_found_with_no_timeout, .min_ranks = 2)
{
	struct call call = plain_call(FI_COLL_BROADCAST, 1, !job.rank);
	struct group pair = { .members = { 0, 1 }, .size = 2 };

	group_join(shared_endpoint(), &pair);
	if (pair.rank >= 0) {
		call_start(&pair, &call);
		call_wait(&call);
		CHECK_THAT(strstr(call.request.text, "root 0") &&
				   strstr(call.request.text, "root 1"),
			   "'%s' lacks a root", call.request.text);
		check_mismatch_error(&call);
	}
	job_barrier(pair.world);
	group_close(&pair);
}

static const size_t counts[] = { 4, 30000 };

TEST(mismatch, of_counts_fails_every_member, .min_ranks = 2)
{
	static const size_t pairs[][2] = {
		{ 4, 5 }, { 4, 0 }, { 4, 30000 }, { 30000, 4 }, { 30000, 30001 }
	};

	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		check_all_fail(plain_call(FI_COLL_ALLREDUCE, pairs[i][0], 0),
			       plain_call(FI_COLL_ALLREDUCE, pairs[i][1], 0));
}

TEST(mismatch, of_datatypes_or_operations_fails_every_member, .min_ranks = 2)
{
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		struct call usual = plain_call(FI_COLL_ALLREDUCE, counts[i], 0), odd = usual;

		odd.datatype = FI_INT64;
		check_all_fail(usual, odd);
		odd = usual;
		odd.op = FI_MAX;
		check_all_fail(usual, odd);
	}
}

TEST(mismatch, of_collectives_fails_every_member, .min_ranks = 2)
{
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		check_all_fail(plain_call(FI_COLL_ALLGATHER, counts[i], 0),
			       plain_call(FI_COLL_ALLTOALL, counts[i], 0));
	check_all_fail(plain_call(FI_COLL_ALLREDUCE, 1, 0), plain_call(FI_COLL_BARRIER, 0, 0));
}

/* A member may finish before it hears of the mismatch, but then with the data that it asked for. */
static void check_right_or_failed(struct group *group, struct call call)
{
	for (call_start(group, &call); !call_wait(&call); call_start(group, &call)) {
		call_finish(&call);
		call = plain_call(FI_COLL_ALLREDUCE, 2, 0);
	}
	check_mismatch_error(&call);
	job_barrier(group->world);
	group_close(group);
}

TEST(mismatch, of_roots_gives_no_wrong_data_and_breaks_the_group, .min_ranks = 2)
{
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		struct group group = { 0 };

		group_join(shared_endpoint(), &group);
		check_right_or_failed(&group, plain_call(FI_COLL_BROADCAST, counts[i],
							 is_odd_one() ? job.rank : 0));
	}
}

TEST(mismatch, of_one_pairs_counts_in_alltoallv_gives_no_wrong_data, .min_ranks = 2)
{
	struct call call = plain_call(FI_COLL_ALLTOALLV, 0, 0);
	uint64_t out[2] = { 1, 2 }, in = 0;
	struct group group = { 0 };

	group_join(shared_endpoint(), &group);
	call_prepare(&group, &call);
	call.buf = out;
	call.result = &in;
	call.sent = call.received = (struct layout){ 0 };
	call.sent.counts[1] = job.rank == 0 ? 2 : 0;
	call.received.counts[0] = job.rank == 1 ? 1 : 0;
	CHECK_OK(call_post(&call));
	if (job.rank == 1)
		CHECK_THAT(call_wait(&call) == FI_EINVAL &&
				   strstr(call.request.text, "rank 0 called alltoallv(count 2,") &&
				   strstr(call.request.text, "rank 1 called alltoallv(count 1,"),
			   "it ended with '%s'", call.request.text);
	call_wait(&call);
	CHECK_EQ(in, 0);
	call_release(&call);
	check_right_or_failed(&group, plain_call(FI_COLL_BARRIER, 0, 0));
}
