/* SPDX-License-Identifier: BSD-2-Clause */
/* The component's module for one communicator. */
#ifndef COLL_OFI_MODULE_H
#define COLL_OFI_MODULE_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/coll.h"

#include "core/core.h"

/* If the library has not started, it only counts the calls that it hands on. `at_end` may be NULL.
 */
mca_coll_base_module_t *coll_ofi_module_create(void (*at_end)(void));
void coll_ofi_modules_cleanup(void);

#endif /* COLL_OFI_MODULE_H */
