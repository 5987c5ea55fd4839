/* SPDX-License-Identifier: BSD-2-Clause */
/* The guess at whether a caller keeps sending the same data. */
#include "engine/reuse.h"

#include <criterion/criterion.h>

#define LEN 1001
#define CALLS 100

static struct coll_reuse reuse;
static char buffers[2][LEN];

static bool likely_after(const char *buffer)
{
	coll_reuse_observe(&reuse, buffer, LEN);
	return reuse.likely;
}

/* Of CALLS calls, with a rewrite before one in `period`: how many were taken for reuse. */
static int likely_calls(int period)
{
	int count = 0;

	for (int call = 0; call < CALLS; call++) {
		if (call % period == 0)
			memset(buffers[0], buffers[0][0] + 1, LEN);
		count += likely_after(buffers[0]);
	}
	return count;
}

Test(reuse, is_expected_from_the_third_call_on_despite_rare_rewrites)
{
	cr_assert_eq(likely_calls(10), CALLS - 2);
}

Test(reuse, is_never_expected_of_a_buffer_that_is_rewritten_every_other_call)
{
	cr_assert_eq(likely_calls(1), 0);
	cr_assert_eq(likely_calls(2), 0);
}

Test(reuse, is_given_up_at_the_second_rewrite_in_a_row)
{
	likely_calls(CALLS);
	cr_assert_eq(likely_calls(1), 1);
}

Test(reuse, is_not_expected_of_equal_data_in_changing_places)
{
	for (int call = 0; call < CALLS; call++)
		cr_assert_not(likely_after(buffers[call % 2]));
}
