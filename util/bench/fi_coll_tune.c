/* SPDX-License-Identifier: BSD-2-Clause */
/* Races each collective's algorithms, and writes the winners as rules. See fi_coll_tune(1). */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "calibration.h"
#include "library.h"
#include "movers.h"

#define MAX_CANDIDATES 16
/* The present choice stands unless another takes less than this share of its time. */
#define CLEAR_WIN 0.95
/* A candidate whose first batch takes this many times the best one's gets no more. */
#define HOPELESS 4

struct candidate {
	const char *name;
	uint64_t calls_seen;
	bool running;
	unsigned int batches;
	struct timing timings[MAX_BATCHES];
	double median;
};

/* One collective at one size. Every rank sees the same times, and so takes the same decisions. */
struct contest {
	struct bench *bench;
	struct batch batch;
	size_t count;
	struct candidate candidates[MAX_CANDIDATES];
	/* What the library picks when nothing is forced. */
	struct candidate *present;
};

/* Whether the candidate has run since this was last asked. */
static bool has_run(struct contest *contest, struct candidate *candidate)
{
	uint64_t before = candidate->calls_seen;

	return !ofi_coll_algorithm(
		       contest->bench->library, (enum ofi_coll_kind) contest->batch.kind,
		       candidate - contest->candidates, &candidate->name, &candidate->calls_seen) &&
	       candidate->calls_seen != before;
}

static int force(struct contest *contest, const char *name)
{
	return library_check(contest->bench,
			     ofi_coll_force_algorithm(contest->bench->library,
						      (enum ofi_coll_kind) contest->batch.kind,
						      name));
}

/* Lists the candidates, sizes the batch, and learns the present choice. */
static int prepare(struct contest *contest)
{
	struct candidate *candidates = contest->candidates;

	for (size_t i = 0; i < MAX_CANDIDATES; i++) {
		has_run(contest, &candidates[i]);
		contest->count += candidates[i].name != NULL;
	}
	if (batch_calibrate(contest->bench, &contest->batch))
		return 1;
	for (size_t i = 0; i < contest->count; i++) {
		candidates[i].running = true;
		if (has_run(contest, &candidates[i]))
			contest->present = &candidates[i];
	}
	if (!contest->present)
		warnx("the library does not say which algorithm it ran");
	return !contest->present;
}

static int take_turn(struct contest *contest, struct candidate *candidate)
{
	has_run(contest, candidate);
	if (force(contest, candidate->name) ||
	    batch_time_slowest(contest->bench, &contest->batch,
			       &candidate->timings[candidate->batches]))
		return 1;
	/* Where the forced algorithm does not apply, another runs in its place. */
	candidate->running = has_run(contest, candidate);
	if (candidate->running)
		candidate->median =
			timing_median(candidate->timings, ++candidate->batches)->microseconds;
	return 0;
}

static struct candidate *leader(struct contest *contest)
{
	struct candidate *best = contest->present;

	for (struct candidate *each = contest->candidates;
	     each < contest->candidates + contest->count; each++)
		if (each->batches && each->median < best->median)
			best = each;
	return best->median < CLEAR_WIN * contest->present->median ? best : contest->present;
}

/* Candidates take turns, so that a slow spell of the machine hits them all. */
static int race(struct contest *contest)
{
	struct candidate *first = contest->candidates, *end = first + contest->count;

	for (unsigned int round = 0; round < contest->bench->options->batches; round++) {
		for (struct candidate *each = first; each < end; each++)
			if (each->running && take_turn(contest, each))
				return 1;
		for (struct candidate *each = first; each < end; each++)
			if (each != contest->present &&
			    each->median > HOPELESS * leader(contest)->median)
				each->running = false;
	}
	return force(contest, NULL);
}

static void show(struct contest *contest)
{
	const struct candidate *winner = leader(contest), *present = contest->present;
	int tried = 0;

	for (size_t i = 0; i < contest->count; i++)
		tried += contest->candidates[i].batches != 0;
	printf("%-14s %10zu %6d  %-26s %10.2f", collective_names[contest->batch.kind],
	       contest->batch.count * sizeof(float), tried, winner->name, winner->median);
	if (winner != present)
		printf("  (%s: %.2f)", present->name, present->median);
	printf("\n");
	fflush(stdout);
}

static int tune_cell(struct bench *bench, struct rules_file *rules, enum fi_coll_kind kind,
		     size_t bytes)
{
	struct contest *contest = calloc(1, sizeof(*contest));
	int failed;

	if (!contest)
		errx(1, "out of memory");
	contest->bench = bench;
	contest->batch = (struct batch){ .kind = kind,
					 .count = bytes / sizeof(float),
					 .rewrite = bench->options->rewrite };
	failed = prepare(contest) || race(contest);
	if (!failed && !bench->launch->rank) {
		show(contest);
		rules_file_add(rules, collective_names[kind], bytes, leader(contest)->name);
	}
	free(contest);
	return failed;
}

static int tune(struct bench *bench)
{
	const struct options *options = bench->options;
	struct rules_file rules = { .ranks = bench->launch->size };
	bool leads = !bench->launch->rank;

	if (bench->launch->size < 2) {
		warnx("tuning needs at least 2 ranks");
		return 1;
	}
	if (leads && rules_file_check(options->output))
		return 1;
	if (leads)
		printf("%d ranks on %s\n\n%-14s %10s %6s  %-26s %10s\n", rules.ranks,
		       bench->description, "collective", "bytes", "tried", "winner", "us");
	for (int kind = 0; kind < COLLECTIVE_COUNT; kind++) {
		size_t bytes = options_first_size(options, kind);

		if (!(options->collectives & 1U << kind))
			continue;
		do {
			if (tune_cell(bench, &rules, kind, bytes))
				return 1;
		} while ((bytes = options_next_size(options, bytes)));
	}
	if (options->collectives & MODEL_BIT && calibrate_model(bench, &rules))
		return 1;
	if (options->collectives & MOVER_BIT && movers_tune(bench, &rules))
		return 1;
	if (leads && rules_file_write(&rules, options->output, bench->description))
		return 1;
	if (leads)
		printf("\nTo use the rules, set FI_OFI_COLL_RULES=%s\n", options->output);
	return 0;
}

int main(int argc, char **argv)
{
	struct options options;

	options_parse(&options, TOOL_TUNE,
		      "Times ofi_coll's algorithms, and writes the fastest as rules for "
		      "FI_OFI_COLL_RULES.",
		      argc, argv);
	return library_run(&options, tune);
}
