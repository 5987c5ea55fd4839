/* SPDX-License-Identifier: BSD-2-Clause */
/* The library's call for an op. */
#ifndef COLL_MPI_POST_H
#define COLL_MPI_POST_H

#include "op.h"

static inline struct ofi_coll_buffer coll_mpi_buffer_of(const struct coll_mpi_side *side)
{
	return (struct ofi_coll_buffer){ side->data, side->packer.context ? &side->packer : NULL,
					 side->counts, side->offsets };
}

static inline struct ofi_coll_call coll_mpi_call_of(const struct coll_mpi_op *op)
{
	struct ofi_coll_call call = { op->kind,
				      op->datatype,
				      op->op,
				      op->root,
				      op->count,
				      coll_mpi_buffer_of(&op->send),
				      coll_mpi_buffer_of(&op->recv),
				      NULL };

	if (op->kind == OFI_COLL_BROADCAST && op->send.blocks)
		call.result = call.input;
	if (op->kind == OFI_COLL_REDUCE_SCATTERV)
		call.input.counts = op->arrays;
	return call;
}

#endif /* COLL_MPI_POST_H */
