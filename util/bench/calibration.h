/* SPDX-License-Identifier: BSD-2-Clause */
/* The tuner's measurement of the cost model's parameters. */
#ifndef BENCH_CALIBRATION_H
#define BENCH_CALIBRATION_H

#include "bench.h"
#include "rules_file.h"

/* Every rank calls it, and rank 0 gets the parameters. */
int calibrate_model(struct bench *bench, struct rules_file *rules);

#endif
