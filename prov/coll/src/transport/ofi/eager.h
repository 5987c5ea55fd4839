/* SPDX-License-Identifier: BSD-2-Clause */
/* Data that goes to the peer's mailboxes by itself, in one piece or more. */
#ifndef COLL_OFI_EAGER_H
#define COLL_OFI_EAGER_H

#include "transport/ofi/state.h"

int coll_ofi_send_pieces(struct coll_ofi *ofi, struct coll_xfer *xfer);
void coll_ofi_withdraw_pieces(struct coll_ofi *ofi, struct coll_xfer *xfer);
void coll_ofi_piece_done(struct coll_ofi *ofi, struct coll_slot *slot, int err);

#endif
