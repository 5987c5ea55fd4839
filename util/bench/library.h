/* SPDX-License-Identifier: BSD-2-Clause */
/* The benchmark on libofi_coll. A bench's `library` is its communicator. */
#ifndef BENCH_LIBRARY_H
#define BENCH_LIBRARY_H

#include <ofi_coll.h>

#include "bench.h"

/* Starts the job, and calls `work` on each rank once all have joined. Returns the exit status. */
int library_run(const struct options *options, int (*work)(struct bench *bench));
/* Starts the library once more, with the settings of the moment. */
int library_open(const struct bench *bench, struct ofi_coll_comm **comm);
/* Says the library's error, if there is one. */
int library_check(const struct bench *bench, int ret);

#endif
