/* SPDX-License-Identifier: BSD-2-Clause */
/* All that surrounds the timing loop: buffers, warm-up, the clock, and agreeing on a time. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench.h"
#include "clock.h"

/* One warm-up call for this many timed ones. */
#define WARM_UP_SHARE 4

int bench_open(struct bench *bench)
{
	return probe_open(bench->launch, &bench->probe);
}

void bench_close(struct bench *bench)
{
	probe_close(bench->probe);
	free(bench->send);
	free(bench->result);
}

static int reserve(struct bench *bench, size_t count)
{
	size_t page = sysconf(_SC_PAGESIZE),
	       bytes = roundup(MAX(count, 1) * options_element_size(bench->options), page);

	if (bytes <= bench->capacity)
		return 0;
	free(bench->send);
	free(bench->result);
	bench->send = aligned_alloc(page, bytes);
	bench->result = aligned_alloc(page, bytes);
	if (!bench->send || !bench->result) {
		warnx("rank %d: no memory for two buffers of %zu bytes", bench->launch->rank,
		      bytes);
		return 1;
	}
	bench->capacity = bytes;
	/* Take the page faults now: a short warm-up may not reach every page. */
	memset(bench->result, 0, bytes);
	return 0;
}

static int line_up(struct bench *bench)
{
	return bench->run(bench, &(struct batch){ .kind = FI_COLL_BARRIER, .calls = 1 });
}

int batch_time(struct bench *bench, const struct batch *batch, struct timing *timing)
{
	size_t send_count = data_send_count(bench, batch);
	struct batch warm_up = *batch;
	double start;

	/* Every rank that will be a root has been one. */
	warm_up.calls =
		MIN(batch->calls, MAX(batch->calls / WARM_UP_SHARE, (size_t) bench->launch->size));
	if (reserve(bench, MAX(send_count, data_result_count(bench, batch))))
		return 1;
	data_fill(bench, bench->send, send_count, bench->launch->rank, ++bench->epoch);
	if (bench->run(bench, &warm_up) || line_up(bench))
		return 1;
	data_spoil(bench, batch);
	timing->probe_before = probe_time(bench->probe);
	if (line_up(bench))
		return 1;

	start = clock_seconds();
	if (bench->run(bench, batch))
		return 1;
	timing->microseconds = (clock_seconds() - start) * 1e6 / batch->calls;

	/* A rank that is done must not take a core from one that is not. */
	if (line_up(bench))
		return 1;
	timing->probe_after = probe_time(bench->probe);
	return data_check(bench, batch);
}

int batch_time_slowest(struct bench *bench, const struct batch *batch, struct timing *timing)
{
	struct launch *launch = bench->launch;
	double *times = calloc(launch->size, sizeof(*times));
	int failed = !times;

	if (failed)
		warnx("out of memory");
	failed = failed || batch_time(bench, batch, timing) ||
		 launch_allgather(launch, &timing->microseconds, sizeof(*times), times);
	for (int rank = 0; !failed && rank < launch->size; rank++)
		timing->microseconds = MAX(timing->microseconds, times[rank]);
	free(times);
	return failed;
}

int batch_calibrate(struct bench *bench, struct batch *batch)
{
	double wanted = bench->options->batch_ms * 1e3;
	struct timing timing;

	/* The time of a few calls says little, so approach the length in steps. */
	for (batch->calls = 2;; batch->calls *= 8) {
		if (batch_time_slowest(bench, batch, &timing))
			return 1;
		if (timing.microseconds * batch->calls * 8 >= wanted)
			break;
	}
	batch->calls = MAX(batch->calls, wanted / timing.microseconds);
	return 0;
}

static int compare_timings(const void *left, const void *right)
{
	const struct timing *a = left, *b = right;

	return (a->microseconds > b->microseconds) - (a->microseconds < b->microseconds);
}

const struct timing *timing_median(struct timing *timings, size_t count)
{
	qsort(timings, count, sizeof(*timings), compare_timings);
	return &timings[count / 2];
}
