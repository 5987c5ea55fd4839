/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Large messages, which go whole to a receive that was posted for them. They move straight
 * between the callers' buffers unless one is occupied, or must be revocable: a lower provider
 * cannot cancel a send, or a receive that has begun.
 */
#include "transport/ofi/direct.h"

#include "transport/ofi/frame.h"
#include "transport/ofi/receipt.h"

/* Receives kept posted for senders that may not know yet that their group is broken. */
#define MAX_SINKS 32

static void release(struct coll_ofi *ofi, struct coll_slot *slot)
{
	struct coll_ofi_peer *peer = slot->peer;
	void *staging = slot->purpose >= COLL_STAGED ? slot->buf : NULL;
	size_t len = slot->len;

	ofi->direct_count -= slot->role == COLL_SLOT_RECV;
	peer->direct_sends -= slot->role == COLL_SLOT_SEND;
	coll_port_release(&ofi->port, slot);
	if (staging)
		coll_pool_put(ofi->pool, staging, len);
}

/* A NULL buf asks for a staging buffer. */
static struct coll_slot *prepare(struct coll_ofi_peer *peer, enum coll_slot_role role, void *buf,
				 size_t len, uint64_t cookie)
{
	struct coll_ofi *ofi = coll_ofi_of(peer->base.transport);
	struct coll_slot *slot = coll_port_take(&ofi->port, role);

	if (!slot)
		return NULL;
	ofi->direct_count += role == COLL_SLOT_RECV;
	peer->direct_sends += role == COLL_SLOT_SEND;
	slot->peer = peer;
	slot->tag = COLL_TAG_DIRECT | cookie;
	slot->purpose = COLL_IN_PLACE;
	if (!buf) {
		buf = coll_pool_get(ofi->pool, len);
		if (buf)
			slot->purpose = COLL_STAGED;
	}
	if (buf && !coll_slot_attach(&ofi->port, slot, buf, len))
		return slot;
	release(ofi, slot);
	return NULL;
}

static struct coll_slot *post_receive(struct coll_ofi_peer *peer, void *buf, size_t len,
				      uint64_t cookie)
{
	struct coll_ofi *ofi = coll_ofi_of(peer->base.transport);
	struct coll_slot *slot = prepare(peer, COLL_SLOT_RECV, buf, len, cookie);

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
			slot = post_receive(coll_ofi_peer_of(xfer->peer),
					    xfer->occupied || xfer->revocable ? NULL : xfer->buf,
					    xfer->len, ++ofi->last_cookie);
		if (!slot && !asked)
			return false;
	}
	if (slot) {
		slot->owner = xfer;
		xfer->cookie = ofi->last_cookie;
	}
	xfer->held = slot;
	return true;
}

int coll_ofi_send_direct(struct coll_ofi *ofi, struct coll_xfer *xfer)
{
	struct coll_ofi_peer *to = coll_ofi_peer_of(xfer->peer);
	struct coll_slot *slot;
	int ret;

	if (!xfer->len || xfer->len > ofi->info->ep_attr->max_msg_size ||
	    xfer->cookie >= COLL_TAG_SHORT)
		return -FI_EIO;
	slot = prepare(to, COLL_SLOT_SEND, xfer->revocable ? NULL : xfer->buf, xfer->len,
		       xfer->cookie);
	if (!slot)
		return -FI_ENOMEM;
	if (xfer->revocable)
		memcpy(slot->buf, xfer->buf, xfer->len);
	slot->owner = xfer;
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

static void limit_sinks(struct coll_ofi *ofi)
{
	struct coll_slot *oldest = NULL;
	size_t count = 0;

	coll_list_foreach (&ofi->port.posted, struct coll_slot, slot, entry) {
		if (slot->role == COLL_SLOT_RECV && slot->purpose == COLL_STAGED && !slot->owner &&
		    !count++)
			oldest = slot;
	}
	if (count > MAX_SINKS) {
		oldest->purpose = COLL_RETIRED;
		fi_cancel(&ofi->port.ep->fid, oldest);
	}
}

bool coll_ofi_withdraw_direct(struct coll_ofi *ofi, struct coll_xfer *xfer, bool abandon)
{
	struct coll_slot *slot = xfer->held;
	bool needed = slot->posted && slot->purpose == COLL_IN_PLACE;

	slot->receipt = 0;
	if (needed && !abandon) {
		if (slot->role == COLL_SLOT_RECV)
			fi_cancel(&ofi->port.ep->fid, slot);
		return false;
	}
	xfer->held = NULL;
	slot->owner = NULL;
	if (!slot->posted)
		release(ofi, slot);
	limit_sinks(ofi);
	return !needed;
}

void coll_ofi_direct_done(struct coll_ofi *ofi, struct coll_slot *slot, size_t len, int err)
{
	struct coll_transport_user *user = ofi->base.user;
	struct coll_xfer *xfer = slot->owner;
	bool receive = slot->role == COLL_SLOT_RECV;

	/* The CTS is out, and its sender would wait for ever on a message that nothing receives. */
	if (receive && err == -FI_ECANCELED && slot->purpose == COLL_IN_PLACE) {
		post_receive(slot->peer, NULL, slot->len, slot->tag & ~COLL_TAG_DIRECT);
		limit_sinks(ofi);
	}
	if (xfer) {
		xfer->held = NULL;
		if (receive && !err && len == slot->len)
			user->received(xfer, slot->buf);
		else
			user->returned(xfer, receive && !err ? -FI_ETRUNC : err);
	}
	release(ofi, slot);
}
