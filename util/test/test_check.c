/* SPDX-License-Identifier: BSD-2-Clause */
/* Shows that the benchmark's check catches a library that gives wrong results. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>

#include "bench/loop.h"

#define COUNT 5000
#define CALLS 8

/* An allreduce on one rank, which is a copy until the fault sets in. */
struct faulty {
	unsigned int calls, good_calls;
	/* A faulty call leaves out these elements. */
	size_t first_missing, missing;
};

static int call(struct bench *bench, enum fi_coll_kind kind, const void *send, void *result,
		size_t count, int root)
{
	struct faulty *faulty = bench->library;
	bool good = kind != FI_COLL_ALLREDUCE || faulty->calls++ < faulty->good_calls;

	for (size_t i = 0; i < count; i++)
		if (good || i - faulty->first_missing >= faulty->missing)
			((float *) result)[i] = ((const float *) send)[i];
	return 0;
}

static int run(struct bench *bench, const struct batch *batch)
{
	return loop_run(bench, batch, call);
}

/* Two batches of CALLS, each after a quarter as many to warm up. */
static bool passes(struct faulty faulty, bool rewrite)
{
	struct batch batch = {
		.kind = FI_COLL_ALLREDUCE, .count = COUNT, .calls = CALLS, .rewrite = rewrite
	};
	struct bench bench = { .options = &(struct options){ 0 },
			       .launch = &(struct launch){ .size = 1 },
			       .library = &faulty,
			       .run = run };
	struct timing timing;
	bool passed;

	cr_assert_eq(batch_time(&bench, &batch, &timing), 0, "a batch with no fault failed");
	passed = !batch_time(&bench, &batch, &timing);
	bench_close(&bench);
	return passed;
}

enum {
	WARM_UP = CALLS / 4,
	FIRST_BATCH = WARM_UP + CALLS,
};

TestSuite(bench_check, .init = cr_redirect_stderr);

Test(bench_check, accepts_right_results)
{
	cr_assert(passes((struct faulty){ .missing = 0 }, false));
	cr_assert(passes((struct faulty){ .missing = 0 }, true));
}

Test(bench_check, catches_one_element_left_from_the_batch_before)
{
	cr_assert_not(passes(
		(struct faulty){ .good_calls = FIRST_BATCH, .first_missing = 1234, .missing = 1 },
		false));
}

Test(bench_check, catches_calls_that_do_nothing_after_the_warm_up)
{
	cr_assert_not(passes(
		(struct faulty){ .good_calls = FIRST_BATCH + WARM_UP, .missing = COUNT }, false));
}

Test(bench_check, catches_one_element_left_from_the_call_before_when_rewriting)
{
	cr_assert_not(passes((struct faulty){ .good_calls = 2 * FIRST_BATCH - 1,
					      .first_missing = 1234,
					      .missing = 1 },
			     true));
}

Test(bench_check, catches_blocks_in_the_wrong_order)
{
	static float result[2 * COUNT];
	struct batch batch = { .kind = FI_COLL_ALLGATHER, .count = COUNT, .calls = 1 };
	struct bench bench = { .options = &(struct options){ 0 },
			       .launch = &(struct launch){ .size = 2 },
			       .result = result };

	data_fill(&bench, result, COUNT, 0, 0);
	data_fill(&bench, result + COUNT, COUNT, 1, 0);
	cr_assert_eq(data_check(&bench, &batch), 0);
	data_fill(&bench, result, COUNT, 1, 0);
	data_fill(&bench, result + COUNT, COUNT, 0, 0);
	cr_assert_neq(data_check(&bench, &batch), 0);
}
