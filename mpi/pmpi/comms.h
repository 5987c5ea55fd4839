/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The communicators whose collectives are carried: the world, MPI_COMM_SELF, and all that this
 * library has seen being made of those. It gives them no attribute, since a callback of the
 * program's may be running when it would have to.
 */
#ifndef COLL_PMPI_COMMS_H
#define COLL_PMPI_COMMS_H

#include "core/core.h"

/* NULL unless the library runs. */
extern struct coll_mpi_comm *coll_pmpi_world;

int coll_pmpi_comms_start(void);
void coll_pmpi_comms_stop(void);
/* NULL if its calls are MPI's. */
struct coll_mpi_comm *coll_pmpi_comm_search(MPI_Comm handle);

static inline struct coll_mpi_comm *coll_pmpi_comm_find(MPI_Comm handle)
{
	return handle == MPI_COMM_WORLD ? coll_pmpi_world : coll_pmpi_comm_search(handle);
}

#endif /* COLL_PMPI_COMMS_H */
