/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Starts calls. Inline, for entry points that are flattened so that each keeps only its own case.
 *
 * Nearly every call is plain: its datatypes and operation are predefined, it needs no copy, and the
 * provider takes it at once. Nothing of its op is needed afterwards, so the compiler keeps that in
 * registers. Any other call is translated again in run.c, into an op that lasts until it ends.
 */
#ifndef COLL_MPI_RUN_H
#define COLL_MPI_RUN_H

#include "comm.h"
#include "post.h"
#include "prepare.h"

/* Relaxed: they order nothing. They change only under the lock. */
extern _Atomic uint64_t coll_mpi_carried, coll_mpi_pending;

/* As coll_mpi_run and coll_mpi_post, for any call. */
int coll_mpi_run_any(struct coll_mpi_comm *comm, const struct coll_mpi_call *call);
int coll_mpi_post_any(struct coll_mpi_comm *comm, const struct coll_mpi_call *call,
		      struct coll_mpi_request *request);
/* Drops the lock, and waits for a blocking call. Returns an MPI error code. */
int coll_mpi_unlock_and_wait(const struct coll_mpi_request *request);

/* Not an atomic step, which would stall a small collective on its own stores. */
static inline uint64_t coll_mpi_add(_Atomic uint64_t *counter, int change)
{
	uint64_t value = atomic_load_explicit(counter, memory_order_relaxed) + change;

	atomic_store_explicit(counter, value, memory_order_relaxed);
	return value;
}

static inline size_t coll_mpi_array_bytes(const struct coll_mpi_comm *comm)
{
	return COLL_MPI_OP_ARRAYS * sizeof(size_t) * comm->size;
}

/* False when memory runs out. */
static inline bool coll_mpi_lend_arrays(struct coll_mpi_lane *lane, struct coll_mpi_op *op,
					enum fi_coll_kind kind)
{
	if (coll_mpi_kind_varies(kind) && !lane->arrays)
		lane->arrays = malloc(coll_mpi_array_bytes(lane->comm));
	op->arrays = lane->arrays;
	return op->arrays || !coll_mpi_kind_varies(kind);
}

static inline void coll_mpi_request_init(struct coll_mpi_request *request,
					 struct coll_mpi_lane *lane)
{
	request->lane = lane;
	atomic_init(&request->done, false);
}

/* With the lock held, once a nonblocking call is sure to end. The request then owns the op. */
static inline void coll_mpi_request_hold(struct coll_mpi_request *request,
					 struct coll_mpi_comm *comm, struct coll_mpi_op *op)
{
	request->op = op;
	comm->references++;
	coll_mpi_add(&coll_mpi_pending, 1);
}

/* With the lock held. False if the call is not plain, and then nothing has been done. */
static inline bool coll_mpi_try_plain(const struct coll_mpi_comm *comm, struct coll_mpi_lane *lane,
				      const struct coll_mpi_call *call,
				      struct coll_mpi_request *request)
{
	struct coll_mpi_op op;

	op.request = request;
	coll_mpi_request_init(request, lane);
	if (lane->state != COLL_MPI_READY || lane->queue ||
	    !coll_mpi_lend_arrays(lane, &op, call->kind))
		return false;
	if (!coll_mpi_op_prepare(&op, true, call, comm->rank, comm->size) || op.empty ||
	    op.refusal || op.unpack)
		return false;
	if (coll_mpi_op_post(&op, call->kind, lane->address, comm->members[op.root]))
		return false;
	coll_mpi_add(&coll_mpi_carried, 1);
	return true;
}

/* Runs a blocking call. Returns an MPI error code or COLL_MPI_DECLINED. */
static inline int coll_mpi_run(struct coll_mpi_comm *comm, const struct coll_mpi_call *call)
{
	struct coll_mpi_request request;
	struct coll_mpi_call copy; /* so that a plain call is never written to memory */

	request.complete = NULL;
	coll_mpi_lock();
	if (coll_mpi_try_plain(comm, &comm->lanes[COLL_MPI_BLOCKING], call, &request))
		return coll_mpi_unlock_and_wait(&request);
	coll_mpi_unlock();
	copy = *call;
	return coll_mpi_run_any(comm, &copy);
}

/* Starts a nonblocking call, and returns the same. The request completes only after MPI_SUCCESS. */
static inline int coll_mpi_post(struct coll_mpi_comm *comm, const struct coll_mpi_call *call,
				struct coll_mpi_request *request)
{
	struct coll_mpi_call copy;

	coll_mpi_lock();
	if (coll_mpi_try_plain(comm, &comm->lanes[COLL_MPI_NONBLOCKING], call, request)) {
		coll_mpi_request_hold(request, comm, NULL);
		coll_mpi_unlock();
		return MPI_SUCCESS;
	}
	coll_mpi_unlock();
	copy = *call;
	return coll_mpi_post_any(comm, &copy, request);
}

#endif /* COLL_MPI_RUN_H */
