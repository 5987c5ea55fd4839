/* SPDX-License-Identifier: BSD-2-Clause */
/* The patterns of the application race. Each is one step of a program that uses MPI. */
#ifndef APPS_PATTERNS_H
#define APPS_PATTERNS_H

#include <stdbool.h>
#include <stddef.h>

#include <mpi.h>

#define PATTERN_SIZES 4

/* One rank's state. MPI's default error handler ends the job on any failure. */
struct app {
	MPI_Comm comm;
	int rank, size;
	/* Counts the steps. It is the same on every rank, and decides the data and the counts. */
	unsigned long step;
	/* Set by a step that read a wrong result. */
	bool wrong;

	double *input, *result;
	/* They are from MPI_Alloc_mem. */
	bool alloc_mem;
	size_t capacity;
	/* For the v-collectives; each has an element for each rank. */
	int *send_counts, *send_offsets, *counts, *offsets;
	/* Made by the first step that needs them, which is one of the warm-up. */
	MPI_Comm ring;
	MPI_Datatype band;
	int band_rows;
};

struct pattern {
	const char *name;
	/* Writes the input, communicates, and reads the result. */
	void (*step)(struct app *app, int count);
	/* Doubles in one block, or the most of them if the count changes. Unused ones are 0. */
	int counts[PATTERN_SIZES];
};

/* Ends with a row that has no name. */
extern const struct pattern patterns[];

/* NULL if there is none of that name. */
const struct pattern *pattern_find(const char *name);

/* The next three return nonzero if they fail, and have then said why on stderr. */
int app_open(struct app *app, MPI_Comm comm);
/* Makes room for the steps of `pattern` with `count` doubles in a block. */
int app_reserve(struct app *app, const struct pattern *pattern, size_t count);
/* Fails if any step so far read a wrong result. The message names `pattern` and `count`. */
int app_check(const struct app *app, const struct pattern *pattern, size_t count);
void app_close(struct app *app);

#endif
