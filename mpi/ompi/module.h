/* SPDX-License-Identifier: BSD-2-Clause */
/* What the component's parts share. */
#ifndef COLL_OFI_MODULE_H
#define COLL_OFI_MODULE_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/coll.h"

#include "core/core.h"

/* module.c. If the provider has not started, the module only counts the calls that it hands on. */
mca_coll_base_module_t *coll_ofi_module_create(bool started);

/* request.c */
void coll_ofi_requests_start(void);
void coll_ofi_requests_stop(void);
/* Sets the handle to an active request of Open MPI's. NULL when memory runs out. */
struct coll_mpi_request *coll_ofi_request_take(ompi_communicator_t *comm, ompi_request_t **handle);
/* For a request that is complete, or was never posted. */
void coll_ofi_request_give_back(ompi_request_t **handle);

#endif /* COLL_OFI_MODULE_H */
