/* SPDX-License-Identifier: BSD-2-Clause */
/* Open MPI's requests, for the component's nonblocking and persistent calls. */
#ifndef COLL_OFI_REQUEST_H
#define COLL_OFI_REQUEST_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"

#include "core/persistent.h"

void coll_ofi_requests_start(void);
void coll_ofi_requests_stop(void);
/* Sets the handle to a request, which is active unless it is persistent. NULL for lack of memory.
 */
struct coll_mpi_request *coll_ofi_request_take(ompi_communicator_t *comm,
					       struct coll_mpi_persistent *persistent,
					       ompi_request_t **handle);
/* For a request that is complete, or was never posted. */
void coll_ofi_request_give_back(ompi_request_t **handle);

#endif /* COLL_OFI_REQUEST_H */
