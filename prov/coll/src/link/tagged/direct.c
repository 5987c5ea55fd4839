/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Large messages, which go whole to a receive that was posted for them. They move straight
 * between the callers' buffers unless one is occupied, or must be revocable: a lower provider
 * cannot cancel a send, or a receive that has begun.
 */
#include "link/tagged/internal.h"

/* Receives kept posted for senders that may not know yet that their group is broken. */
#define MAX_SINKS 32

static void release(struct coll_tagged *link, struct coll_slot *slot)
{
	struct coll_tagged_peer *peer = slot->peer;
	void *staging = slot->purpose >= COLL_STAGED ? slot->buf : NULL;
	size_t len = slot->len;

	link->direct_count -= slot->role == COLL_SLOT_RECV;
	peer->direct_sends -= slot->role == COLL_SLOT_SEND;
	coll_port_release(&link->port, slot);
	if (staging)
		coll_pool_put(link->pool, staging, len);
}

/* A NULL buf asks for a staging buffer. */
static struct coll_slot *prepare(struct coll_tagged_peer *peer, enum coll_slot_role role, void *buf,
				 size_t len, uint64_t cookie)
{
	struct coll_tagged *link = coll_tagged_of(peer->base.link);
	struct coll_slot *slot = coll_port_take(&link->port, role);

	if (!slot)
		return NULL;
	link->direct_count += role == COLL_SLOT_RECV;
	peer->direct_sends += role == COLL_SLOT_SEND;
	slot->peer = peer;
	slot->tag = COLL_TAG_DIRECT | cookie;
	slot->purpose = COLL_IN_PLACE;
	if (!buf) {
		buf = coll_pool_get(link->pool, len);
		if (buf)
			slot->purpose = COLL_STAGED;
	}
	if (buf && !coll_slot_attach(&link->port, slot, buf, len))
		return slot;
	release(link, slot);
	return NULL;
}

static struct coll_slot *post_receive(struct coll_tagged_peer *peer, void *buf, size_t len,
				      uint64_t cookie)
{
	struct coll_tagged *link = coll_tagged_of(peer->base.link);
	struct coll_slot *slot = prepare(peer, COLL_SLOT_RECV, buf, len, cookie);

	if (slot && (coll_port_post(&link->port, slot) || !slot->posted)) {
		release(link, slot);
		return NULL;
	}
	return slot;
}

/*
 * A cookie of 0 asks for pieces, which need no resources here. Receives that nobody has asked for
 * get only half of the queue, since their senders may be a long time coming.
 */
int coll_tagged_grant(struct coll_xfer *xfer, bool asked)
{
	struct coll_tagged *link = coll_tagged_of(xfer->peer->link);
	struct coll_slot *slot = NULL;
	uint64_t cookie = 0;

	if (xfer->len > link->base.eager_max && xfer->len <= link->info->ep_attr->max_msg_size) {
		if (link->direct_count < (asked ? link->direct_max : link->direct_max / 2))
			slot = post_receive(coll_tagged_peer_of(xfer->peer),
					    xfer->occupied || xfer->revocable ? NULL : xfer->buf,
					    xfer->len, ++link->last_cookie);
		if (!slot && !asked)
			return -FI_EAGAIN;
	}
	if (slot) {
		slot->owner = xfer;
		cookie = link->last_cookie;
	}
	xfer->held = slot;
	return coll_tagged_notify(xfer->peer, &xfer->hdr, &cookie, sizeof(cookie));
}

int coll_tagged_send_direct(struct coll_tagged *link, struct coll_xfer *xfer)
{
	struct coll_tagged_peer *to = coll_tagged_peer_of(xfer->peer);
	struct coll_slot *slot;
	int ret;

	if (!xfer->len || xfer->len > link->info->ep_attr->max_msg_size ||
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
	coll_tagged_count(to, &xfer->hdr, xfer->len);
	if (link->uses_receipts)
		coll_tagged_await_receipt(slot, slot->tag);
	ret = coll_port_post(&link->port, slot);
	if (ret) {
		release(link, slot);
		return ret;
	}
	xfer->held = slot;
	return COLL_SEND_PENDING;
}

static void limit_sinks(struct coll_tagged *link)
{
	struct coll_slot *oldest = NULL;
	size_t count = 0;

	coll_list_foreach (&link->port.posted, struct coll_slot, slot, entry) {
		if (slot->role == COLL_SLOT_RECV && slot->purpose == COLL_STAGED && !slot->owner &&
		    !count++)
			oldest = slot;
	}
	if (count > MAX_SINKS) {
		oldest->purpose = COLL_RETIRED;
		fi_cancel(&link->port.ep->fid, oldest);
	}
}

bool coll_tagged_withdraw_direct(struct coll_tagged *link, struct coll_xfer *xfer, bool abandon)
{
	struct coll_slot *slot = xfer->held;
	bool needed = slot->posted && slot->purpose == COLL_IN_PLACE;

	slot->receipt = 0;
	if (needed && !abandon) {
		if (slot->role == COLL_SLOT_RECV)
			fi_cancel(&link->port.ep->fid, slot);
		return false;
	}
	xfer->held = NULL;
	slot->owner = NULL;
	if (!slot->posted)
		release(link, slot);
	limit_sinks(link);
	return !needed;
}

void coll_tagged_direct_done(struct coll_tagged *link, struct coll_slot *slot, size_t len, int err)
{
	struct coll_link_user *user = link->base.user;
	struct coll_xfer *xfer = slot->owner;
	bool receive = slot->role == COLL_SLOT_RECV;

	/* The GO is out, and its sender would wait for ever on a message that nothing receives. */
	if (receive && err == -FI_ECANCELED && slot->purpose == COLL_IN_PLACE) {
		post_receive(slot->peer, NULL, slot->len, slot->tag & ~COLL_TAG_DIRECT);
		limit_sinks(link);
	}
	if (xfer) {
		xfer->held = NULL;
		if (receive && !err && len == slot->len)
			user->received(xfer, 0, slot->buf, len);
		else
			user->returned(xfer, receive && !err ? -FI_ETRUNC : err);
	}
	release(link, slot);
}
