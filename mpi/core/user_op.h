/* SPDX-License-Identifier: BSD-2-Clause */
/* Reductions that the library has no kernel for. */
#ifndef COLL_MPI_USER_OP_H
#define COLL_MPI_USER_OP_H

#include "op.h"

/* Returns NULL, or why it cannot. */
const char *coll_mpi_user_op_init(struct coll_mpi_user_op *user, MPI_Op handle,
				  const struct coll_mpi_type *type);
/* Sets the op's operation, which the caller frees once the library has the call. */
int coll_mpi_user_op_create(struct coll_mpi_op *op);

#endif /* COLL_MPI_USER_OP_H */
