/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * No communicator can be made inside MPI_Init, so these go on the world. Their tags are negative,
 * which keeps them from the program's receives, as it does those of Open MPI's own collectives.
 */
#include "ompi_config.h"

#include "messages.h"

#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/pml/pml.h"

/* Open MPI's own start at -7. A receive that is always posted needs one that it never comes to. */
#define MAILBOX_TAG (-2)

static int first_tag;

static int start(bool sends, int rank, int tag, void *buf, int bytes, MPI_Request *request)
{
	int ret;

	tag = tag ? first_tag - (tag - 1) : MAILBOX_TAG;
	if (!sends)
		return MCA_PML_CALL(irecv(buf, bytes, MPI_BYTE, rank, tag, MPI_COMM_WORLD, request))
			       ? MPI_ERR_OTHER
			       : MPI_SUCCESS;
	ret = MCA_PML_CALL(isend(buf, bytes, MPI_BYTE, rank, tag, MCA_PML_BASE_SEND_STANDARD,
				 MPI_COMM_WORLD, request));
	if (!ret && REQUEST_COMPLETE(*request) && !(*request)->req_status.MPI_ERROR)
		ompi_request_free(request);
	return ret ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static void release(MPI_Request *request)
{
	ompi_request_free(request);
	*request = MPI_REQUEST_NULL;
}

static int reap(int count, MPI_Request *requests, int *indices, MPI_Status *statuses)
{
	int ended = 0;

	for (int i = 0; i < count; i++) {
		if (!REQUEST_COMPLETE(requests[i]))
			continue;
		opal_atomic_rmb();
		statuses[ended].MPI_ERROR = requests[i]->req_status.MPI_ERROR;
		indices[ended++] = i;
		release(&requests[i]);
	}
	return ended;
}

static void cancel(MPI_Request *request)
{
	ompi_request_cancel(*request);
}

struct coll_mpi_messages coll_ofi_messages(void)
{
	first_tag = ompi_coll_base_nbc_reserve_tags(MPI_COMM_WORLD, OFI_COLL_MAX_HOST_TAG);
	return (struct coll_mpi_messages){
		.start = start, .reap = reap, .cancel = cancel, .release = release
	};
}
