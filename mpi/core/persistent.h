/* SPDX-License-Identifier: BSD-2-Clause */
/* A persistent collective: a call that is kept, and a lane on which it is made again and again. */
#ifndef COLL_MPI_PERSISTENT_H
#define COLL_MPI_PERSISTENT_H

#include "core.h"

struct coll_mpi_persistent;

/* Returns an MPI error code or COLL_MPI_DECLINED. */
int coll_mpi_persistent_create(struct coll_mpi_comm *comm, const struct coll_mpi_call *call,
			       struct coll_mpi_persistent **persistent);
/* The request always completes. */
void coll_mpi_persistent_start(struct coll_mpi_persistent *persistent,
			       struct coll_mpi_request *request);
void coll_mpi_persistent_free(struct coll_mpi_persistent *persistent);

#endif /* COLL_MPI_PERSISTENT_H */
