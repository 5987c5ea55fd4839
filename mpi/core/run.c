/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs the calls that are not plain, ends nonblocking ones, and counts. */
#include "run.h"

#include <stdlib.h>

#include "device.h"
#include "neighbors.h"
#include "network.h"

/* With nothing pending, MPI's progress polls once in this many calls, to answer peers' probes. */
#define CALLS_PER_IDLE_POLL 4096

struct nonblocking {
	struct coll_mpi_op op;
	/* The program may free a datatype that is in use, but not one that this is built on. */
	MPI_Datatype keeper;
	size_t arrays[];
};

_Atomic int64_t coll_mpi_carried, coll_mpi_pending;
static _Atomic int64_t fell_back;
/* Threads may lose a step. */
static _Atomic uint32_t idle_calls;

static const char *why_declined(const struct coll_mpi_comm *comm, enum ofi_coll_kind kind)
{
	if (!comm)
		return "an intercommunicator, or one with ranks of another job or session";
	if (coll_mpi_job.has_gpus)
		return "a buffer is on a GPU, or may be and the call does not block";
	if (kind < OFI_COLL_EXCHANGE && shapes[kind].reduces)
		return "the operation does not suit the datatype, or an element is above 64 KiB";
	return "an argument is not valid, or this MPI cannot drive nonblocking calls";
}

void coll_mpi_count_fallback(const char *name, const struct coll_mpi_comm *comm,
			     enum ofi_coll_kind kind)
{
	coll_mpi_add(&fell_back, 1);
	ofi_coll_note_fallback(coll_mpi_job.world, name, why_declined(comm, kind));
}

void ofi_coll_mpi_counts(uint64_t *carried_calls, uint64_t *fallbacks)
{
	*carried_calls = coll_mpi_carried;
	*fallbacks = fell_back;
}

int coll_mpi_progress(void)
{
	if (!atomic_load_explicit(&coll_mpi_pending, memory_order_relaxed)) {
		uint32_t calls = atomic_load_explicit(&idle_calls, memory_order_relaxed) + 1;

		atomic_store_explicit(&idle_calls, calls, memory_order_relaxed);
		if (calls % CALLS_PER_IDLE_POLL)
			return 0;
	}
	if (coll_mpi_network_is_polling())
		return 0;
	coll_mpi_network_poll();
	return ofi_coll_progress(coll_mpi_job.world);
}

/* Aborting a lane that is broken already changes nothing. */
int coll_mpi_fail(struct coll_mpi_lane *lane, int error)
{
	int code = coll_mpi_lane_error(lane, error);

	if (lane->group)
		ofi_coll_abort(lane->group);
	return code;
}

static void finish(struct nonblocking *call, int error)
{
	coll_mpi_op_finish(&call->op, error);
	if (call->keeper != MPI_DATATYPE_NULL)
		PMPI_Type_free(&call->keeper);
	free(call);
}

static void end(struct coll_mpi_request *request, int code)
{
	struct coll_mpi_comm *comm = request->lane->comm;

	if (request->op)
		finish((struct nonblocking *) request->op, code);
	coll_mpi_add(&coll_mpi_pending, -1);
	coll_mpi_comm_release(comm);
	request->complete(request, code);
}

void coll_mpi_request_ended(void *context, int error)
{
	struct coll_mpi_request *request = context;

	end(request, error ? coll_mpi_fail(request->lane, error) : MPI_SUCCESS);
}

static bool has_arrays(const struct coll_mpi_call *call)
{
	return call->of_neighbors || coll_mpi_kind_varies(call->kind);
}

static size_t array_bytes(const struct coll_mpi_comm *comm)
{
	return COLL_MPI_OP_ARRAYS * sizeof(size_t) * comm->width;
}

static int open_for(struct coll_mpi_lane *lane, const struct coll_mpi_call *call)
{
	struct coll_mpi_comm *comm = lane->comm;
	int ret = coll_mpi_lane_open(lane)
			  ?: call->of_neighbors ? coll_mpi_topology_read(comm, call->comm)
						: 0;

	if (ret || !has_arrays(call) || coll_mpi_lane_is_persistent(lane))
		return ret;
	comm->arrays = comm->arrays ?: malloc(array_bytes(comm));
	return comm->arrays ? MPI_SUCCESS : coll_mpi_lane_refuse(lane, "out of memory");
}

static bool prepare(struct coll_mpi_op *op, const struct coll_mpi_call *call,
		    const struct coll_mpi_comm *comm)
{
	if (call->of_neighbors ? coll_mpi_neighbors_prepare(op, call, comm)
			       : coll_mpi_op_prepare(op, false, call, comm->rank, comm->size))
		return true;
	coll_mpi_op_finish(op, MPI_ERR_OTHER);
	return false;
}

/* It blocks unless it has a request. Returns the library's error. */
static int submit(struct coll_mpi_lane *lane, struct coll_mpi_op *op,
		  struct coll_mpi_request *request)
{
	bool by_mpi = op->by_mpi;
	int ret = by_mpi ? coll_mpi_user_op_create(op) : 0;
	struct ofi_coll_call call =
		op->kind == OFI_COLL_EXCHANGE ? op->exchange : coll_mpi_call_of(op);

	if (ret)
		return ret;
	ret = request ? ofi_coll_post(lane->group, &call, coll_mpi_request_ended, request)
		      : ofi_coll_run(lane->group, &call, NULL);
	if (by_mpi)
		ofi_coll_op_free(coll_mpi_job.world, call.op);
	return ret;
}

/* One rank's buffer on a GPU sends the call to MPI on all. */
static int vote_on_gpus(struct coll_mpi_lane *lane, const struct coll_mpi_call *call)
{
	uint8_t any = coll_mpi_may_use_gpu(call);
	int ret =
		ofi_coll_allreduce(lane->group, &any, &any, 1, OFI_COLL_UINT8, OFI_COLL_MAX, NULL);

	return ret ? coll_mpi_fail(lane, ret) : any ? COLL_MPI_DECLINED : MPI_SUCCESS;
}

int coll_mpi_run_any(struct coll_mpi_comm *comm, const struct coll_mpi_call *call)
{
	struct coll_mpi_lane *lane = &comm->lanes[COLL_MPI_BLOCKING];
	int ret = open_for(lane, call);
	struct coll_mpi_op op;

	if (!ret && coll_mpi_job.has_gpus && call->kind != OFI_COLL_BARRIER)
		ret = vote_on_gpus(lane, call);
	if (ret)
		return ret;
	op.arrays = comm->arrays;
	if (!prepare(&op, call, comm))
		return COLL_MPI_DECLINED;
	coll_mpi_add(&coll_mpi_carried, 1);
	if (op.refusal)
		ret = coll_mpi_lane_refuse(lane, op.refusal);
	else if (!op.empty && (ret = submit(lane, &op, NULL)))
		ret = coll_mpi_fail(lane, ret);
	coll_mpi_op_finish(&op, ret);
	return ret;
}

/* A call that does not block has no time for a vote on GPUs. */
static int translate(struct coll_mpi_lane *lane, const struct coll_mpi_call *call,
		     struct nonblocking **state)
{
	int ret = coll_mpi_job.has_gpus && call->kind != OFI_COLL_BARRIER ? COLL_MPI_DECLINED
									  : open_for(lane, call);

	if (ret)
		return ret;
	*state = malloc(sizeof(**state) + (has_arrays(call) ? array_bytes(lane->comm) : 0));
	if (!*state)
		return coll_mpi_lane_refuse(lane, "out of memory");
	(*state)->op.arrays = (*state)->arrays;
	(*state)->keeper = MPI_DATATYPE_NULL;
	if (prepare(&(*state)->op, call, lane->comm))
		return MPI_SUCCESS;
	free(*state);
	return COLL_MPI_DECLINED;
}

int coll_mpi_check(struct coll_mpi_lane *lane, const struct coll_mpi_call *call)
{
	struct nonblocking *state;
	int ret = translate(lane, call, &state);

	if (!ret)
		finish(state, MPI_ERR_OTHER);
	return ret;
}

int coll_mpi_post_any(struct coll_mpi_lane *lane, const struct coll_mpi_call *call,
		      struct coll_mpi_request *request)
{
	struct nonblocking *state;
	int ret = translate(lane, call, &state);
	struct coll_mpi_op *op;

	if (ret)
		return ret;
	op = &state->op;
	if ((op->by_mpi || (op->unpack && !op->recv.type.dense)) && op->recv.type.freeable)
		PMPI_Type_contiguous(1, op->recv.type.handle, &state->keeper);
	coll_mpi_add(&coll_mpi_carried, 1);
	coll_mpi_request_hold(request, lane, op);
	if (op->refusal || op->empty)
		end(request, op->refusal ? coll_mpi_lane_refuse(lane, op->refusal) : MPI_SUCCESS);
	else if ((ret = submit(lane, op, request)))
		coll_mpi_request_ended(request, ret);
	return MPI_SUCCESS;
}
