/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * MPI_Waitall learns of a generalized request's error only when the whole list is complete, which
 * may be never if a rank has died. So while there are any, it is built on MPI_Waitany.
 * MPICH's MPI_Waitsome would lose the error.
 */
#include "preload.h"

/* Until it is reported, an active request is pending, and any other has the empty status. */
static void preset(int count, const MPI_Request *requests, MPI_Status *statuses)
{
	MPI_Request none = MPI_REQUEST_NULL;

	for (int i = 0; i < count; i++) {
		PMPI_Wait(&none, &statuses[i]);
		statuses[i].MPI_ERROR =
			requests[i] == MPI_REQUEST_NULL ? MPI_SUCCESS : MPI_ERR_PENDING;
	}
}

/* The statuses may be NULL. */
static int wait_in_turns(int count, MPI_Request *requests, MPI_Status *statuses)
{
	for (int first = 0;;) {
		int index = MPI_UNDEFINED, ret;
		MPI_Status status;

		ret = PMPI_Waitany(count - first, requests + first, &index, &status);
		if (index == MPI_UNDEFINED)
			return ret;
		status.MPI_ERROR = ret;
		if (statuses)
			statuses[first + index] = status;
		if (ret)
			return MPI_ERR_IN_STATUS;
		while (first < count - 1 && requests[first] == MPI_REQUEST_NULL)
			first++;
	}
}

COLL_MPI_EXPORT int MPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses)
{
	int ret;

	if (count < 2 || !requests || !coll_pmpi_has_requests())
		return PMPI_Waitall(count, requests, statuses);
	if (statuses == MPI_STATUSES_IGNORE)
		return wait_in_turns(count, requests, NULL);
	preset(count, requests, statuses);
	ret = wait_in_turns(count, requests, statuses);
	/* What is still marked pending was persistent and inactive. */
	for (int i = 0; !ret && i < count; i++)
		statuses[i].MPI_ERROR = MPI_SUCCESS;
	return ret;
}
