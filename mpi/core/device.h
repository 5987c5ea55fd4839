/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells buffers on a GPU, which only MPI can move, from those in host memory. */
#ifndef COLL_MPI_DEVICE_H
#define COLL_MPI_DEVICE_H

#include "core.h"

/* Whether this rank's MPI takes buffers on a GPU, and the node has a driver for one. */
bool coll_mpi_find_gpus(void);
/* Reads no buffer. It may wrongly say yes. */
bool coll_mpi_may_use_gpu(const struct coll_mpi_call *call);

#endif /* COLL_MPI_DEVICE_H */
