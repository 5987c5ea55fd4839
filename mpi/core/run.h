/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Starts calls. Inline, for entry points that are flattened so that each keeps only its own case.
 *
 * Nearly every call is plain: its datatypes and operation are predefined, and it needs no copy.
 * Nothing of its op is needed afterwards, so the compiler keeps that in registers. Any other call
 * is translated again in run.c, into an op that lasts until it ends.
 */
#ifndef COLL_MPI_RUN_H
#define COLL_MPI_RUN_H

#include "comm.h"
#include "post.h"
#include "prepare.h"

/* They order nothing. */
extern _Atomic int64_t coll_mpi_carried, coll_mpi_pending;

void coll_mpi_count_fallback(const char *name, const struct coll_mpi_comm *comm,
			     enum ofi_coll_kind kind);
/* For MPI's progress engine. Returns how many requests it completed. */
int coll_mpi_progress(void);

/* As coll_mpi_run and coll_mpi_post, for any call. */
int coll_mpi_run_any(struct coll_mpi_comm *comm, const struct coll_mpi_call *call);
int coll_mpi_post_any(struct coll_mpi_lane *lane, const struct coll_mpi_call *call,
		      struct coll_mpi_request *request);
/* Gives what coll_mpi_post would if it did not start the call, or else MPI_SUCCESS. */
int coll_mpi_check(struct coll_mpi_lane *lane, const struct coll_mpi_call *call);
/* The library's callback, whose context is a request. */
void coll_mpi_request_ended(void *context, int error);

/* False if the call is not plain, and then nothing has been done. */
static inline bool coll_mpi_translate_plain(const struct coll_mpi_lane *lane,
					    const struct coll_mpi_call *call,
					    struct ofi_coll_call *translated)
{
	const struct coll_mpi_comm *comm = lane->comm;
	struct coll_mpi_op op;

	op.arrays = coll_mpi_kind_varies(call->kind) && !coll_mpi_lane_is_persistent(lane)
			    ? comm->arrays
			    : NULL;
	if (call->of_neighbors || coll_mpi_job.has_gpus || !lane->group ||
	    (coll_mpi_kind_varies(call->kind) && !op.arrays))
		return false;
	if (!coll_mpi_op_prepare(&op, true, call, comm->rank, comm->size) || op.empty ||
	    op.refusal || op.unpack)
		return false;
	*translated = coll_mpi_call_of(&op);
	coll_mpi_add(&coll_mpi_carried, 1);
	return true;
}

/* The library may have refused it on this rank alone. */
int coll_mpi_fail(struct coll_mpi_lane *lane, int error);

/* Runs a blocking call. Returns an MPI error code or COLL_MPI_DECLINED. */
static inline int coll_mpi_run(struct coll_mpi_comm *comm, const struct coll_mpi_call *call)
{
	struct coll_mpi_lane *lane = &comm->lanes[COLL_MPI_BLOCKING];
	struct ofi_coll_call translated;
	struct coll_mpi_call copy; /* so that a plain call is never written to memory */

	if (coll_mpi_translate_plain(lane, call, &translated)) {
		int ret = ofi_coll_run(lane->group, &translated, NULL);

		return ret ? coll_mpi_fail(lane, ret) : MPI_SUCCESS;
	}
	copy = *call;
	return coll_mpi_run_any(comm, &copy);
}

/* Once a nonblocking call is sure to end. The request then owns the op. */
static inline void coll_mpi_request_hold(struct coll_mpi_request *request,
					 struct coll_mpi_lane *lane, struct coll_mpi_op *op)
{
	request->lane = lane;
	request->op = op;
	coll_mpi_add(&lane->comm->references, 1);
	coll_mpi_add(&coll_mpi_pending, 1);
}

/* Starts a nonblocking call, and returns the same. The request completes only after MPI_SUCCESS. */
static inline int coll_mpi_post(struct coll_mpi_lane *lane, const struct coll_mpi_call *call,
				struct coll_mpi_request *request)
{
	struct ofi_coll_call translated;
	struct coll_mpi_call copy;

	if (coll_mpi_translate_plain(lane, call, &translated)) {
		int ret;

		coll_mpi_request_hold(request, lane, NULL);
		ret = ofi_coll_post(lane->group, &translated, coll_mpi_request_ended, request);
		if (ret)
			coll_mpi_request_ended(request, ret);
		return MPI_SUCCESS;
	}
	copy = *call;
	return coll_mpi_post_any(lane, &copy, request);
}

#endif /* COLL_MPI_RUN_H */
