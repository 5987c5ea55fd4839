/* SPDX-License-Identifier: BSD-2-Clause */
/* The component's messages between nodes. */
#ifndef COLL_OFI_MESSAGES_H
#define COLL_OFI_MESSAGES_H

#include "core/core.h"

/* Every rank calls it at the same place in the world's order. */
struct coll_mpi_messages coll_ofi_messages(void);

#endif /* COLL_OFI_MESSAGES_H */
