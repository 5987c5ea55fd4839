/* SPDX-License-Identifier: BSD-2-Clause */
/* The library's life inside MPI's. */
#ifndef COLL_MPI_START_H
#define COLL_MPI_START_H

#include "core.h"

/* Collective over the world, with one answer for all ranks. If false, a rank has said why. */
bool coll_mpi_start(const struct coll_mpi_shell *shell);
/* Also after a start that failed, and while MPI can still send. Later calls are declined. */
void coll_mpi_stop(void);
void coll_mpi_say_why_not(int rank, const char *reason);

#endif /* COLL_MPI_START_H */
