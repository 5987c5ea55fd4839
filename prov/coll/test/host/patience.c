/* SPDX-License-Identifier: BSD-2-Clause */
/* When a thread that polls in vain gives up its CPU, on made-up counts of context switches. */
#include "base/patience.h"

#include <criterion/criterion.h>
#include <sys/resource.h>

#define POLLS 10000

extern typeof(getrusage) __wrap_getrusage;

static long switches, looks;

int __wrap_getrusage(__rusage_who_t who, struct rusage *usage)
{
	*usage = (struct rusage){ .ru_nivcsw = switches };
	looks++;
	return 0;
}

/* If another thread wants the CPU, each yield loses it. */
static int count_yields(struct coll_patience *patience, bool contended)
{
	int yields = 0;

	for (int i = 0; i < POLLS; i++) {
		bool yield = coll_patience_is_spent(patience, true);

		yields += yield;
		switches += yield && contended;
	}
	return yields;
}

Test(patience, a_thread_with_its_own_core_yields_only_after_a_long_wait_and_asks_the_kernel_nothing)
{
	struct coll_patience patience = { 0 };
	int polls = 1;

	while (!coll_patience_is_spent(&patience, false))
		polls++;
	cr_assert_eq(polls, COLL_POLLS_WITH_OWN_CORE);
	cr_assert_eq(looks, 0);
}

Test(patience, an_oversubscribed_thread_yields_at_once_only_while_others_want_its_cpu)
{
	struct coll_patience patience = { 0 };

	cr_assert_eq(count_yields(&patience, true), POLLS);
	cr_assert_lt(looks, POLLS / 16);
	cr_assert_lt(count_yields(&patience, false), POLLS / 50);
	cr_assert_gt(count_yields(&patience, true), POLLS * 9 / 10);
}
