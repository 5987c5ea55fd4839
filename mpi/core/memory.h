/* SPDX-License-Identifier: BSD-2-Clause */
/* What both shells put behind MPI_Alloc_mem. */
#ifndef COLL_MPI_MEMORY_H
#define COLL_MPI_MEMORY_H

#include "core.h"

/* The library would not share a shorter buffer. */
#define COLL_MPI_LEAST_SHARED (16 << 10)

/* NULL leaves it to MPI. ofi_coll_mem_free frees it, and refuses any other. */
static inline void *coll_mpi_alloc(size_t size)
{
	void *buf = NULL;

	if (size >= COLL_MPI_LEAST_SHARED && coll_mpi_job.world)
		ofi_coll_mem_alloc(size, &buf);
	return buf;
}

#endif
