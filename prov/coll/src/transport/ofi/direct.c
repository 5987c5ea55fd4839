/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Large messages, which go whole to a receive that was posted for them. Both ends use buffers of
 * their own: a lower provider cannot cancel a send, or a receive that has begun, so a caller's
 * buffer would be lost to it for as long as the peer does not move.
 */
#include "transport/ofi/direct.h"

#include "transport/ofi/frame.h"
#include "transport/ofi/receipt.h"
#include "transport/ofi/sink.h"

static void release(struct coll_ofi *ofi, struct coll_slot *slot)
{
	struct coll_ofi_peer *peer = slot->peer;

	ofi->direct_count -= slot->role == COLL_SLOT_RECV;
	peer->direct_sends -= slot->role == COLL_SLOT_SEND;
	coll_port_release(&ofi->port, slot);
}

static struct coll_slot *prepare(struct coll_xfer *xfer, enum coll_slot_role role, uint64_t cookie)
{
	struct coll_ofi *ofi = coll_ofi_of(xfer->peer->transport);
	struct coll_ofi_peer *peer = coll_ofi_peer_of(xfer->peer);
	struct coll_slot *slot = coll_port_take(&ofi->port, role, 0);
	struct coll_message_buffer *buffer;

	if (!slot)
		return NULL;
	ofi->port.shortage = coll_buffers_get(&ofi->port.buffers, xfer->len, &buffer);
	if (!buffer) {
		coll_port_release(&ofi->port, slot);
		return NULL;
	}
	coll_slot_attach(&ofi->port, slot, buffer, xfer->len);
	ofi->direct_count += role == COLL_SLOT_RECV;
	peer->direct_sends += role == COLL_SLOT_SEND;
	slot->peer = peer;
	slot->owner = xfer;
	slot->tag = coll_frame_direct_tag(cookie);
	slot->purpose = COLL_WHOLE;
	return slot;
}

static struct coll_slot *post_receive(struct coll_ofi *ofi, struct coll_xfer *xfer)
{
	struct coll_slot *slot = prepare(xfer, COLL_SLOT_RECV, ++ofi->last_cookie);

	if (slot && (coll_port_post(&ofi->port, slot) || !slot->posted)) {
		release(ofi, slot);
		return NULL;
	}
	return slot;
}

/*
 * A cookie of 0 asks for pieces, which need no resources here. Receives that nobody has asked for
 * get only half of the queue, since their senders may be a long time coming.
 */
bool coll_ofi_expect(struct coll_xfer *xfer, bool asked)
{
	struct coll_ofi *ofi = coll_ofi_of(xfer->peer->transport);
	struct coll_slot *slot = NULL;

	if (xfer->len <= ofi->info->ep_attr->max_msg_size) {
		if (ofi->direct_count < (asked ? ofi->direct_max : ofi->direct_max / 2))
			slot = post_receive(ofi, xfer);
		if (!slot && !asked)
			return false;
	}
	if (slot)
		xfer->cookie = ofi->last_cookie;
	xfer->held = slot;
	return true;
}

int coll_ofi_send_direct(struct coll_ofi *ofi, struct coll_xfer *xfer)
{
	struct coll_ofi_peer *to = coll_ofi_peer_of(xfer->peer);
	struct coll_slot *slot;
	int ret;

	if (!xfer->len || xfer->len > ofi->info->ep_attr->max_msg_size ||
	    xfer->cookie >= COLL_COOKIE_LIMIT)
		return -FI_EIO;
	slot = prepare(xfer, COLL_SLOT_SEND, xfer->cookie);
	if (!slot)
		return ofi->port.shortage;
	coll_xfer_read(xfer, slot->buf, 0, xfer->len);
	slot->addr = to->addr;
	coll_ofi_count(to, xfer->len);
	if (ofi->uses_receipts)
		coll_ofi_await_receipt(slot, slot->tag);
	ret = coll_port_post(&ofi->port, slot);
	if (ret) {
		release(ofi, slot);
		return ret;
	}
	xfer->held = slot;
	return COLL_SEND_PENDING;
}

/* A send that the lower provider has is a copy, and is left to finish. */
void coll_ofi_withdraw_direct(struct coll_ofi *ofi, struct coll_xfer *xfer)
{
	struct coll_slot *slot = xfer->held;

	xfer->held = NULL;
	slot->owner = NULL;
	slot->receipt = 0;
	if (!slot->posted)
		release(ofi, slot);
	else if (slot->role == COLL_SLOT_RECV)
		coll_ofi_make_sink(ofi, slot, &xfer->hdr);
}

void coll_ofi_direct_done(struct coll_ofi *ofi, struct coll_slot *slot, size_t len, int err)
{
	struct coll_transport_user *user = ofi->base.user;
	struct coll_xfer *xfer = slot->owner;
	bool receive = slot->role == COLL_SLOT_RECV;

	/* Only a sink is ever cancelled by us. */
	if (err == -FI_ECANCELED)
		err = -FI_ECONNRESET;
	if (xfer) {
		xfer->held = NULL;
		if (receive && !err && len == slot->len)
			user->received(xfer, slot->buf);
		else
			user->returned(xfer, receive && !err ? -FI_ETRUNC : err);
	}
	release(ofi, slot);
}

/* ofi_rxm forgets a send that waits for its receiver when their connection is closed. */
void coll_ofi_reclaim_sends(struct coll_ofi *ofi)
{
	if (!ofi->uses_receipts || ofi->info->ep_attr->protocol == FI_PROTO_XNET)
		return;
	coll_list_foreach_safe (&ofi->port.posted, struct coll_slot, slot, entry) {
		const struct coll_ofi_peer *peer = slot->peer;

		if (slot->purpose == COLL_WHOLE && slot->role == COLL_SLOT_SEND &&
		    peer->removed_at_poll && peer->removed_at_poll < ofi->drained_at_poll)
			release(ofi, slot);
	}
}
