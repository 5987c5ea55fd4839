/* SPDX-License-Identifier: BSD-2-Clause */
/* MPI's waits and tests, which report the failures that MPI is not told of. */
#include "comms.h"
#include "intercept.h"
#include "requests.h"

static bool any_is_unfinished(void)
{
	return atomic_load_explicit(&coll_pmpi_unfinished, memory_order_relaxed) && coll_pmpi_world;
}

static bool has_failed(const MPI_Request *request)
{
	return coll_pmpi_find_failure(1, request) != MPI_UNDEFINED;
}

COLL_MPI_EXPORT int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
	const int *ended = request && any_is_unfinished() ? coll_pmpi_request_flag(*request) : NULL;

	if (ended)
		ofi_coll_wait_for(coll_mpi_job.world, ended);
	return ended && has_failed(request) ? coll_pmpi_report_failure(request, status)
					    : COLL_PMPI_REAL(MPI_Wait)(request, status);
}
COLL_PMPI_ALWAYS(MPI_Wait);

COLL_MPI_EXPORT int MPI_Test(MPI_Request *request, int *done, MPI_Status *status)
{
	if (!done || !has_failed(request))
		return COLL_PMPI_REAL(MPI_Test)(request, done, status);
	*done = true;
	return coll_pmpi_report_failure(request, status);
}
COLL_PMPI_ALWAYS(MPI_Test);

/* The wait or test that frees it gives the error. */
COLL_MPI_EXPORT int MPI_Request_get_status(MPI_Request request, int *done, MPI_Status *status)
{
	return COLL_PMPI_REAL(MPI_Request_get_status)(
		has_failed(&request) ? MPI_REQUEST_NULL : request, done, status);
}
COLL_PMPI_ALWAYS(MPI_Request_get_status);

COLL_MPI_EXPORT int MPI_Testany(int count, MPI_Request *requests, int *index, int *done,
				MPI_Status *status)
{
	int failed = coll_pmpi_find_failure(count, requests);

	if (failed == MPI_UNDEFINED || !index || !done)
		return COLL_PMPI_REAL(MPI_Testany)(count, requests, index, done, status);
	*index = failed;
	*done = true;
	return coll_pmpi_report_failure(&requests[failed], status);
}
COLL_PMPI_ALWAYS(MPI_Testany);

COLL_MPI_EXPORT int MPI_Waitany(int count, MPI_Request *requests, int *index, MPI_Status *status)
{
	int done = false, ret = MPI_SUCCESS;

	while (!ret && !done && any_is_unfinished())
		ret = MPI_Testany(count, requests, index, &done, status);
	return ret || done ? ret : COLL_PMPI_REAL(MPI_Waitany)(count, requests, index, status);
}
COLL_PMPI_ALWAYS(MPI_Waitany);

static int report_in_status(MPI_Request *request, MPI_Status *statuses, int place)
{
	MPI_Status status;

	status.MPI_ERROR = coll_pmpi_report_failure(request, &status);
	if (statuses != MPI_STATUSES_IGNORE)
		statuses[place] = status;
	return MPI_ERR_IN_STATUS;
}

COLL_MPI_EXPORT int MPI_Testsome(int count, MPI_Request *requests, int *ended, int *indices,
				 MPI_Status *statuses)
{
	int failed = coll_pmpi_find_failure(count, requests);

	if (failed == MPI_UNDEFINED || !ended || !indices)
		return COLL_PMPI_REAL(MPI_Testsome)(count, requests, ended, indices, statuses);
	*ended = 1;
	*indices = failed;
	return report_in_status(&requests[failed], statuses, 0);
}
COLL_PMPI_ALWAYS(MPI_Testsome);

COLL_MPI_EXPORT int MPI_Waitsome(int count, MPI_Request *requests, int *ended, int *indices,
				 MPI_Status *statuses)
{
	while (any_is_unfinished()) {
		int ret = MPI_Testsome(count, requests, ended, indices, statuses);

		if (ret || *ended)
			return ret;
	}
	return COLL_PMPI_REAL(MPI_Waitsome)(count, requests, ended, indices, statuses);
}
COLL_PMPI_ALWAYS(MPI_Waitsome);

/* The rest of the list may never complete if a rank has died, and stays for another wait. */
static int report_among_pending(int count, MPI_Request *requests, MPI_Status *statuses, int failed)
{
	MPI_Request none = MPI_REQUEST_NULL;

	for (int i = 0; statuses != MPI_STATUSES_IGNORE && i < count; i++) {
		COLL_PMPI_REAL(MPI_Wait)(&none, &statuses[i]);
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): one of them has failed */
		statuses[i].MPI_ERROR = requests[i] == MPI_REQUEST_NULL ? 0 : MPI_ERR_PENDING;
	}
	return report_in_status(&requests[failed], statuses, failed);
}

COLL_MPI_EXPORT int MPI_Testall(int count, MPI_Request *requests, int *done, MPI_Status *statuses)
{
	int failed = coll_pmpi_find_failure(count, requests);

	if (failed == MPI_UNDEFINED || !done)
		return COLL_PMPI_REAL(MPI_Testall)(count, requests, done, statuses);
	*done = false;
	return report_among_pending(count, requests, statuses, failed);
}
COLL_PMPI_ALWAYS(MPI_Testall);

/* Ours come first. MPI's own requests move on meanwhile. */
COLL_MPI_EXPORT int MPI_Waitall(int count, MPI_Request *requests, MPI_Status *statuses)
{
	int failed = coll_pmpi_find_failure(count, requests);

	for (int i = 0; requests && i < count && failed == MPI_UNDEFINED && any_is_unfinished();
	     i++) {
		const int *ended = coll_pmpi_request_flag(requests[i]);

		if (!ended)
			continue;
		ofi_coll_wait_for(coll_mpi_job.world, ended);
		failed = has_failed(&requests[i]) ? i : MPI_UNDEFINED;
	}
	return failed == MPI_UNDEFINED ? COLL_PMPI_REAL(MPI_Waitall)(count, requests, statuses)
				       : report_among_pending(count, requests, statuses, failed);
}
COLL_PMPI_ALWAYS(MPI_Waitall);
