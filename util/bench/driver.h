/* SPDX-License-Identifier: BSD-2-Clause */
/* A rank's connection to scripts/compare, which hands out the batches of a race. */
#ifndef BENCH_DRIVER_H
#define BENCH_DRIVER_H

#include "bench.h"

struct driver_request {
	/* A collective or a pattern. */
	const char *name;
	size_t bytes;
	unsigned long calls;
};

/* Runs one batch, and gives this rank's timing. If it fails, it says why and returns nonzero. */
typedef int (*driver_answer_fn)(void *context, const struct driver_request *request,
				struct timing *timing);

/*
 * Answers requests until the driver hangs up. Every rank has a connection, so that all of them
 * sleep while it is another runner's turn.
 */
int driver_serve(const char *path, int rank, const char *description, driver_answer_fn answer,
		 void *context);

#endif
