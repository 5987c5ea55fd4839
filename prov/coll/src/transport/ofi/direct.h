/* SPDX-License-Identifier: BSD-2-Clause */
/* Large messages, which go whole to a receive that was posted for them. */
#ifndef COLL_OFI_DIRECT_H
#define COLL_OFI_DIRECT_H

#include "transport/ofi/state.h"

bool coll_ofi_expect(struct coll_xfer *xfer, bool asked);
int coll_ofi_send_direct(struct coll_ofi *ofi, struct coll_xfer *xfer);
void coll_ofi_withdraw_direct(struct coll_ofi *ofi, struct coll_xfer *xfer);
void coll_ofi_direct_done(struct coll_ofi *ofi, struct coll_slot *slot, size_t len, int err);

/* Frees the withdrawn sends that the lower provider will never report. */
void coll_ofi_reclaim_sends(struct coll_ofi *ofi);

#endif
