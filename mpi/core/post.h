/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes the provider's call for an op. */
#ifndef COLL_MPI_POST_H
#define COLL_MPI_POST_H

#include "endpoint.h"
#include "op.h"

/* With the lock held. The kind is the op's, passed apart so that it can be a constant. */
static inline ssize_t coll_mpi_op_post(struct coll_mpi_op *op, enum fi_coll_kind kind,
				       fi_addr_t group, fi_addr_t root)
{
	const struct fi_coll_ops *ops = coll_mpi_endpoint.ops;
	struct fid_ep *ep = coll_mpi_endpoint.ep;
	const struct coll_mpi_side *send = &op->send, *recv = &op->recv;
	char *in = send->data, *out = recv->data;
	enum fi_datatype type = op->datatype;
	size_t count = op->count;
	void *context = op->request;

	switch (kind) {
	case FI_COLL_BARRIER:
		return fi_barrier(ep, group, context);
	case FI_COLL_BROADCAST:
		return fi_broadcast(ep, in ?: out, count, NULL, group, root, type, 0, context);
	case FI_COLL_ALLTOALL:
		return fi_alltoall(ep, in, count, NULL, out, NULL, group, type, 0, context);
	case FI_COLL_ALLREDUCE:
		return fi_allreduce(ep, in, count, NULL, out, NULL, group, type, op->op, 0,
				    context);
	case FI_COLL_ALLGATHER:
		return fi_allgather(ep, in, count, NULL, out, NULL, group, type, 0, context);
	case FI_COLL_REDUCE_SCATTER:
		return fi_reduce_scatter(ep, in, count, NULL, out, NULL, group, type, op->op, 0,
					 context);
	case FI_COLL_REDUCE:
		return fi_reduce(ep, in, count, NULL, out, NULL, group, root, type, op->op, 0,
				 context);
	case FI_COLL_SCATTER:
		return fi_scatter(ep, in, count, NULL, out, NULL, group, root, type, 0, context);
	case FI_COLL_GATHER:
		return fi_gather(ep, in, count, NULL, out, NULL, group, root, type, 0, context);
	case FI_COLL_ALLGATHERV:
		return ops->allgatherv(ep, in, count, out, recv->counts, recv->offsets, group, type,
				       0, context);
	case FI_COLL_GATHERV:
		return ops->gatherv(ep, in, count, out, recv->counts, recv->offsets, group, root,
				    type, 0, context);
	case FI_COLL_SCATTERV:
		return ops->scatterv(ep, in, send->counts, send->offsets, out, count, group, root,
				     type, 0, context);
	case FI_COLL_ALLTOALLV:
		return ops->alltoallv(ep, in, send->counts, send->offsets, out, recv->counts,
				      recv->offsets, group, type, 0, context);
	case FI_COLL_REDUCE_SCATTERV:
		return ops->reduce_scatterv(ep, in, op->arrays, out, group, type, op->op, 0,
					    context);
	case FI_COLL_SCAN:
		return ops->scan(ep, in, count, out, group, type, op->op, 0, context);
	case FI_COLL_EXSCAN:
		return ops->exscan(ep, in, count, out, group, type, op->op, 0, context);
	}
	return -FI_EINVAL;
}

#endif /* COLL_MPI_POST_H */
