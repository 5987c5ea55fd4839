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

/* request.c. Posting is as coll_mpi_post, with one of Open MPI's requests. */
void coll_ofi_requests_start(void);
void coll_ofi_requests_stop(void);
int coll_ofi_post(struct coll_mpi_comm *core, ompi_communicator_t *comm,
		  const struct coll_mpi_call *call, ompi_request_t **handle);

#endif /* COLL_OFI_MODULE_H */
