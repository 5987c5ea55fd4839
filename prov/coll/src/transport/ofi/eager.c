/* SPDX-License-Identifier: BSD-2-Clause */
/* Cuts a transfer into pieces, and keeps a few of them in flight. */
#include "transport/ofi/eager.h"

#include "transport/ofi/frame.h"
#include "transport/ofi/message.h"
#include "transport/ofi/receipt.h"

#define PIECES_IN_FLIGHT 8

/* Returns how much of the data it takes. Only a last piece asks for a receipt. */
static size_t frame_piece(struct coll_ofi *ofi, struct coll_slot *slot,
			  const struct coll_xfer *xfer)
{
	size_t slot_size = ofi->port.slot_size, left = xfer->len - xfer->moved, len;
	bool wants_receipt = left <= slot_size && coll_ofi_data_needs_receipt(xfer, left);
	size_t trailer =
		sizeof(xfer->hdr) + (wants_receipt ? coll_ofi_return_address_size(ofi) : 0);

	if (!wants_receipt && !(xfer->moved % slot_size) &&
	    coll_frame_fits_short(&xfer->hdr, xfer->len / slot_size, ofi->short_mask)) {
		len = MIN(left, slot_size);
		coll_ofi_count(slot->peer, len);
		coll_xfer_read(xfer, slot->buf, xfer->moved, len);
		slot->len = len;
		slot->has_data = true;
		slot->tag = coll_frame_short_tag(&xfer->hdr, xfer->moved / slot_size);
		slot->data = coll_frame_short_data(&xfer->hdr);
		return len;
	}
	len = left + trailer <= slot_size ? left : (slot_size - trailer) & -COLL_PIECE_ALIGN;
	coll_ofi_count(slot->peer, len);
	coll_xfer_read(xfer, slot->buf, xfer->moved, len);
	slot->len = len + coll_frame_long(slot->buf + len, &xfer->hdr, NULL, 0);
	coll_ofi_seal(ofi, slot, coll_frame_piece_tag(xfer->moved),
		      wants_receipt && len == left ? COLL_WANTS_RECEIPT : COLL_NO_ANSWER);
	return len;
}

static int send_piece(struct coll_ofi *ofi, struct coll_xfer *xfer)
{
	struct coll_slot *slot = coll_ofi_take_slot(coll_ofi_peer_of(xfer->peer), COLL_PIECE, xfer,
						    xfer->len - xfer->moved);
	size_t len;
	int ret;

	if (!slot)
		return ofi->port.shortage;
	len = frame_piece(ofi, slot, xfer);
	ret = coll_ofi_post(ofi, slot);
	if (ret) {
		coll_port_release(&ofi->port, slot);
		return ret;
	}
	xfer->moved += len;
	xfer->in_flight++;
	return 0;
}

/* The last piece's receipt stands for all, so none may overtake one that is in the backlog. */
static bool may_send_piece(const struct coll_ofi *ofi, const struct coll_xfer *xfer)
{
	if (!xfer->in_flight)
		return true;
	return xfer->in_flight < PIECES_IN_FLIGHT &&
	       (!ofi->uses_receipts || coll_list_empty(&ofi->port.backlog));
}

/* Leaves at least one piece in flight, since an empty message is one. */
int coll_ofi_send_pieces(struct coll_ofi *ofi, struct coll_xfer *xfer)
{
	int ret;

	if (!may_send_piece(ofi, xfer))
		return COLL_SEND_PENDING;
	do {
		ret = send_piece(ofi, xfer);
	} while (!ret && xfer->moved < xfer->len && may_send_piece(ofi, xfer));
	if (ret)
		coll_ofi_withdraw_pieces(ofi, xfer);
	return ret ? ret : COLL_SEND_PENDING;
}

/* Pieces are copies, so those that the lower provider has are simply left to finish. */
void coll_ofi_withdraw_pieces(struct coll_ofi *ofi, struct coll_xfer *xfer)
{
	coll_list_foreach_safe (&ofi->port.backlog, struct coll_slot, slot, entry) {
		if (slot->owner == xfer)
			coll_port_release(&ofi->port, slot);
	}
	coll_list_foreach_safe (&ofi->port.posted, struct coll_slot, slot, entry) {
		if (slot->owner != xfer)
			continue;
		slot->owner = NULL;
		if (!slot->posted)
			coll_port_release(&ofi->port, slot);
	}
	xfer->in_flight = 0;
}

void coll_ofi_piece_done(struct coll_ofi *ofi, struct coll_slot *slot, int err)
{
	struct coll_xfer *xfer = slot->owner;
	int status = err;

	coll_port_release(&ofi->port, slot);
	if (!xfer)
		return;
	xfer->in_flight--;
	if (err)
		coll_ofi_withdraw_pieces(ofi, xfer);
	else if (xfer->moved < xfer->len)
		status = coll_ofi_send_pieces(ofi, xfer);
	else if (xfer->in_flight)
		status = COLL_SEND_PENDING;
	if (status != COLL_SEND_PENDING)
		ofi->base.user->returned(xfer, status);
}
