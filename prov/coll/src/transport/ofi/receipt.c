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
 * A receipt is never sent unless its peer waits for it: data that reaches a closed socket resets
 * the connection, and what the reader had not yet taken would be lost.
 */
#include "base/clock.h"
#include "transport/ofi/internal.h"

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

void coll_ofi_count(struct coll_ofi_peer *peer, size_t len)
{
	peer->sent += len + OVERHEAD;
}

void coll_ofi_await_receipt(struct coll_slot *slot, uint64_t id)
{
	slot->receipt = id;
	slot->sent = ((struct coll_ofi_peer *) slot->peer)->sent;
}

uint64_t coll_ofi_ask_receipt(struct coll_ofi *ofi, struct coll_slot *slot)
{
	struct coll_receipt_request request = { ++ofi->last_cookie, ofi->address };

	coll_ofi_await_receipt(slot, request.id);
	memcpy(slot->buf + slot->len, &request, sizeof(request));
	slot->len += sizeof(request);
	return COLL_TAG_WANTS_RECEIPT | (uint64_t) sizeof(request) << COLL_TAG_PADDING_SHIFT;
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

/* Returns the slot if it is in the backlog. Without a receipt, the peer waits as for a dead one. */
static struct coll_slot *send_receipt(struct coll_ofi *ofi, struct coll_ofi_peer *peer, uint64_t id)
{
	struct coll_slot *slot;

	coll_ofi_count(peer, sizeof(id));
	if (ofi->inject_size >= sizeof(id) &&
	    !fi_tinject(ofi->port.ep, &id, sizeof(id), peer->addr, COLL_TAG_RECEIPT))
		return NULL;
	slot = coll_port_take(&ofi->port, COLL_SLOT_SEND);
	if (!slot) {
		COLL_WARN(FI_LOG_EP_DATA, "no memory for a receipt");
		return NULL;
	}
	memcpy(slot->buf, &id, sizeof(id));
	slot->len = sizeof(id);
	coll_slot_pad(&ofi->port, slot);
	slot->purpose = COLL_RECEIPT;
	slot->addr = peer->addr;
	slot->tag = COLL_TAG_RECEIPT;
	slot->expires_ms = coll_now_ms() + COLL_NOTICE_LIFE_MS;
	if (!coll_port_post(&ofi->port, slot))
		return slot->posted ? NULL : slot;
	coll_port_release(&ofi->port, slot);
	return NULL;
}

/* The request names its sender, since this member may have closed the group, or still be joining.
 */
static struct coll_slot *answer_request(struct coll_ofi *ofi, const char *buf, size_t len)
{
	struct coll_receipt_request request;
	struct coll_peer *peer;

	if (len < sizeof(request) || len > ofi->port.slot_size)
		return NULL;
	memcpy(&request, buf + len - sizeof(request), sizeof(request));
	if (coll_ofi_peer(&ofi->base, &request.sender, &peer))
		return NULL;
	return send_receipt(ofi, coll_ofi_peer_of(peer), request.id);
}

bool coll_ofi_answer(struct coll_ofi *ofi, const struct fi_cq_tagged_entry *entry)
{
	struct coll_slot *slot = entry->op_context, *waiting = NULL;

	if (slot->role == COLL_SLOT_RECV)
		waiting = send_receipt(ofi, slot->peer, slot->tag);
	else if ((entry->tag & (COLL_TAG_SHORT | COLL_TAG_WANTS_RECEIPT)) == COLL_TAG_WANTS_RECEIPT)
		waiting = answer_request(ofi, slot->buf, entry->len);
	if (!waiting)
		return true;
	waiting->purpose = COLL_LATE_RECEIPT;
	memcpy(waiting->buf + waiting->len, entry, sizeof(*entry));
	return false;
}

bool coll_ofi_receipt_done(struct coll_ofi *ofi, struct coll_slot *slot,
			   struct fi_cq_tagged_entry *entry)
{
	bool late = slot->purpose == COLL_LATE_RECEIPT;

	if (late)
		memcpy(entry, slot->buf + slot->len, sizeof(*entry));
	coll_port_release(&ofi->port, slot);
	return late;
}
