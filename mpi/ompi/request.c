/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives the component's nonblocking calls Open MPI's requests. */
#include "module.h"

#include "ompi/mca/coll/base/coll_base_util.h"

/* MPI's bindings take every collective's request for an ompi_coll_base_nbc_request_t. */
typedef struct {
	ompi_coll_base_nbc_request_t super;
	struct coll_mpi_request core;
} coll_ofi_request_t;

static OBJ_CLASS_INSTANCE(coll_ofi_request_t, ompi_coll_base_nbc_request_t, NULL, NULL);

static int request_free(ompi_request_t **request)
{
	if (!REQUEST_COMPLETE(*request))
		return MPI_ERR_REQUEST;
	OMPI_REQUEST_FINI(*request);
	OBJ_RELEASE(*request);
	*request = MPI_REQUEST_NULL;
	return OMPI_SUCCESS;
}

static int request_cancel(ompi_request_t *request, int complete)
{
	return MPI_ERR_REQUEST;
}

static void request_complete(struct coll_mpi_request *core, int error)
{
	ompi_request_t *request =
		(ompi_request_t *) ((char *) core - offsetof(coll_ofi_request_t, core));

	request->req_status.MPI_ERROR = error;
	ompi_request_complete(request, true);
}

int coll_ofi_post(struct coll_mpi_comm *core, ompi_communicator_t *comm,
		  const struct coll_mpi_call *call, ompi_request_t **handle)
{
	coll_ofi_request_t *request = OBJ_NEW(coll_ofi_request_t);
	ompi_request_t *base;
	int ret;

	if (!request)
		return MPI_ERR_NO_MEM;
	base = &request->super.super;
	OMPI_REQUEST_INIT(base, false);
	base->req_state = OMPI_REQUEST_ACTIVE;
	base->req_type = OMPI_REQUEST_COLL;
	base->req_status = ompi_status_empty;
	base->req_free = request_free;
	base->req_cancel = request_cancel;
	base->req_mpi_object.comm = comm;
	request->core.complete = request_complete;
	ret = coll_mpi_post(core, call, &request->core);
	if (!ret) {
		*handle = base;
		return MPI_SUCCESS;
	}
	OMPI_REQUEST_FINI(base);
	OBJ_RELEASE(request);
	return ret;
}

static ompi_request_wait_all_fn_t usual_wait_all;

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

static int wait_all(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
	size_t ours = 0;
	int ret, done;

	while (ours < count && requests[ours]->req_free != request_free)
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

/*
 * With threads, Open MPI 4's MPI_Waitall never returns if a request has failed before the call.
 * So a list that holds one of ours is polled instead.
 */
void coll_ofi_requests_start(void)
{
	usual_wait_all = ompi_request_functions.req_wait_all;
	if (opal_using_threads())
		ompi_request_functions.req_wait_all = wait_all;
}

void coll_ofi_requests_stop(void)
{
	if (ompi_request_functions.req_wait_all == wait_all)
		ompi_request_functions.req_wait_all = usual_wait_all;
}
