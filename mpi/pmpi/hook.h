/* SPDX-License-Identifier: BSD-2-Clause */
/* Gets called from MPI's progress engine, for which the standard has no way. */
#ifndef COLL_PMPI_HOOK_H
#define COLL_PMPI_HOOK_H

#include "core/core.h"

/* A private copy of the world, whose errors return. A rank sends itself nothing with tag 0. */
extern MPI_Comm coll_pmpi_private;

void coll_pmpi_hook_start(void);
void coll_pmpi_hook_stop(void);
/* Without a hook, a nonblocking call would stand still while its rank waits in another call. */
bool coll_pmpi_hooked(void);
/* For MPI_Test and its kin: polls in place of a hook that MPI_Finalize has ended. */
void coll_pmpi_stand_in_for_hook(void);
/* Runs that engine once. */
void coll_pmpi_drive_mpi(void);
/* Like MPI_Grequest_start, for a request that the hook will complete. */
int coll_pmpi_grequest_start(MPI_Grequest_query_function *query,
			     MPI_Grequest_free_function *release,
			     MPI_Grequest_cancel_function *cancel, void *state,
			     MPI_Request *handle);
/* On the private communicator, and allowed inside the hook. */
extern const struct coll_mpi_messages coll_pmpi_messages;

#endif /* COLL_PMPI_HOOK_H */
