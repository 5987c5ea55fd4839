/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes the requests, and waits for them without Open MPI's progress engine. */
#include "request.h"

#include "ompi/mca/coll/base/coll_base_util.h"

/* MPI's bindings take every collective's request for an ompi_coll_base_nbc_request_t. */
typedef struct coll_ofi_request {
	ompi_coll_base_nbc_request_t super;
	struct coll_mpi_request core;
	struct coll_mpi_persistent *persistent;
	/* Set just before Open MPI is told, after which the request may be gone. */
	int ended;
	struct coll_ofi_request *next; /* among the spares */
} coll_ofi_request_t;

/* Requests to use again. A thread that finds them busy uses the heap, and so none ever waits. */
static coll_ofi_request_t *spares;
static atomic_flag spares_busy = ATOMIC_FLAG_INIT;

static bool try_lock_spares(void)
{
	return !opal_using_threads() ||
	       !atomic_flag_test_and_set_explicit(&spares_busy, memory_order_acquire);
}

static void unlock_spares(void)
{
	atomic_flag_clear_explicit(&spares_busy, memory_order_release);
}

__attribute__((cold, noinline)) static void request_destroy(coll_ofi_request_t *request)
{
	OBJ_RELEASE(request);
}

void coll_ofi_request_give_back(ompi_request_t **handle)
{
	coll_ofi_request_t *request = (coll_ofi_request_t *) *handle;

	*handle = MPI_REQUEST_NULL;
	OMPI_REQUEST_FINI(&request->super.super);
	OBJ_RELEASE(request->super.super.req_mpi_object.comm);
	if (request->persistent) {
		/* The bindings have put functions of their own in it. */
		coll_mpi_persistent_free(request->persistent);
		request_destroy(request);
		return;
	}
	if (!try_lock_spares()) {
		request_destroy(request);
		return;
	}
	request->next = spares;
	spares = request;
	unlock_spares();
}

static int request_free(ompi_request_t **request)
{
	if (!REQUEST_COMPLETE(*request))
		return MPI_ERR_REQUEST;
	coll_ofi_request_give_back(request);
	return OMPI_SUCCESS;
}

static int request_cancel(ompi_request_t *request, int complete)
{
	return MPI_ERR_REQUEST;
}

static void request_complete(struct coll_mpi_request *core, int error)
{
	coll_ofi_request_t *request =
		(coll_ofi_request_t *) ((char *) core - offsetof(coll_ofi_request_t, core));

	request->super.super.req_status.MPI_ERROR = error;
	/* Open MPI 4 gives a collective's error to the world's handler, but a message's to its own.
	 */
	if (error)
		request->super.super.req_type = OMPI_REQUEST_PML;
	__atomic_store_n(&request->ended, 1, __ATOMIC_RELEASE);
	ompi_request_complete(&request->super.super, true);
}

static void activate(coll_ofi_request_t *request)
{
	ompi_request_t *base = &request->super.super;

	base->req_type = OMPI_REQUEST_COLL;
	base->req_complete = REQUEST_PENDING;
	base->req_state = OMPI_REQUEST_ACTIVE;
	base->req_status.MPI_ERROR = MPI_SUCCESS;
	request->ended = 0;
}

static int request_start(size_t count, ompi_request_t **requests)
{
	for (size_t i = 0; i < count; i++) {
		coll_ofi_request_t *request = (coll_ofi_request_t *) requests[i];

		activate(request);
		coll_mpi_persistent_start(request->persistent, &request->core);
	}
	return OMPI_SUCCESS;
}

static void request_construct(coll_ofi_request_t *request)
{
	ompi_request_t *base = &request->super.super;

	base->req_type = OMPI_REQUEST_COLL;
	base->req_status = ompi_status_empty;
	base->req_start = request_start;
	base->req_free = request_free;
	base->req_cancel = request_cancel;
	request->core.complete = request_complete;
}

static OBJ_CLASS_INSTANCE(coll_ofi_request_t, ompi_coll_base_nbc_request_t, request_construct,
			  NULL);

__attribute__((cold, noinline)) static coll_ofi_request_t *request_create(void)
{
	return OBJ_NEW(coll_ofi_request_t);
}

static coll_ofi_request_t *take_spare(void)
{
	coll_ofi_request_t *request;

	if (!try_lock_spares())
		return NULL;
	request = spares;
	if (request)
		spares = request->next;
	unlock_spares();
	return request;
}

struct coll_mpi_request *coll_ofi_request_take(ompi_communicator_t *comm,
					       struct coll_mpi_persistent *persistent,
					       ompi_request_t **handle)
{
	coll_ofi_request_t *request = take_spare() ?: request_create();
	ompi_request_t *base = (ompi_request_t *) request;

	if (!request)
		return NULL;
	OMPI_REQUEST_INIT(base, persistent != NULL);
	request->persistent = persistent;
	if (!persistent)
		activate(request);
	base->req_mpi_object.comm = comm;
	OBJ_RETAIN(comm);
	/* The bindings note here what they retain for the call, and may leave an earlier call's. */
	memset(&request->super.data, 0, sizeof(request->super.data));
	*handle = base;
	return &request->core;
}

static ompi_request_wait_fn_t usual_wait;
static ompi_request_wait_all_fn_t usual_wait_all;

static bool is_ours(const ompi_request_t *request)
{
	return request->req_cancel == request_cancel;
}

/* Open MPI's own wait would run every component's progress between two of the library's polls. */
static void await(ompi_request_t *request)
{
	if (is_ours(request) && !REQUEST_COMPLETE(request))
		ofi_coll_wait_for(coll_mpi_job.world, &((coll_ofi_request_t *) request)->ended);
}

static int wait_one(ompi_request_t **request, ompi_status_public_t *status)
{
	await(*request);
	return usual_wait(request, status);
}

static bool has_failed(ompi_request_t *request)
{
	return request->req_state != OMPI_REQUEST_INACTIVE && REQUEST_COMPLETE(request) &&
	       request->req_status.MPI_ERROR != MPI_SUCCESS;
}

/* MPI's binding frees the failed requests. The rest stay for the program to wait on again. */
static int report_failures(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
	for (size_t i = 0; statuses != MPI_STATUSES_IGNORE && i < count; i++) {
		bool failed = has_failed(requests[i]);

		statuses[i] = failed ? requests[i]->req_status : ompi_status_empty;
		if (!failed && requests[i]->req_state != OMPI_REQUEST_INACTIVE)
			statuses[i].MPI_ERROR = MPI_ERR_PENDING;
	}
	return MPI_ERR_IN_STATUS;
}

/*
 * With threads, Open MPI 4's MPI_Waitall never returns if a request has failed before the call.
 * So a list that holds one of ours is polled instead.
 */
static int wait_all_threaded(size_t count, ompi_request_t **requests,
			     ompi_status_public_t *statuses)
{
	size_t ours = 0;
	int ret, done;

	while (ours < count && !is_ours(requests[ours]))
		ours++;
	if (ours == count)
		return usual_wait_all(count, requests, statuses);
	for (;;) {
		ret = ompi_request_test_all(count, requests, &done, statuses);
		if (ret || done)
			return ret;
		for (size_t i = 0; i < count; i++) {
			if (has_failed(requests[i]))
				return report_failures(count, requests, statuses);
		}
	}
}

/* Open MPI 5's MPI_Waitall overlooks a failure if statuses are ignored, and leaves its request. */
static int wait_all_alone(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
	int ret;

	for (size_t i = 0; i < count; i++) {
		if (is_ours(requests[i]) && requests[i]->req_state == OMPI_REQUEST_INACTIVE)
			requests[i]->req_status.MPI_ERROR = MPI_SUCCESS;
	}
	ret = usual_wait_all(count, requests, statuses);
	for (size_t i = 0; !ret && i < count; i++) {
		if (is_ours(requests[i]) && requests[i]->req_status.MPI_ERROR)
			ret = MPI_ERR_IN_STATUS;
	}
	return ret;
}

static int wait_all(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
	for (size_t i = 0; i < count && is_ours(requests[i]); i++) {
		await(requests[i]);
		if (requests[i]->req_status.MPI_ERROR)
			break;
	}
	return opal_using_threads() ? wait_all_threaded(count, requests, statuses)
				    : wait_all_alone(count, requests, statuses);
}

void coll_ofi_requests_start(void)
{
	usual_wait = ompi_request_functions.req_wait;
	usual_wait_all = ompi_request_functions.req_wait_all;
	ompi_request_functions.req_wait = wait_one;
	ompi_request_functions.req_wait_all = wait_all;
}

void coll_ofi_requests_stop(void)
{
	coll_ofi_request_t *spare;

	if (ompi_request_functions.req_wait == wait_one)
		ompi_request_functions.req_wait = usual_wait;
	if (ompi_request_functions.req_wait_all == wait_all)
		ompi_request_functions.req_wait_all = usual_wait_all;
	while ((spare = take_spare()))
		request_destroy(spare);
}
