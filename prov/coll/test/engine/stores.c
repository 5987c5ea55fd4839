/* SPDX-License-Identifier: BSD-2-Clause */
/* The choice of stores for a large result, on made-up timings. */
#include "engine/stores.h"

#include <criterion/criterion.h>

#define RESULT_BYTES (4 * COLL_MIB)
#define CALLS 3000
#define STREAMED_CYCLES 1000000

static struct coll_stores stores;

/* Returns how many calls in a hundred used plain stores. They are dear after streaming ones. */
static int plain_share(uint64_t plain_cycles, bool may_fit)
{
	int plain_calls = 0;

	for (int call = 0; call < CALLS; call++) {
		bool cached = stores.plain;

		coll_stores_begin(&stores, RESULT_BYTES, may_fit);
		stores.bytes += RESULT_BYTES;
		stores.cycles += !stores.plain ? STREAMED_CYCLES
				 : cached      ? plain_cycles
					       : 2 * STREAMED_CYCLES;
		plain_calls += stores.plain;
	}
	return 100 * plain_calls / CALLS;
}

Test(stores, are_plain_for_as_long_as_the_cache_keeps_the_result)
{
	cr_assert_geq(plain_share(STREAMED_CYCLES / 2, true), 98);
	cr_assert_leq(plain_share(2 * STREAMED_CYCLES, true), 1);
}

Test(stores, are_never_plain_for_a_result_that_cannot_fit)
{
	plain_share(STREAMED_CYCLES / 2, true);
	cr_assert_eq(plain_share(STREAMED_CYCLES / 2, false), 0);
}

Test(stores, of_either_kind_copy_exactly_and_are_counted)
{
	char from[1000], to[sizeof(from)];

	for (int plain = 0; plain < 2; plain++) {
		memset(from, 1 + plain, sizeof(from));
		stores.plain = plain;
		coll_stores_copy(&stores, to, from, sizeof(from));
		cr_assert_arr_eq(to, from, sizeof(from));
	}
	cr_assert_eq(stores.bytes, 2 * sizeof(from));
}
