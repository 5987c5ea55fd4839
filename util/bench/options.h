/* SPDX-License-Identifier: BSD-2-Clause */
/* The command line that the benchmarks and the tuner share. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include <rdma/fi_ext_coll.h>

#include "datatypes.h"
#include "launch.h"

#define COLLECTIVE_COUNT (FI_COLL_REDUCE_SCATTERV + 1)
/* libfabric's nine; and those whose blocks vary, which only fi_coll_bench times. */
#define ALL_COLLECTIVES ((1U << FI_COLL_ALLGATHERV) - 1)
#define V_COLLECTIVES ((1U << COLLECTIVE_COUNT) - 1 - ALL_COLLECTIVES)
/* Where a collective may be named, the tuner also takes the copy protocol and the cost model. */
#define MOVER_NAME "mover"
#define MOVER_BIT (1U << COLLECTIVE_COUNT)
#define MODEL_NAME "model"
#define MODEL_BIT (MOVER_BIT << 1)
#define MAX_BATCHES 999
/* The exit status for a bad command line. */
#define USAGE_STATUS 2

enum tool {
	TOOL_BENCH = 1 << 0,
	TOOL_MPI_BENCH = 1 << 1,
	TOOL_TUNE = 1 << 2,
	TOOL_APP_BENCH = 1 << 3,
};

struct options {
	struct launch_options launch;
	const char *provider, *algorithm, *output, *driver, *datatype_name;
	/* fi_coll_bench sets it from the name. NULL is float. */
	const struct datatype *datatype;
	/* A bit for each enum fi_coll_kind, MOVER_BIT and MODEL_BIT. */
	unsigned int collectives;
	size_t min_bytes, max_bytes;
	unsigned int batches, batch_ms;
	bool rewrite, csv;

	/* The application race's. `patterns` has commas between its names; NULL means all. */
	char *patterns;
	double stretch;
	bool alloc_mem;
	/* How many ranks work; 0 means all. */
	unsigned int active;
	bool list;
};

extern const char *const collective_names[COLLECTIVE_COUNT];

/* -1 for an unknown name. */
int collective_find(const char *name);

/* Exits after --help, and with status 2 if the command line is bad. */
void options_parse(struct options *options, enum tool tool, const char *purpose, int argc,
		   char **argv);

static inline size_t options_element_size(const struct options *options)
{
	return options->datatype ? options->datatype->size : sizeof(float);
}

/* The sizes to time are those from the first, doubling, for as long as the next is not 0. */
size_t options_first_size(const struct options *options, enum fi_coll_kind kind);
size_t options_next_size(const struct options *options, size_t bytes);

#endif
