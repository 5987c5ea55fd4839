/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Times batches of collectives and checks their results, whichever library runs them. Everything
 * belongs to one rank. A function that fails has said why on stderr, and returns nonzero.
 */
#ifndef BENCH_H
#define BENCH_H

#include <stdbool.h>
#include <stdint.h>

#include <rdma/fi_ext_coll.h>

#include "launch.h"
#include "options.h"

/* Calls of one collective, back to back, with the root rotating from rank 0. */
struct batch {
	enum fi_coll_kind kind;
	/* Elements in one member's block; or the most, where blocks vary. */
	size_t count;
	unsigned long calls;
	bool rewrite;
};

struct timing {
	/* The mean for one call. */
	double microseconds;
	/* What probe_time gave on each side of the batch. */
	double probe_before, probe_after;
};

struct bench {
	struct launch *launch;
	const struct options *options;
	/* The library under test: its own state, and its copy of the timing loop. */
	void *library;
	int (*run)(struct bench *bench, const struct batch *batch);
	char description[256];

	void *send, *result;
	/* Room for the counts and offsets of a v-collective. */
	size_t *arrays;
	size_t capacity;
	/* Names the contents of the send buffer. It is the same on every rank. */
	uint32_t epoch;
	struct probe *probe;
};

/* batch.c. The caller fills in the fields up to `description` first. */
int bench_open(struct bench *bench);
void bench_close(struct bench *bench);
/* Warms up, times and checks a batch. Every rank calls it, and gets its own timing. */
int batch_time(struct bench *bench, const struct batch *batch, struct timing *timing);
/* Likewise, but every rank gets the slowest rank's time. */
int batch_time_slowest(struct bench *bench, const struct batch *batch, struct timing *timing);
/* Sets the number of calls, so that the batch lasts as long as the options ask. */
int batch_calibrate(struct bench *bench, struct batch *batch);
/* Sorts the timings. */
const struct timing *timing_median(struct timing *timings, size_t count);

/* data.c */
size_t data_send_count(const struct bench *bench, const struct batch *batch);
size_t data_result_count(const struct bench *bench, const struct batch *batch);
/* What one rank has for another. Blocks lie `count` apart, but in reduce_scatterv with no gaps. */
size_t data_block_count(const struct bench *bench, enum fi_coll_kind kind, size_t count, int from,
			int to);
void data_fill(const struct bench *bench, void *buffer, size_t count, int rank, uint32_t epoch);
/* Spoils a few elements of the result: enough to expose calls that do nothing. */
void data_spoil(struct bench *bench, const struct batch *batch);
/* Checks what the batch that has just run left in the result. */
int data_check(const struct bench *bench, const struct batch *batch);

/* probe.c. Ranks other than 0 and 1 get NULL, as do those two if they are on different hosts. */
int probe_open(struct launch *launch, struct probe **probe);
/* Microseconds for the two ranks to exchange a flag; 0 if that cannot be measured. */
double probe_time(struct probe *probe);
void probe_close(struct probe *probe);

/* report.c: prints the table that the options ask for, or serves scripts/compare. */
int bench_report(struct bench *bench);

#endif
