/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives nonblocking calls generalized requests, and keeps their operations alive. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <utlist.h>

#include "core/run.h"
#include "preload.h"

struct request {
	struct coll_mpi_request core;
	MPI_Request handle;
	int error;
	MPI_Op user_op; /* or MPI_OP_NULL */
	/* Guarded by the lock. */
	bool frees_op;
	struct request *prev, *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct request *with_user_op;
/* Relaxed: a thread that waits on a request has been handed it, which orders the count too. */
static atomic_uint live;

bool coll_pmpi_has_requests(void)
{
	return atomic_load_explicit(&live, memory_order_relaxed);
}

/* The program may free an operation that pending calls use. The last of them then frees it. */
static int free_op(MPI_Op *op)
{
	struct request *heir;

	pthread_mutex_lock(&lock);
	DL_SEARCH_SCALAR(with_user_op, heir, user_op, *op);
	if (heir)
		heir->frees_op = true;
	pthread_mutex_unlock(&lock);
	if (!heir)
		return PMPI_Op_free(op);
	*op = MPI_OP_NULL;
	return MPI_SUCCESS;
}

COLL_MPI_EXPORT int MPI_Op_free(MPI_Op *op)
{
	return op ? free_op(op) : PMPI_Op_free(op);
}

static void complete(struct coll_mpi_request *core, int error)
{
	struct request *request = (struct request *) core;

	if (request->user_op != MPI_OP_NULL) {
		pthread_mutex_lock(&lock);
		DL_DELETE(with_user_op, request);
		pthread_mutex_unlock(&lock);
		if (request->frees_op)
			free_op(&request->user_op);
	}
	request->error = error;
	PMPI_Grequest_complete(request->handle);
}

static int query(void *state, MPI_Status *status)
{
	const struct request *request = state;

	status->MPI_SOURCE = MPI_ANY_SOURCE;
	status->MPI_TAG = MPI_ANY_TAG;
	PMPI_Status_set_elements(status, MPI_BYTE, 0);
	PMPI_Status_set_cancelled(status, 0);
	return request->error;
}

static int release(void *state)
{
	atomic_fetch_sub_explicit(&live, 1, memory_order_relaxed);
	free(state);
	return MPI_SUCCESS;
}

static int cancel(void *state, int completed)
{
	return MPI_ERR_REQUEST;
}

int coll_pmpi_post(struct coll_mpi_comm *comm, const struct coll_mpi_call *call,
		   MPI_Request *handle)
{
	struct request *request = malloc(sizeof(*request));
	int ret;

	if (!request)
		return MPI_ERR_NO_MEM;
	*request = (struct request){ .core.complete = complete, .user_op = MPI_OP_NULL };
	ret = coll_pmpi_grequest_start(query, release, cancel, request, &request->handle);
	if (ret) {
		free(request);
		return ret;
	}
	atomic_fetch_add_explicit(&live, 1, memory_order_relaxed);
	*handle = request->handle;
	if (call->op && !coll_mpi_operation_find(call->op)) {
		request->user_op = call->op;
		pthread_mutex_lock(&lock);
		DL_APPEND(with_user_op, request);
		pthread_mutex_unlock(&lock);
	}
	ret = coll_mpi_post(comm, call, &request->core);
	if (ret) {
		complete(&request->core, MPI_SUCCESS);
		PMPI_Wait(handle, MPI_STATUS_IGNORE);
	}
	return ret;
}
