/* SPDX-License-Identifier: BSD-2-Clause */
/* The ways in which launch_run can start a job. */
#ifndef LAUNCH_BACKEND_H
#define LAUNCH_BACKEND_H

#include "launch.h"

#define LAUNCH_IDLE_NS 1000000

int launch_fork_run(const struct launch_options *options, launch_rank_fn rank_main, void *context);
int launch_pmi_run(launch_rank_fn rank_main, void *context);
int launch_pmix_run(launch_rank_fn rank_main, void *context);

#endif
