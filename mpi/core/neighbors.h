/* SPDX-License-Identifier: BSD-2-Clause */
/* Collectives on a communicator's topology, each of which is one exchange of the library's. */
#ifndef COLL_MPI_NEIGHBORS_H
#define COLL_MPI_NEIGHBORS_H

#include "comm.h"
#include "op.h"

struct coll_mpi_topology {
	struct ofi_coll_neighbors neighbors;
	bool is_cartesian;
	int ranks[];
};

/* Returns an MPI error code, or COLL_MPI_DECLINED if it has none. It may widen the communicator. */
int coll_mpi_topology_read(struct coll_mpi_comm *comm, MPI_Comm handle);
/* As coll_mpi_op_prepare. */
bool coll_mpi_neighbors_prepare(struct coll_mpi_op *op, const struct coll_mpi_call *call,
				const struct coll_mpi_comm *comm);

#endif /* COLL_MPI_NEIGHBORS_H */
