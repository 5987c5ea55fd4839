/* SPDX-License-Identifier: BSD-2-Clause */
/* The ofi transport's polls. */
#ifndef COLL_OFI_PROGRESS_H
#define COLL_OFI_PROGRESS_H

#include "transport/ofi/state.h"

bool coll_ofi_poll(struct coll_transport *base);
int coll_ofi_arm(struct coll_transport *base);
/* The port's `failed`. */
void coll_ofi_post_failed(struct coll_port *port, struct coll_slot *slot, int err);

#endif
