/* SPDX-License-Identifier: BSD-2-Clause */
/* Rank 0 plays ping-pong with a rank of its node, and with one of another, while the rest sleep. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "calibration.h"
#include "clock.h"
#include "library.h"
#include "situation.h"

#define LONG_BYTES ((size_t) 1 << 20)
/* More than a rank's share of any cache. */
#define COPY_BYTES ((size_t) 32 << 20)
#define COPIES 4

static void record(struct rules_file *rules, const char *name, double value)
{
	printf("%-14s %10s %6s  %-26s %10.3g\n", MODEL_NAME, "", "", name, value);
	rules->parameters[rules->parameter_count++] = (struct parameter){ name, value };
}

/* The root of a broadcast rotates, so in a pair each call is one message. */
static int time_message(struct bench *pair, size_t bytes, unsigned long calls, double *median)
{
	struct batch batch = { FI_COLL_BROADCAST, bytes / sizeof(float), calls, false };
	struct timing timings[MAX_BATCHES];

	for (unsigned int i = 0; i < pair->options->batches; i++)
		if (batch_time(pair, &batch, &timings[i]))
			return 1;
	*median = timing_median(timings, pair->options->batches)->microseconds;
	return 0;
}

/* A pair cannot tell latency from overhead, so the latency gets half of a message's time. */
static int measure_pair(const struct bench *bench, int partner, bool on_node,
			struct rules_file *rules)
{
	struct launch launch = { .rank = bench->launch->rank != 0, .size = 2 };
	struct bench pair = { .launch = &launch, .options = bench->options, .run = bench->run };
	struct ofi_coll_comm *both;
	double empty, full;
	int failed;

	if (library_check(bench,
			  ofi_coll_subset(bench->library, (int[]){ 0, partner }, 2, 0, &both)))
		return 1;
	pair.library = both;
	failed = time_message(&pair, sizeof(float), 2000, &empty) ||
		 time_message(&pair, LONG_BYTES, 40, &full);
	if (!failed && !launch.rank) {
		record(rules, on_node ? "node-latency" : "latency", empty / 2);
		record(rules, on_node ? "node-overhead" : "overhead", empty / 4);
		record(rules, on_node ? "node-bandwidth" : "bandwidth",
		       LONG_BYTES / 1e3 / MAX(full - empty, empty));
	}
	ofi_coll_free(both);
	bench_close(&pair);
	return failed;
}

/* In GB/s. */
static double copy_rate(struct launch *launch)
{
	char *volatile memory = malloc(2 * COPY_BYTES);
	double start, rate;

	if (!memory)
		errx(1, "out of memory");
	memset(memory, 1, 2 * COPY_BYTES);
	launch_barrier(launch);
	start = clock_seconds();
	for (int i = 0; i < COPIES; i++)
		memcpy(memory + COPY_BYTES, memory, COPY_BYTES);
	rate = COPIES * COPY_BYTES / 1e9 / (clock_seconds() - start);
	free(memory);
	return rate;
}

/* A few ranks cannot use all that a node's memory has to give. */
static int measure_memory(struct launch *launch, const struct situation *all,
			  struct rules_file *rules)
{
	double own = copy_rate(launch), *rates = calloc(launch->size, sizeof(*rates)), sum = 0;
	int failed = !rates || launch_allgather(launch, &own, sizeof(own), rates), members = 0;

	for (int rank = 0; !failed && rank < launch->size; rank++) {
		members += situations_share_memory(all, &all[rank]);
		sum += situations_share_memory(all, &all[rank]) ? rates[rank] : 0;
	}
	if (!launch->rank && members > 1 && 2 * members >= sysconf(_SC_NPROCESSORS_ONLN))
		record(rules, "memory-bandwidth", sum);
	free(rates);
	return failed;
}

int calibrate_model(struct bench *bench, struct rules_file *rules)
{
	struct launch *launch = bench->launch;
	struct situation *all = situations_gather(launch);
	int failed = !all;

	for (int on_node = 0; !failed && on_node < 2; on_node++) {
		int partner = launch->size - 1;

		while (partner && situations_share_memory(all, &all[partner]) != on_node)
			partner--;
		if (partner && (!launch->rank || launch->rank == partner))
			failed = measure_pair(bench, partner, on_node, rules);
		failed = failed || launch_barrier(launch);
	}
	failed = failed || measure_memory(launch, all, rules);
	free(all);
	return failed;
}
