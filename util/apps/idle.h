/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Lets a few ranks work while the others sleep. That shows, on a small machine, what the number of
 * ranks on a node costs each call. Every rank of MPI_COMM_WORLD calls both functions.
 */
#ifndef APPS_IDLE_H
#define APPS_IDLE_H

#include <mpi.h>

/* The first `active` ranks get a communicator of their own, and the others MPI_COMM_NULL. */
int idle_split(int active, MPI_Comm *comm);
/* Sleeps until every rank has called it. */
void idle_until_all_finish(void);

#endif
