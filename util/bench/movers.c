/* SPDX-License-Identifier: BSD-2-Clause */
/* The library reads FI_OFI_COLL_SHM_MOVER as it starts, so it starts once for each protocol. */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "library.h"
#include "movers.h"
#include "situation.h"

/* The library always copies a shorter message, and cuts a block into messages no longer. */
#define SHORTEST ((2 << 10) + 1)
#define LONGEST (1 << 20)
/* Shares of the built-in rule's time: the most in the mean, and the most in any pattern. */
#define CLEAR_WIN 0.9
#define CLEAR_LOSS 1.05

static const char *const mover_names[MOVER_COUNT] = { "auto", "copy", "stream", "cma" };

/* One to all, all to all, and all to one. Their flat algorithms send a block as one message. */
static const enum fi_coll_kind patterns[MOVER_PATTERNS] = { FI_COLL_BROADCAST, FI_COLL_ALLTOALL,
							    FI_COLL_REDUCE };

static double mean_time(const struct mover_times *times, enum mover mover)
{
	double product = 1;

	for (int i = 0; i < MOVER_PATTERNS; i++)
		product *= times->microseconds[mover][i];
	return pow(product, 1.0 / MOVER_PATTERNS);
}

static bool wins(const struct mover_times *times, enum mover mover)
{
	for (int i = 0; i < MOVER_PATTERNS; i++)
		if (times->microseconds[mover][i] > CLEAR_LOSS * times->microseconds[MOVER_AUTO][i])
			return false;
	return mean_time(times, mover) < CLEAR_WIN * mean_time(times, MOVER_AUTO);
}

enum mover movers_pick(const struct mover_times *times)
{
	enum mover best = MOVER_AUTO;

	for (enum mover mover = MOVER_COPY; mover < MOVER_COUNT; mover++)
		if (wins(times, mover) && mean_time(times, mover) < mean_time(times, best))
			best = mover;
	return best;
}

/* Sets why the protocols cannot be timed, or NULL. Every rank comes to the same answer. */
static int find_obstacle(struct launch *launch, const char **obstacle)
{
	struct situation *all = situations_gather(launch);

	if (!all)
		return 1;
	for (const struct situation *each = all; each < all + launch->size; each++) {
		if (each->forces_mover)
			*obstacle = MOVER_SETTING " is set";
		else if (each->shm_is_off)
			*obstacle = "FI_OFI_COLL_SHM is off";
		else if (!all->shm_is_off && !situations_share_memory(each, all))
			*obstacle = "the ranks are not on one node";
	}
	free(all);
	return 0;
}

static int open_with(const struct bench *bench, enum mover mover, struct ofi_coll_comm **comm)
{
	int ret;

	/* An earlier file's lines would be taken for the built-in rule. */
	if (unsetenv("FI_OFI_COLL_RULES") || setenv(MOVER_SETTING, mover_names[mover], true))
		errx(1, "out of memory");
	ret = library_open(bench, comm);
	for (int i = 0; i < MOVER_PATTERNS && !ret; i++)
		ret = library_check(
			bench,
			ofi_coll_force_algorithm(*comm, (enum ofi_coll_kind) patterns[i], "flat"));
	return ret;
}

/*
 * The protocols take turns. Buffers are rewritten as an application's are: data that a receiver
 * still has in its cache would flatter a single copy.
 */
static int time_pattern(struct bench *bench, struct ofi_coll_comm **comms, int pattern,
			size_t bytes, struct mover_times *times)
{
	struct batch batch = { patterns[pattern], bytes / sizeof(float), .rewrite = true };
	struct timing timings[MOVER_COUNT][MAX_BATCHES];
	unsigned int batches = bench->options->batches;

	bench->library = comms[MOVER_AUTO];
	if (batch_calibrate(bench, &batch))
		return 1;
	for (unsigned int round = 0; round < batches; round++) {
		for (enum mover mover = 0; mover < MOVER_COUNT; mover++) {
			bench->library = comms[mover];
			if (batch_time_slowest(bench, &batch, &timings[mover][round]))
				return 1;
		}
	}
	for (enum mover mover = 0; mover < MOVER_COUNT; mover++)
		times->microseconds[mover][pattern] =
			timing_median(timings[mover], batches)->microseconds;
	return 0;
}

static void record(const struct mover_times *times, size_t bytes, struct rules_file *rules)
{
	enum mover winner = movers_pick(times);

	printf("%-14s %10zu %6d  %-26s %10.2f", MOVER_NAME, bytes, MOVER_COUNT, mover_names[winner],
	       mean_time(times, winner));
	if (winner != MOVER_AUTO) {
		printf("  (%s: %.2f)", mover_names[MOVER_AUTO], mean_time(times, MOVER_AUTO));
		rules_file_add(rules, MOVER_NAME, bytes, mover_names[winner]);
	}
	printf("\n");
	fflush(stdout);
}

static int race(struct bench *bench, struct ofi_coll_comm **comms, size_t first,
		struct rules_file *rules)
{
	for (size_t bytes = first; bytes && bytes <= LONGEST;
	     bytes = options_next_size(bench->options, bytes)) {
		struct mover_times times;

		for (int pattern = 0; pattern < MOVER_PATTERNS; pattern++)
			if (time_pattern(bench, comms, pattern, bytes, &times))
				return 1;
		if (!bench->launch->rank)
			record(&times, bytes, rules);
	}
	return 0;
}

int movers_tune(struct bench *bench, struct rules_file *rules)
{
	struct ofi_coll_comm *comms[MOVER_COUNT] = { 0 }, *usual = bench->library;
	size_t first = bench->options->min_bytes;
	const char *obstacle = NULL;
	int failed = find_obstacle(bench->launch, &obstacle);

	while (first && first < SHORTEST)
		first = options_next_size(bench->options, first);
	if (!first || first > LONGEST)
		obstacle = "no size is above 2 KiB and at most 1 MiB";
	if (obstacle && !bench->launch->rank)
		printf("The copy protocol is not tuned, since %s.\n", obstacle);
	if (failed || obstacle)
		return failed;
	for (enum mover mover = 0; mover < MOVER_COUNT && !failed; mover++)
		failed = open_with(bench, mover, &comms[mover]);
	failed = failed || race(bench, comms, first, rules);
	for (enum mover mover = 0; mover < MOVER_COUNT; mover++)
		ofi_coll_free(comms[mover]);
	bench->library = usual;
	return failed;
}
