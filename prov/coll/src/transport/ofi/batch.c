/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A lower send costs about the same for one small message as for many. The first send to a peer
 * after a poll goes at once, and those that may wait are then held until the next poll.
 *
 * A transfer's `entry` is on its peer's `held` list, and later on the list of the slot that has a
 * copy of it. Its own `held` is then that slot.
 */
#include "transport/ofi/batch.h"

#include "transport/ofi/frame.h"
#include "transport/ofi/message.h"
#include "transport/ofi/receipt.h"

/* The batch's bytes, less any request for a receipt. */
static size_t capacity(const struct coll_ofi *ofi)
{
	return ofi->port.slot_size - (ofi->uses_receipts ? coll_ofi_return_address_size(ofi) : 0);
}

/* Waiting gains nothing unless two such messages fit one batch. */
bool coll_ofi_hold(struct coll_ofi *ofi, struct coll_xfer *xfer)
{
	struct coll_ofi_peer *peer = coll_ofi_peer_of(xfer->peer);

	if (!xfer->may_wait || peer->sent_at_poll != ofi->polls || xfer->moved ||
	    coll_frame_record_size(xfer->len) > capacity(ofi) / 2) {
		peer->sent_at_poll = ofi->polls;
		return false;
	}
	coll_list_append(&peer->held, &xfer->entry);
	if (coll_list_empty(&peer->holding))
		coll_list_append(&ofi->holding, &peer->holding);
	return true;
}

/* One at a time, since the callback may withdraw the others. */
static void return_first(struct coll_ofi *ofi, struct coll_list *xfers, int status)
{
	struct coll_xfer *xfer = coll_list_pop(xfers, struct coll_xfer, entry);

	xfer->held = NULL;
	ofi->base.user->returned(xfer, status);
}

void coll_ofi_batch_done(struct coll_ofi *ofi, struct coll_slot *slot, int err)
{
	slot->owner = NULL;
	while (!coll_list_empty(&slot->list))
		return_first(ofi, &slot->list, err);
	coll_port_release(&ofi->port, slot);
}

/* A send that must arrive shares no batch with one that would then wait for its receipt. */
static void fill(struct coll_ofi *ofi, struct coll_slot *slot, struct coll_ofi_peer *peer)
{
	const struct coll_xfer *first = coll_list_first(&peer->held, struct coll_xfer, entry);
	uint32_t count = 0;
	bool wants_receipt;

	slot->len = 0;
	coll_list_foreach_safe (&peer->held, struct coll_xfer, xfer, entry) {
		if (slot->len + coll_frame_record_size(xfer->len) > capacity(ofi))
			break;
		if (ofi->uses_receipts && xfer->must_arrive != first->must_arrive)
			continue;
		slot->len +=
			coll_frame_record(slot->buf + slot->len, &xfer->hdr, xfer->buf, xfer->len);
		xfer->moved = xfer->len;
		xfer->held = slot;
		coll_list_unlink(&xfer->entry);
		coll_list_append(&slot->list, &xfer->entry);
		count++;
	}
	wants_receipt = coll_ofi_data_needs_receipt(first, slot->len);
	coll_ofi_count(peer, slot->len);
	coll_ofi_seal(ofi, slot, coll_frame_batch_tag(count),
		      wants_receipt ? COLL_WANTS_RECEIPT : COLL_NO_ANSWER);
}

static void send_batch(struct coll_ofi *ofi, struct coll_ofi_peer *peer)
{
	struct coll_slot *slot = coll_ofi_take_slot(peer, COLL_BATCH, NULL, ofi->port.slot_size);
	int ret;

	if (!slot) {
		return_first(ofi, &peer->held, ofi->port.shortage);
		return;
	}
	slot->owner = slot;
	coll_list_init(&slot->list);
	fill(ofi, slot, peer);
	ret = coll_ofi_post(ofi, slot);
	if (ret)
		coll_ofi_batch_done(ofi, slot, ret);
}

void coll_ofi_flush(struct coll_ofi *ofi)
{
	while (!coll_list_empty(&ofi->holding)) {
		struct coll_ofi_peer *peer =
			coll_list_pop(&ofi->holding, struct coll_ofi_peer, holding);

		while (!coll_list_empty(&peer->held))
			send_batch(ofi, peer);
	}
}

/* A batch is a copy, so it goes on as it is for as long as any of its transfers remains. */
void coll_ofi_withdraw_batched(struct coll_ofi *ofi, struct coll_xfer *xfer)
{
	struct coll_slot *slot = xfer->held;

	coll_list_remove(&xfer->entry);
	xfer->held = NULL;
	if (!slot || !slot->owner || !coll_list_empty(&slot->list))
		return;
	slot->owner = NULL;
	if (!slot->posted)
		coll_port_release(&ofi->port, slot);
}
