/* SPDX-License-Identifier: BSD-2-Clause */
/* The tuner's race of the copy protocols against the library's built-in rule. */
#ifndef BENCH_MOVERS_H
#define BENCH_MOVERS_H

#include "bench.h"
#include "rules_file.h"

enum mover {
	MOVER_AUTO,
	MOVER_COPY,
	MOVER_STREAM,
	MOVER_CMA,
	MOVER_COUNT,
};

/* One rule serves every collective, so a protocol is timed in several. */
#define MOVER_PATTERNS 3

/* At one size: each protocol's median time in each pattern. */
struct mover_times {
	double microseconds[MOVER_COUNT][MOVER_PATTERNS];
};

/* MOVER_AUTO, unless another is clearly faster on the whole and slower in no pattern. */
enum mover movers_pick(const struct mover_times *times);

/* Every rank calls it, and rank 0 gets the rules. Where there is nothing to time, it says why. */
int movers_tune(struct bench *bench, struct rules_file *rules);

#endif
