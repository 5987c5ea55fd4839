/* SPDX-License-Identifier: BSD-2-Clause */
/* What the benchmarks that run on MPI have in common. */
#ifndef BENCH_MPI_JOB_H
#define BENCH_MPI_JOB_H

#include <stdio.h>
#include <string.h>

#include <mpi.h>

#include "launch.h"

static inline int mpi_job_allgather(struct launch *launch, const void *mine, size_t length,
				    void *all)
{
	const MPI_Comm *comm = launch->state;

	return MPI_Allgather(mine, length, MPI_BYTE, all, length, MPI_BYTE, *comm);
}

/* The ranks of a communicator as a job. `comm` must outlive it. */
static inline struct launch mpi_job(MPI_Comm *comm)
{
	struct launch launch = { .allgather = mpi_job_allgather, .state = comm };

	MPI_Comm_rank(*comm, &launch.rank);
	MPI_Comm_size(*comm, &launch.size);
	return launch;
}

/* Gives the library's name and version. */
static inline void mpi_job_describe(char *description, size_t size)
{
	char version[MPI_MAX_LIBRARY_VERSION_STRING];
	int length;

	MPI_Get_library_version(version, &length);
	snprintf(description, size, "%.*s", (int) strcspn(version, ",\n"), version);
}

#endif
