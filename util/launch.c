/* SPDX-License-Identifier: BSD-2-Clause */
/* The part of the launcher that all back ends share. */
#include "config.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "launch_backend.h"

bool launch_is_managed(void)
{
	return getenv("PMIX_RANK") || getenv("PMI_FD");
}

int launch_run(const struct launch_options *options, launch_rank_fn rank_main, void *context)
{
	/* Ranks tend to fail together, and their messages must not mix. */
	setlinebuf(stderr);
	if (options->ranks)
		return launch_fork_run(options, rank_main, context);
	if (!getenv("PMIX_RANK"))
		return launch_pmi_run(rank_main, context);
#ifdef HAVE_PMIX
	return launch_pmix_run(rank_main, context);
#else
	warnx("this build has no PMIx, so it cannot run under mpirun or srun");
	return 1;
#endif
}
