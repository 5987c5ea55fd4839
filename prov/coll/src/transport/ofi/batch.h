/* SPDX-License-Identifier: BSD-2-Clause */
/* Small sends to one peer that travel together. */
#ifndef COLL_OFI_BATCH_H
#define COLL_OFI_BATCH_H

#include "transport/ofi/state.h"

/* Returns true if it holds the send until the next flush. */
bool coll_ofi_hold(struct coll_ofi *ofi, struct coll_xfer *xfer);
/* Sends all that is held. It may call the user back. */
void coll_ofi_flush(struct coll_ofi *ofi);
/* For a send that is held, or in a batch. */
void coll_ofi_withdraw_batched(struct coll_ofi *ofi, struct coll_xfer *xfer);
void coll_ofi_batch_done(struct coll_ofi *ofi, struct coll_slot *slot, int err);

#endif
