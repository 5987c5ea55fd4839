/* SPDX-License-Identifier: BSD-2-Clause */
/* Which times make the tuner override the built-in copy protocol, and for which sizes. */
#include <criterion/criterion.h>

#include "bench/movers.h"

/* The built-in rule takes 1, 10 and 100 us. The others are given as shares of that. */
static enum mover pick(const double *copy, const double *stream, const double *cma)
{
	const double *shares[MOVER_COUNT] = { (const double[]){ 1, 1, 1 }, copy, stream, cma };
	struct mover_times times;

	for (enum mover mover = 0; mover < MOVER_COUNT; mover++)
		for (int i = 0, usual = 1; i < MOVER_PATTERNS; i++, usual *= 10)
			times.microseconds[mover][i] = shares[mover][i] * usual;
	return movers_pick(&times);
}

static const double same[] = { 1, 1, 1 }, close_win[] = { 0.92, 0.92, 0.92 },
		    win[] = { 0.6, 1.02, 1 }, big_win[] = { 0.7, 0.7, 0.7 },
		    mixed[] = { 1.1, 0.3, 0.3 };

Test(movers, the_built_in_rule_stands_against_a_close_win)
{
	cr_expect_eq(pick(same, close_win, same), MOVER_AUTO);
}

Test(movers, a_protocol_that_slows_one_pattern_is_passed_over)
{
	cr_expect_eq(pick(same, same, mixed), MOVER_AUTO);
	cr_expect_eq(pick(win, same, mixed), MOVER_COPY);
}

Test(movers, the_fastest_clear_winner_is_picked)
{
	cr_expect_eq(pick(same, same, win), MOVER_CMA);
	cr_expect_eq(pick(win, big_win, win), MOVER_STREAM);
}

Test(movers, a_rule_does_not_span_a_size_that_had_no_winner)
{
	struct rules_file file = { 0 };

	rules_file_add(&file, MOVER_NAME, 4096, "cma");
	rules_file_add(&file, MOVER_NAME, 8192, "cma");
	rules_file_add(&file, MOVER_NAME, 32768, "cma");
	cr_assert_eq(file.count, 2);
	cr_expect_eq(file.rules[0].last_byte, 16383);
	cr_expect_eq(file.rules[1].first_byte, 32768);
}
