/* SPDX-License-Identifier: BSD-2-Clause */
/* What the parts of the preload library share. */
#ifndef COLL_PMPI_PRELOAD_H
#define COLL_PMPI_PRELOAD_H

#include "core/core.h"

/* The world's state, or NULL unless the provider runs. */
extern struct coll_mpi_comm *coll_pmpi_world;
/* A private copy of the world, on which no message is ever left to find. */
extern MPI_Comm coll_pmpi_quiet;

/* comms.c */
int coll_pmpi_comms_start(bool threaded);
void coll_pmpi_comms_stop(void);
/*
 * Returns MPI_SUCCESS and the communicator's state, an MPI error, or COLL_MPI_DECLINED. The first
 * call for a communicator is collective over it, and blocks only if allowed to.
 */
int coll_pmpi_comm_find(MPI_Comm handle, bool may_block, struct coll_mpi_comm **comm);
/* Hands the core the keys that have arrived. */
void coll_pmpi_comms_progress(void);

/* hook.c: has MPI's progress engine call coll_pmpi_comms_progress and coll_mpi_progress. */
void coll_pmpi_hook_start(void);
void coll_pmpi_hook_stop(void);
/* Without a hook, a nonblocking call would stand still while its rank waits in another call. */
bool coll_pmpi_hooked(void);
/* Runs that engine once. */
void coll_pmpi_drive_mpi(void);
/* Like MPI_Grequest_start, for a request that the hook will complete. */
int coll_pmpi_grequest_start(MPI_Grequest_query_function *query,
			     MPI_Grequest_free_function *release,
			     MPI_Grequest_cancel_function *cancel, void *state,
			     MPI_Request *handle);
/* Like MPI_Request_get_status, but allowed inside the hook. */
bool coll_pmpi_is_complete(MPI_Request request);

/* requests.c: as coll_mpi_post, with a generalized request. */
int coll_pmpi_post(struct coll_mpi_comm *comm, const struct coll_mpi_call *call,
		   MPI_Request *handle);
/* Whether the program holds any such request. */
bool coll_pmpi_has_requests(void);

#endif /* COLL_PMPI_PRELOAD_H */
