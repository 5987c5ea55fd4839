/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * MPI's requests for nonblocking and persistent calls. MPI would give a request's error to another
 * communicator's handler, or only once its whole list is complete. So it is not told of one that
 * has failed, and waits.c reports it instead.
 */
#ifndef COLL_PMPI_REQUESTS_H
#define COLL_PMPI_REQUESTS_H

#include "core/core.h"

/* As coll_mpi_post and coll_mpi_persistent_create. */
int coll_pmpi_post(struct coll_mpi_comm *comm, MPI_Comm owner, const struct coll_mpi_call *call,
		   MPI_Request *handle);
int coll_pmpi_prepare(struct coll_mpi_comm *comm, MPI_Comm owner, const struct coll_mpi_call *call,
		      MPI_Request *handle);

/*
 * Those that MPI does not know to have ended; and those of them that have failed. They order
 * nothing: a thread that waits on a request has been handed it.
 */
extern _Atomic int64_t coll_pmpi_unfinished, coll_pmpi_failures;

/* A flag that is set when the request has ended, well or badly; or NULL if it is not ours. */
const int *coll_pmpi_request_flag(MPI_Request handle);
/* The index of one that has failed, or MPI_UNDEFINED. */
int coll_pmpi_find_failure(int count, const MPI_Request *handles);
/* Completes such a one as MPI_Wait would, and gives its error to its communicator's handler. */
int coll_pmpi_report_failure(MPI_Request *handle, MPI_Status *status);

#endif /* COLL_PMPI_REQUESTS_H */
