/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs blocking and nonblocking calls, keeps both the provider and MPI moving, and counts. */
#include <stdlib.h>

#include "calls.h"
#include "comm.h"
#include "post.h"
#include "prepare.h"

/* A blocking call runs MPI's progress once in this many polls, as a peer may be waiting on it. */
#define POLLS_PER_MPI_PROGRESS 128
/* With nothing pending, MPI's progress polls once in this many calls, for peers' joins. */
#define CALLS_PER_IDLE_POLL 4096

struct nonblocking {
	struct coll_mpi_op op;
	/* The program may free a datatype that is in use, but not one that this is built on. */
	MPI_Datatype keeper;
	size_t arrays[];
};

/* Relaxed: they order nothing. All but fell_back and idle_calls change only under the lock. */
static _Atomic uint64_t carried, fell_back, pending, idle_calls;

static uint64_t load(_Atomic uint64_t *counter)
{
	return atomic_load_explicit(counter, memory_order_relaxed);
}

/* Not an atomic step, which would stall a small collective on its own stores. */
static uint64_t add(_Atomic uint64_t *counter, int change)
{
	uint64_t value = load(counter) + change;

	atomic_store_explicit(counter, value, memory_order_relaxed);
	return value;
}

void coll_mpi_count_fallback(void)
{
	atomic_fetch_add_explicit(&fell_back, 1, memory_order_relaxed);
}

void ofi_coll_mpi_counts(uint64_t *carried_calls, uint64_t *fallbacks)
{
	*carried_calls = load(&carried);
	*fallbacks = load(&fell_back);
}

__attribute__((noinline)) static int error_of(struct coll_mpi_op *failed)
{
	int error;

	coll_mpi_lock();
	error = coll_mpi_lane_error(failed->lane);
	coll_mpi_unlock();
	return error;
}

__attribute__((noinline)) static void complete(struct coll_mpi_op *op)
{
	struct nonblocking *call = (struct nonblocking *) op;
	struct coll_mpi_request *request = op->request;
	int error = op->failed ? error_of(op) : MPI_SUCCESS;

	coll_mpi_op_finish(op);
	if (call->keeper != MPI_DATATYPE_NULL)
		PMPI_Type_free(&call->keeper);
	coll_mpi_lock();
	coll_mpi_comm_release(op->lane->comm);
	add(&pending, -1);
	coll_mpi_unlock();
	free(call);
	request->complete(request, error);
}

/* Completions call back into MPI, so they run after the lock is dropped. */
static inline int poll_and_unlock(void)
{
	struct coll_mpi_op *op, *next;
	int completed = 0;

	coll_mpi_lanes_poll();
	op = coll_mpi_ended;
	coll_mpi_ended = NULL;
	coll_mpi_unlock();
	for (; op; op = next, completed++) {
		next = op->next;
		complete(op);
	}
	return completed;
}

int coll_mpi_progress(void)
{
	if (!load(&pending) && add(&idle_calls, 1) % CALLS_PER_IDLE_POLL)
		return 0;
	return coll_mpi_trylock() ? poll_and_unlock() : 0;
}

static size_t array_bytes(const struct coll_mpi_comm *comm)
{
	return COLL_MPI_OP_ARRAYS * sizeof(size_t) * comm->size;
}

static void wait_for(struct coll_mpi_op *op)
{
	for (unsigned int polls = 1; !atomic_load_explicit(&op->done, memory_order_acquire);
	     polls++) {
		if (polls % POLLS_PER_MPI_PROGRESS == 0)
			coll_mpi_endpoint.host.progress();
		else if (coll_mpi_trylock())
			poll_and_unlock();
	}
}

/* Nearly every call goes straight to the provider. What it refuses is tried again by the lane. */
static inline void submit(const struct coll_mpi_comm *comm, struct coll_mpi_op *op,
			  enum fi_coll_kind kind)
{
	struct coll_mpi_lane *lane = op->lane;

	if (lane->state != COLL_MPI_READY || lane->queue || op->refusal || op->by_mpi ||
	    coll_mpi_op_post(op, kind, lane->address, comm->members[op->root]))
		coll_mpi_lane_submit(op);
}

static inline int run(struct coll_mpi_comm *comm, const struct coll_mpi_call *call)
{
	struct coll_mpi_op op;

	if (coll_mpi_kind_varies(call->kind) && !comm->arrays) {
		comm->arrays = malloc(array_bytes(comm));
		if (!comm->arrays)
			return MPI_ERR_NO_MEM;
	}
	op.arrays = comm->arrays;
	if (!coll_mpi_op_prepare(&op, call, comm->rank, comm->size))
		return COLL_MPI_DECLINED;
	op.request = NULL;
	op.lane = &comm->lanes[COLL_MPI_BLOCKING];
	op.failed = false;
	atomic_init(&op.done, op.empty);

	coll_mpi_lock();
	add(&carried, 1);
	if (!op.empty)
		submit(comm, &op, call->kind);
	poll_and_unlock();
	wait_for(&op);
	coll_mpi_op_finish(&op);
	return op.failed ? error_of(&op) : MPI_SUCCESS;
}

/* Flattened, so that the compiler drops all that the kind does not need. */
#define RUN(name, Name, call_kind, params, names, fields)                                         \
	__attribute__((flatten)) int coll_mpi_##name(COLL_MPI_LIST params,                        \
						     struct coll_mpi_comm *core)                  \
	{                                                                                         \
		return run(core,                                                                  \
			   &(struct coll_mpi_call){ .kind = (call_kind), COLL_MPI_LIST fields }); \
	}

COLL_MPI_CALLS(RUN)

int coll_mpi_post(struct coll_mpi_comm *comm, const struct coll_mpi_call *call,
		  struct coll_mpi_request *request)
{
	struct nonblocking *state =
		malloc(sizeof(*state) + (coll_mpi_kind_varies(call->kind) ? array_bytes(comm) : 0));
	struct coll_mpi_op *op = (struct coll_mpi_op *) state;
	bool empty;

	if (!state)
		return MPI_ERR_NO_MEM;
	op->arrays = state->arrays;
	if (!coll_mpi_op_prepare(op, call, comm->rank, comm->size)) {
		free(state);
		return COLL_MPI_DECLINED;
	}
	state->keeper = MPI_DATATYPE_NULL;
	if ((op->by_mpi || (op->unpack && !op->recv.type.dense)) && op->recv.type.freeable)
		PMPI_Type_contiguous(1, op->recv.type.handle, &state->keeper);
	op->request = request;
	op->lane = &comm->lanes[COLL_MPI_NONBLOCKING];
	op->failed = false;
	empty = op->empty;

	coll_mpi_lock();
	add(&carried, 1);
	add(&pending, 1);
	comm->references++;
	if (!empty)
		coll_mpi_lane_submit(op);
	poll_and_unlock();
	if (empty)
		complete(op);
	return MPI_SUCCESS;
}
