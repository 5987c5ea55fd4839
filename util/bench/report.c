/* SPDX-License-Identifier: BSD-2-Clause */
/* Decides which batches run and where their timings go: to a table, or to scripts/compare. */
#include <err.h>
#include <stdio.h>

#include "driver.h"

static void print_heading(const struct bench *bench, enum fi_coll_kind kind)
{
	if (bench->launch->rank || bench->options->csv)
		return;
	printf("\n%s%s\n%12s %14s %18s %12s\n", collective_names[kind],
	       bench->options->rewrite ? ", send buffer rewritten" : "", "bytes", "latency (us)",
	       "bandwidth (MB/s)", "flag (us)");
}

static void print_row(const struct bench *bench, const struct batch *batch,
		      const struct timing *timing)
{
	double probe = (timing->probe_before + timing->probe_after) / 2;
	size_t bytes = batch->count * options_element_size(bench->options);

	if (bench->launch->rank)
		return;
	if (bench->options->csv)
		printf("%s,%d,%zu,%.4f,%.2f,%.3f\n", collective_names[batch->kind],
		       bench->launch->size, bytes, timing->microseconds,
		       bytes / timing->microseconds, probe);
	else
		printf("%12zu %14.3f %18.1f %12.2f\n", bytes, timing->microseconds,
		       bytes / timing->microseconds, probe);
	fflush(stdout);
}

static int report_cell(struct bench *bench, enum fi_coll_kind kind, size_t bytes)
{
	const struct options *options = bench->options;
	struct batch batch = { .kind = kind,
			       .count = bytes / options_element_size(options),
			       .rewrite = options->rewrite };
	struct timing timings[MAX_BATCHES];

	if (batch_calibrate(bench, &batch))
		return 1;
	for (unsigned int i = 0; i < options->batches; i++)
		if (batch_time_slowest(bench, &batch, &timings[i]))
			return 1;
	print_row(bench, &batch, timing_median(timings, options->batches));
	return 0;
}

static int report_table(struct bench *bench)
{
	const struct options *options = bench->options;
	bool prints = !bench->launch->rank;

	if (prints && options->csv)
		printf("collective,ranks,bytes,latency_us,bandwidth_mb_s,flag_us\n");
	else if (prints)
		printf("%d rank%s on %s\n", bench->launch->size,
		       bench->launch->size == 1 ? "" : "s", bench->description);
	for (int kind = 0; kind < COLLECTIVE_COUNT; kind++) {
		size_t bytes = options_first_size(options, kind);

		if (!(options->collectives & 1U << kind))
			continue;
		print_heading(bench, kind);
		do {
			if (report_cell(bench, kind, bytes))
				return 1;
		} while ((bytes = options_next_size(options, bytes)));
	}
	if (prints && !options->csv)
		printf("\nEvery batch's result was checked, and was right.\n");
	if (!fflush(stdout) && !ferror(stdout))
		return 0;
	warnx("cannot write the table");
	return 1;
}

static int answer(void *context, const struct driver_request *request, struct timing *timing)
{
	struct bench *bench = context;
	int kind = collective_find(request->name);
	struct batch batch = { .kind = kind,
			       .count = request->bytes / options_element_size(bench->options),
			       .calls = request->calls,
			       .rewrite = bench->options->rewrite };

	if (kind >= 0 && ALL_COLLECTIVES & 1U << kind)
		return batch_time(bench, &batch, timing);
	warnx("the driver asks for '%s', which is not a collective", request->name);
	return 1;
}

int bench_report(struct bench *bench)
{
	const char *driver = bench->options->driver;

	if (driver)
		return driver_serve(driver, bench->launch->rank, bench->description, answer, bench);
	return report_table(bench);
}
