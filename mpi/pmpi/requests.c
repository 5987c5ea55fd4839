/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A nonblocking call has a generalized request. Those cannot be persistent, so a persistent call
 * has a persistent receive, which a message from this rank to itself completes.
 */
#include "requests.h"

#include <pthread.h>
#include <stdlib.h>

#include <uthash.h>
#include <utlist.h>

#include "comms.h"
#include "core/persistent.h"
#include "core/run.h"
#include "hook.h"
#include "intercept.h"

struct request {
	struct coll_mpi_request core;
	MPI_Request handle;
	MPI_Comm owner;
	struct coll_mpi_persistent *persistent;
	int tag;
	/* `ended` is set last, with release. */
	int ended, error;
	MPI_Op user_op; /* or MPI_OP_NULL */
	/* Guarded by the lock. */
	bool frees_op;
	struct request *prev, *next;
	UT_hash_handle hh;
};

_Atomic int64_t coll_pmpi_unfinished, coll_pmpi_failures;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct request *by_handle, *with_user_op;
static _Atomic int64_t persistent_count;

static struct request *find(MPI_Request handle)
{
	struct request *request;

	coll_mpi_lock(&mutex);
	HASH_FIND(hh, by_handle, &handle, sizeof(MPI_Request), request);
	coll_mpi_unlock(&mutex);
	return request;
}

/* The program may free an operation that pending calls use. The last of them then frees it. */
COLL_MPI_EXPORT int MPI_Op_free(MPI_Op *op)
{
	struct request *heir = NULL;

	coll_mpi_lock(&mutex);
	if (op)
		DL_SEARCH_SCALAR(with_user_op, heir, user_op, *op);
	if (heir)
		heir->frees_op = true;
	coll_mpi_unlock(&mutex);
	if (!heir)
		return COLL_PMPI_REAL(MPI_Op_free)(op);
	*op = MPI_OP_NULL;
	return MPI_SUCCESS;
}
COLL_PMPI_ALWAYS(MPI_Op_free);

static void enter(struct request *request, MPI_Op op)
{
	coll_mpi_lock(&mutex);
	HASH_ADD(hh, by_handle, handle, sizeof(MPI_Request), request);
	if (op && !coll_mpi_operation_find(op)) {
		request->user_op = op;
		DL_APPEND(with_user_op, request);
	}
	coll_mpi_unlock(&mutex);
}

static void let_go_of_op(struct request *request)
{
	if (request->user_op == MPI_OP_NULL)
		return;
	coll_mpi_lock(&mutex);
	DL_DELETE(with_user_op, request);
	coll_mpi_unlock(&mutex);
	if (request->frees_op)
		MPI_Op_free(&request->user_op);
}

static int destroy(void *state)
{
	struct request *request = state;

	coll_mpi_lock(&mutex);
	HASH_DEL(by_handle, request);
	coll_mpi_unlock(&mutex);
	free(request);
	return MPI_SUCCESS;
}

/* Another thread may free the request as soon as MPI has been told. */
static void tell_mpi(struct request *request)
{
	MPI_Request send;

	coll_mpi_add(&coll_pmpi_unfinished, -1);
	if (!request->persistent)
		PMPI_Grequest_complete(request->handle);
	else if (!PMPI_Isend(NULL, 0, MPI_BYTE, coll_mpi_job.shell.rank, request->tag,
			     coll_pmpi_private, &send))
		COLL_PMPI_REAL(MPI_Request_free)(&send);
}

static void complete(struct coll_mpi_request *core, int error)
{
	struct request *request = (struct request *) core;

	if (!request->persistent)
		let_go_of_op(request);
	request->error = error;
	if (error)
		coll_mpi_add(&coll_pmpi_failures, 1);
	__atomic_store_n(&request->ended, 1, __ATOMIC_RELEASE);
	if (!error)
		tell_mpi(request);
}

const int *coll_pmpi_request_flag(MPI_Request handle)
{
	const struct request *request = find(handle);

	return request ? &request->ended : NULL;
}

int coll_pmpi_find_failure(int count, const MPI_Request *handles)
{
	if (persistent_count)
		coll_pmpi_stand_in_for_hook();
	for (int i = 0; handles && coll_pmpi_failures && i < count; i++) {
		const struct request *request = find(handles[i]);

		if (request && __atomic_load_n(&request->ended, __ATOMIC_ACQUIRE) && request->error)
			return i;
	}
	return MPI_UNDEFINED;
}

int coll_pmpi_report_failure(MPI_Request *handle, MPI_Status *status)
{
	struct request *request = find(*handle);
	MPI_Comm owner = request->owner;
	int error = request->error;

	request->error = MPI_SUCCESS;
	coll_mpi_add(&coll_pmpi_failures, -1);
	tell_mpi(request);
	COLL_PMPI_REAL(MPI_Wait)(handle, status);
	PMPI_Comm_call_errhandler(coll_pmpi_comm_find(owner) ? owner : MPI_COMM_WORLD, error);
	return error;
}

static int query(void *state, MPI_Status *status)
{
	status->MPI_SOURCE = MPI_ANY_SOURCE;
	status->MPI_TAG = MPI_ANY_TAG;
	PMPI_Status_set_elements(status, MPI_BYTE, 0);
	PMPI_Status_set_cancelled(status, 0);
	return MPI_SUCCESS;
}

static int cancel(void *state, int completed)
{
	return MPI_ERR_REQUEST;
}

static struct request *create(MPI_Comm owner)
{
	struct request *request = malloc(sizeof(*request));

	if (request)
		*request = (struct request){ .core.complete = complete,
					     .owner = owner,
					     .user_op = MPI_OP_NULL };
	return request;
}

int coll_pmpi_post(struct coll_mpi_comm *comm, MPI_Comm owner, const struct coll_mpi_call *call,
		   MPI_Request *handle)
{
	struct request *request = create(owner);
	int ret = request ? coll_pmpi_grequest_start(query, destroy, cancel, request,
						     &request->handle)
			  : MPI_ERR_NO_MEM;

	if (ret) {
		free(request);
		return ret;
	}
	*handle = request->handle;
	enter(request, call->op);
	coll_mpi_add(&coll_pmpi_unfinished, 1);
	ret = coll_mpi_post(&comm->lanes[COLL_MPI_NONBLOCKING], call, &request->core);
	if (ret) {
		complete(&request->core, MPI_SUCCESS);
		COLL_PMPI_REAL(MPI_Wait)(handle, MPI_STATUS_IGNORE);
	}
	return ret;
}

static int next_tag(void)
{
	static _Atomic uint32_t tags;
	int *largest, found;

	PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest, &found);
	return (int) (tags++ % *largest) + 1;
}

int coll_pmpi_prepare(struct coll_mpi_comm *comm, MPI_Comm owner, const struct coll_mpi_call *call,
		      MPI_Request *handle)
{
	struct request *request = create(owner);
	int ret = request ? coll_mpi_persistent_create(comm, call, &request->persistent)
			  : MPI_ERR_NO_MEM;

	if (!ret) {
		request->tag = next_tag();
		ret = PMPI_Recv_init(NULL, 0, MPI_BYTE, coll_mpi_job.shell.rank, request->tag,
				     coll_pmpi_private, &request->handle);
		if (ret)
			coll_mpi_persistent_free(request->persistent);
	}
	if (ret) {
		free(request);
		return ret;
	}
	*handle = request->handle;
	request->ended = 1;
	enter(request, call->op);
	coll_mpi_add(&persistent_count, 1);
	return MPI_SUCCESS;
}

static struct request *find_persistent(const MPI_Request *handle)
{
	struct request *request = persistent_count && handle ? find(*handle) : NULL;

	return request && request->persistent ? request : NULL;
}

static int start_ours(int count, MPI_Request *handles)
{
	for (int i = 0; persistent_count && i < count; i++) {
		struct request *request = find_persistent(&handles[i]);

		if (!request)
			continue;
		request->ended = 0;
		coll_mpi_add(&coll_pmpi_unfinished, 1);
		coll_mpi_persistent_start(request->persistent, &request->core);
	}
	return MPI_SUCCESS;
}

COLL_MPI_EXPORT int MPI_Start(MPI_Request *request)
{
	return COLL_PMPI_REAL(MPI_Start)(request) ?: start_ours(1, request);
}
COLL_PMPI_ALWAYS(MPI_Start);

COLL_MPI_EXPORT int MPI_Startall(int count, MPI_Request *requests)
{
	return COLL_PMPI_REAL(MPI_Startall)(count, requests) ?: start_ours(count, requests);
}
COLL_PMPI_ALWAYS(MPI_Startall);

/* A collective's request may be freed only while it is not active. */
COLL_MPI_EXPORT int MPI_Request_free(MPI_Request *handle)
{
	struct request *request = find_persistent(handle);

	if (request && (!__atomic_load_n(&request->ended, __ATOMIC_ACQUIRE) || request->error)) {
		PMPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_REQUEST);
		return MPI_ERR_REQUEST;
	}
	if (request) {
		coll_mpi_add(&persistent_count, -1);
		coll_mpi_persistent_free(request->persistent);
		let_go_of_op(request);
		destroy(request);
	}
	return COLL_PMPI_REAL(MPI_Request_free)(handle);
}
COLL_PMPI_ALWAYS(MPI_Request_free);
