/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Decides when a send over TCP is complete.
 *
 * Once a socket is full, libfabric's TCP providers keep injects, and even sends that they have
 * completed, in queues of their own, which move only while the sender polls. FI_TRANSMIT_COMPLETE
 * would cost every message a round trip, and ofi_rxm ignores it on a single send. So the transport
 * counts the bytes that each peer may not have read. While the kernel is sure to pass them all on,
 * a send needs no answer. Any other asks for a receipt, and is complete when that has come.
 *
 * Members that send to each other learn what has been read for free. Each message carries its
 * sender's mark, and echoes the latest mark that its sender has read. TCP keeps order, so an echo
 * acknowledges everything up to the first message with that mark, and the next message then starts
 * a new one. Unlike a count of bytes read, this does not drift when a message cannot be traced to
 * its sender, as those for a closed group cannot.
 *
 * A receipt is never sent unless its peer waits for it: data that reaches a closed socket resets
 * the connection, and what the reader had not yet taken would be lost.
 */
#include "transport/ofi/receipt.h"

#include "base/clock.h"
#include "transport/ofi/frame.h"
#include "transport/ofi/peer.h"

/* Half of the window that Linux offers on a new connection. */
#define UNREAD_MAX (32 * COLL_KIB)
/* The most that this transport's header and the lower provider's add to a message. */
#define OVERHEAD 128

/* The data of a direct send may enter the socket at any time, so no count covers it. */
bool coll_ofi_needs_receipt(const struct coll_ofi_peer *peer, size_t len)
{
	return coll_ofi_of(peer->base.transport)->uses_receipts &&
	       (peer->direct_sends || peer->sent - peer->read + len + OVERHEAD > UNREAD_MAX);
}

bool coll_ofi_data_needs_receipt(const struct coll_xfer *xfer, size_t len)
{
	return xfer->must_arrive ? coll_ofi_of(xfer->peer->transport)->uses_receipts
				 : coll_ofi_needs_receipt(coll_ofi_peer_of(xfer->peer), len);
}

void coll_ofi_count(struct coll_ofi_peer *peer, size_t len)
{
	peer->sent += len + OVERHEAD;
}

/* A new mark must not overtake anything that has been counted. */
uint64_t coll_ofi_marks(const struct coll_ofi_peer *peer)
{
	const struct coll_ofi *ofi = coll_ofi_of(peer->base.transport);
	uint64_t mark = peer->mark;

	if (!ofi->uses_receipts)
		return 0;
	if (!peer->awaits_echo && !peer->direct_sends && coll_list_empty(&ofi->port.backlog))
		mark = mark % COLL_MARK_MAX + 1;
	return mark << COLL_TAG_MARK_SHIFT | (uint64_t) peer->echo << COLL_TAG_ECHO_SHIFT;
}

void coll_ofi_marks_sent(struct coll_ofi_peer *peer, uint64_t marks)
{
	uint8_t mark = marks >> COLL_TAG_MARK_SHIFT & COLL_MARK_MAX;

	if (mark == peer->mark)
		return;
	peer->mark = mark;
	peer->marked = peer->sent;
	peer->awaits_echo = true;
}

void coll_ofi_marks_read(struct coll_ofi_peer *peer, uint64_t tag)
{
	peer->echo = (tag >> COLL_TAG_MARK_SHIFT & COLL_MARK_MAX) ?: peer->echo;
	if (peer->awaits_echo && (tag >> COLL_TAG_ECHO_SHIFT & COLL_MARK_MAX) == peer->mark) {
		peer->read = MAX(peer->read, peer->marked);
		peer->awaits_echo = false;
	}
}

void coll_ofi_await_receipt(struct coll_slot *slot, uint64_t id)
{
	slot->receipt = id;
	slot->sent = ((struct coll_ofi_peer *) slot->peer)->sent;
}

struct coll_slot *coll_ofi_take_receipt(struct coll_ofi *ofi, uint64_t id)
{
	coll_list_foreach (&ofi->port.posted, struct coll_slot, slot, entry) {
		struct coll_ofi_peer *peer = slot->peer;

		if (!id || slot->receipt != id)
			continue;
		peer->read = MAX(peer->read, slot->sent);
		slot->receipt = 0;
		return slot->posted ? NULL : slot;
	}
	return NULL;
}

int coll_ofi_post_receipt(struct coll_ofi_peer *peer, enum coll_ofi_purpose purpose, uint64_t id)
{
	struct coll_ofi *ofi = coll_ofi_of(peer->base.transport);
	struct coll_slot *slot = coll_port_take(&ofi->port, COLL_SLOT_SEND, sizeof(id));
	int ret;

	if (!slot)
		return -FI_ENOMEM;
	memcpy(slot->buf, &id, sizeof(id));
	slot->len = sizeof(id);
	coll_slot_pad(&ofi->port, slot);
	slot->purpose = purpose;
	slot->must_arrive = purpose == COLL_GREETING;
	slot->peer = peer;
	slot->addr = peer->addr;
	slot->tag = COLL_TAG_RECEIPT;
	ret = coll_port_post(&ofi->port, slot);
	if (slot->posted)
		return 0;
	coll_port_release(&ofi->port, slot);
	return ret ?: -FI_EAGAIN;
}

static int send_receipt(struct coll_ofi *ofi, struct coll_ofi_peer *peer, uint64_t id)
{
	int ret = 0;

	if (peer->addr == FI_ADDR_NOTAVAIL)
		return 0;
	peer->base.connected = true;
	if (ofi->inject_size < sizeof(id) ||
	    fi_tinject(ofi->port.ep, &id, sizeof(id), peer->addr, COLL_TAG_RECEIPT))
		ret = coll_ofi_post_receipt(peer, COLL_RECEIPT, id);
	if (!ret)
		coll_ofi_count(peer, sizeof(id));
	return ret;
}

/* A request names its sender, since this member may have closed the group, or still be joining. */
static int answer(struct coll_ofi *ofi, const struct coll_slot *slot)
{
	struct coll_peer *peer;
	int64_t id;

	if (slot->role == COLL_SLOT_RECV)
		return send_receipt(ofi, slot->peer, slot->tag);
	id = coll_ofi_find_sender(ofi, slot->arrived_tag, slot->buf, slot->arrived_len, &peer);
	if (id <= 0)
		return id == -FI_ENOMEM ? -FI_ENOMEM : 0;
	return send_receipt(ofi, coll_ofi_peer_of(peer), id);
}

bool coll_ofi_answer(struct coll_ofi *ofi, const struct fi_cq_tagged_entry *entry)
{
	/* Its mark and echo will be out of date by the time that it is read. */
	const uint64_t marks = (uint64_t) COLL_MARK_MAX << COLL_TAG_MARK_SHIFT |
			       (uint64_t) COLL_MARK_MAX << COLL_TAG_ECHO_SHIFT;
	struct coll_slot *slot = entry->op_context;

	if (slot->role != COLL_SLOT_RECV && !coll_frame_has(entry->tag, COLL_TAG_RETURN_ADDRESS))
		return true;
	slot->arrived_tag = entry->tag & ~marks;
	slot->arrived_len = entry->len;
	if (!answer(ofi, slot))
		return true;
	slot->expires_ms = coll_now_ms() + COLL_NOTICE_LIFE_MS;
	coll_list_append(&ofi->unanswered, &slot->list);
	return false;
}

/* A lower provider that refuses for long has lost the peer. Memory is waited for without limit. */
bool coll_ofi_answer_again(struct coll_ofi *ofi, struct fi_cq_tagged_entry *entry)
{
	coll_list_foreach (&ofi->unanswered, struct coll_slot, slot, list) {
		int ret = answer(ofi, slot);

		if (ret == -FI_ENOMEM || (ret && coll_now_ms() <= slot->expires_ms))
			continue;
		coll_list_remove(&slot->list);
		slot->expires_ms = 0;
		*entry = (struct fi_cq_tagged_entry){ .op_context = slot,
						      .len = slot->arrived_len,
						      .tag = slot->arrived_tag };
		return true;
	}
	return false;
}
