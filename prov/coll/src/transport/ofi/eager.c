/* SPDX-License-Identifier: BSD-2-Clause */
/* Messages that land in the peer's mailboxes: small data, pieces of larger data, and notices. */
#include "base/clock.h"
#include "transport/ofi/internal.h"

#define PIECES_IN_FLIGHT 8
#define INJECT_MAX 256

/* Returns the length of the long form. */
static size_t frame_long(char *frame, const struct coll_hdr *hdr, const void *data, size_t len)
{
	coll_copy(frame, data, len);
	memcpy(frame + len, hdr, sizeof(*hdr));
	return len + sizeof(*hdr);
}

/* Ends the long form. Returns what the tag must say of that. */
static uint64_t end_frame(struct coll_ofi *ofi, struct coll_slot *slot, bool wants_receipt)
{
	if (wants_receipt)
		return coll_ofi_ask_receipt(ofi, slot);
	return (uint64_t) coll_slot_pad(&ofi->port, slot) << COLL_TAG_PADDING_SHIFT;
}

static bool inject(struct coll_ofi *ofi, fi_addr_t addr, const struct coll_hdr *hdr,
		   const void *buf, size_t len)
{
	char frame[INJECT_MAX];

	if (ofi->short_form && coll_frame_fits_short(hdr, 0))
		return !fi_tinjectdata(ofi->port.ep, len ? buf : frame, len,
				       coll_frame_short_data(hdr), addr,
				       coll_frame_short_tag(hdr, 0));
	if (len + sizeof(*hdr) > MIN(ofi->inject_size, sizeof(frame)))
		return false;
	return !fi_tinject(ofi->port.ep, frame, frame_long(frame, hdr, buf, len), addr, 0);
}

bool coll_ofi_put(struct coll_peer *peer, const struct coll_hdr *hdr, const void *buf, size_t len)
{
	struct coll_ofi *ofi = coll_ofi_of(peer->transport);
	struct coll_ofi_peer *to = coll_ofi_peer_of(peer);

	if (!ofi->inject_size || len > ofi->inject_size)
		return false;

	if (coll_ofi_needs_receipt(to, len) || !inject(ofi, to->addr, hdr, buf, len))
		return false;
	coll_ofi_count(to, len);
	return true;
}

int coll_ofi_notify(struct coll_peer *peer, const struct coll_hdr *hdr, const void *payload,
		    size_t len)
{
	struct coll_ofi *ofi = coll_ofi_of(peer->transport);
	struct coll_ofi_peer *to = coll_ofi_peer_of(peer);
	uint32_t kind = coll_hdr_kind(hdr);
	/* A BREAK may be this member's last word, and a close waits for those that are unsent. */
	bool wants_receipt = kind == COLL_MSG_BREAK && coll_ofi_needs_receipt(to, len);
	struct coll_slot *slot;
	int ret;

	if (coll_ofi_put(peer, hdr, payload, len))
		return 0;
	slot = coll_port_take(&ofi->port, COLL_SLOT_SEND);
	if (!slot)
		return -FI_ENOMEM;
	slot->purpose = COLL_NOTICE;
	slot->owner = peer;
	slot->peer = to;
	slot->addr = to->addr;
	coll_ofi_count(to, len);
	slot->len = frame_long(slot->buf, hdr, payload, len);
	slot->tag = end_frame(ofi, slot, wants_receipt);
	/* A handshake lasts as long as its collective. The rest may be for a peer that is dead. */
	if (kind != COLL_MSG_RTS && kind != COLL_MSG_CTS)
		slot->expires_ms = coll_now_ms() + COLL_NOTICE_LIFE_MS;
	ret = coll_port_post(&ofi->port, slot);
	if (ret)
		coll_port_release(&ofi->port, slot);
	else
		ofi->base.unsent++;
	return ret;
}

static struct coll_hdr notice_header(const struct coll_slot *slot)
{
	uint8_t padding = slot->tag >> COLL_TAG_PADDING_SHIFT;
	struct coll_hdr hdr;

	memcpy(&hdr, slot->buf + slot->len - padding - sizeof(hdr), sizeof(hdr));
	return hdr;
}

void coll_ofi_notice_done(struct coll_ofi *ofi, struct coll_slot *slot, int err)
{
	struct coll_hdr hdr = notice_header(slot);
	struct coll_peer *peer = slot->owner;

	coll_port_release(&ofi->port, slot);
	if (!peer)
		return;
	ofi->base.unsent--;
	if (err)
		ofi->base.user->lost(ofi->base.user, peer, &hdr, err);
}

static void forget_on(struct coll_list *slots, struct coll_peer *peer, uint32_t handle,
		      uint32_t path)
{
	struct coll_ofi *ofi = coll_ofi_of(peer->transport);

	coll_list_foreach_safe (slots, struct coll_slot, slot, entry) {
		if (slot->owner != peer || notice_header(slot).handle != handle ||
		    notice_header(slot).path != path)
			continue;
		ofi->base.unsent--;
		slot->owner = NULL;
		if (!slot->posted)
			coll_port_release(&ofi->port, slot);
	}
}

void coll_ofi_forget(struct coll_peer *peer, uint32_t handle, uint32_t path)
{
	struct coll_ofi *ofi = coll_ofi_of(peer->transport);

	if (ofi->base.unsent) {
		forget_on(&ofi->port.backlog, peer, handle, path);
		forget_on(&ofi->port.posted, peer, handle, path);
	}
}

/* Returns how much of the data it takes. Only a last piece asks for a receipt. */
static size_t frame_piece(struct coll_ofi *ofi, struct coll_slot *slot,
			  const struct coll_xfer *xfer)
{
	size_t slot_size = ofi->port.slot_size, left = xfer->len - xfer->moved, len;
	bool wants_receipt = left <= slot_size && coll_ofi_needs_receipt(slot->peer, left);
	size_t trailer =
		sizeof(xfer->hdr) + (wants_receipt ? sizeof(struct coll_receipt_request) : 0);

	if (ofi->short_form && !wants_receipt && !(xfer->moved % slot_size) &&
	    coll_frame_fits_short(&xfer->hdr, xfer->len / slot_size)) {
		len = MIN(left, slot_size);
		coll_ofi_count(slot->peer, len);
		coll_copy(slot->buf, xfer->buf + xfer->moved, len);
		slot->len = len;
		slot->has_data = true;
		slot->tag = coll_frame_short_tag(&xfer->hdr, xfer->moved / slot_size);
		slot->data = coll_frame_short_data(&xfer->hdr);
		return len;
	}
	len = left + trailer <= slot_size ? left : (slot_size - trailer) & -COLL_PIECE_ALIGN;
	coll_ofi_count(slot->peer, len);
	slot->len = frame_long(slot->buf, &xfer->hdr, xfer->buf + xfer->moved, len);
	slot->has_data = ofi->one_tag;
	slot->tag =
		ofi->one_tag ? 0 : xfer->moved | end_frame(ofi, slot, wants_receipt && len == left);
	slot->data = xfer->moved;
	return len;
}

static int send_piece(struct coll_ofi *ofi, struct coll_xfer *xfer)
{
	struct coll_slot *slot = coll_port_take(&ofi->port, COLL_SLOT_SEND);
	struct coll_ofi_peer *to = coll_ofi_peer_of(xfer->peer);
	size_t len;
	int ret;

	if (!slot)
		return -FI_ENOMEM;
	slot->purpose = COLL_PIECE;
	slot->owner = xfer;
	slot->peer = to;
	slot->addr = to->addr;
	len = frame_piece(ofi, slot, xfer);
	ret = coll_port_post(&ofi->port, slot);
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
