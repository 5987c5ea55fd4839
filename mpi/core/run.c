/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs the calls that are not plain, keeps both the provider and MPI moving, and counts. */
#include "run.h"

#include <stdlib.h>

/*
 * A wait runs MPI's progress once in this many polls, as a peer may be waiting on it. The count
 * goes on from call to call, so that a run of short waits cannot starve MPI either.
 */
#define POLLS_PER_MPI_PROGRESS 128
/* With nothing pending, MPI's progress polls once in this many calls, for peers' joins. */
#define CALLS_PER_IDLE_POLL 4096

struct nonblocking {
	struct coll_mpi_op op;
	/* The program may free a datatype that is in use, but not one that this is built on. */
	MPI_Datatype keeper;
	size_t arrays[];
};

_Atomic uint64_t coll_mpi_carried, coll_mpi_pending;
/* Relaxed: they order nothing, and the last two may lose a step between threads. */
static _Atomic uint64_t fell_back, idle_calls, polls;

static uint64_t load(_Atomic uint64_t *counter)
{
	return atomic_load_explicit(counter, memory_order_relaxed);
}

void coll_mpi_count_fallback(void)
{
	atomic_fetch_add_explicit(&fell_back, 1, memory_order_relaxed);
}

void ofi_coll_mpi_counts(uint64_t *carried_calls, uint64_t *fallbacks)
{
	*carried_calls = load(&coll_mpi_carried);
	*fallbacks = load(&fell_back);
}

__attribute__((noinline)) static void finish(struct nonblocking *call, int error)
{
	coll_mpi_op_finish(&call->op, error);
	if (call->keeper != MPI_DATATYPE_NULL)
		PMPI_Type_free(&call->keeper);
	free(call);
}

/* Completions call back into MPI, so they run after the lock is dropped. */
__attribute__((noinline)) static int unlock_and_complete(void)
{
	struct coll_mpi_request *ended = coll_mpi_lanes.ended, *request;
	int count = 0;

	coll_mpi_lanes.ended = NULL;
	coll_mpi_lanes.ended_tail = &coll_mpi_lanes.ended;
	for (request = ended; request; request = request->next, count++)
		coll_mpi_comm_release(request->lane->comm);
	coll_mpi_add(&coll_mpi_pending, -count);
	coll_mpi_unlock();
	while ((request = ended)) {
		ended = request->next;
		if (request->op)
			finish((struct nonblocking *) request->op, request->error);
		request->complete(request, request->error);
	}
	return count;
}

static inline int poll_and_unlock(void)
{
	coll_mpi_lanes_poll();
	if (coll_mpi_lanes.ended)
		return unlock_and_complete();
	coll_mpi_unlock();
	return 0;
}

__attribute__((flatten)) int coll_mpi_progress(void)
{
	if (!load(&coll_mpi_pending) && coll_mpi_add(&idle_calls, 1) % CALLS_PER_IDLE_POLL)
		return 0;
	return coll_mpi_trylock() ? poll_and_unlock() : 0;
}

static void give_mpi_its_turn(void)
{
	if (coll_mpi_add(&polls, 1) % POLLS_PER_MPI_PROGRESS == 0)
		coll_mpi_endpoint.host.progress();
}

static bool is_done(const struct coll_mpi_request *request)
{
	return atomic_load_explicit(&request->done, memory_order_acquire);
}

__attribute__((flatten)) int coll_mpi_unlock_and_wait(const struct coll_mpi_request *request)
{
	for (bool locked = true;; locked = coll_mpi_trylock()) {
		if (locked)
			poll_and_unlock();
		give_mpi_its_turn();
		if (is_done(request))
			return request->error;
	}
}

__attribute__((flatten)) bool coll_mpi_poll_briefly(const struct coll_mpi_request *request)
{
	for (int i = 0; !is_done(request); i++) {
		if (i == POLLS_PER_MPI_PROGRESS || !coll_mpi_trylock())
			return false;
		poll_and_unlock();
		give_mpi_its_turn();
	}
	return true;
}

/* With the lock held. */
static void submit(struct coll_mpi_op *op, struct coll_mpi_request *request)
{
	op->request = request;
	coll_mpi_add(&coll_mpi_carried, 1);
	if (op->empty)
		coll_mpi_request_end(request, MPI_SUCCESS);
	else
		coll_mpi_lane_submit(op);
}

int coll_mpi_run_any(struct coll_mpi_comm *comm, const struct coll_mpi_call *call)
{
	struct coll_mpi_lane *lane = &comm->lanes[COLL_MPI_BLOCKING];
	struct coll_mpi_request request;
	struct coll_mpi_op op;
	int error;

	/* A communicator has one blocking call at a time, so these arrays need no lock. */
	if (!coll_mpi_lend_arrays(lane, &op, call->kind))
		return MPI_ERR_NO_MEM;
	if (!coll_mpi_op_prepare(&op, false, call, comm->rank, comm->size))
		return COLL_MPI_DECLINED;
	request.complete = NULL;
	coll_mpi_request_init(&request, lane);

	coll_mpi_lock();
	submit(&op, &request);
	error = coll_mpi_unlock_and_wait(&request);
	coll_mpi_op_finish(&op, error);
	return error;
}

int coll_mpi_post_any(struct coll_mpi_comm *comm, const struct coll_mpi_call *call,
		      struct coll_mpi_request *request)
{
	struct nonblocking *state =
		malloc(sizeof(*state) +
		       (coll_mpi_kind_varies(call->kind) ? coll_mpi_array_bytes(comm) : 0));
	struct coll_mpi_op *op = (struct coll_mpi_op *) state;

	if (!state)
		return MPI_ERR_NO_MEM;
	op->arrays = state->arrays;
	if (!coll_mpi_op_prepare(op, false, call, comm->rank, comm->size)) {
		free(state);
		return COLL_MPI_DECLINED;
	}
	state->keeper = MPI_DATATYPE_NULL;
	if ((op->by_mpi || (op->unpack && !op->recv.type.dense)) && op->recv.type.freeable)
		PMPI_Type_contiguous(1, op->recv.type.handle, &state->keeper);
	coll_mpi_request_init(request, &comm->lanes[COLL_MPI_NONBLOCKING]);

	coll_mpi_lock();
	coll_mpi_request_hold(request, comm, op);
	submit(op, request);
	poll_and_unlock();
	return MPI_SUCCESS;
}
