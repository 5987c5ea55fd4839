/* SPDX-License-Identifier: BSD-2-Clause */
/* What pieces, batches and notices share on their way to the lower provider. */
#include "transport/ofi/message.h"

#include "transport/ofi/frame.h"
#include "transport/ofi/greeting.h"
#include "transport/ofi/receipt.h"

#define INJECT_MAX 256

static bool inject(struct coll_ofi *ofi, fi_addr_t addr, uint64_t marks, const struct coll_hdr *hdr,
		   const void *buf, size_t len)
{
	char frame[INJECT_MAX];

	if (coll_frame_fits_short(hdr, 0, ofi->short_mask))
		return !fi_tinjectdata(ofi->port.ep, len ? buf : frame, len,
				       coll_frame_short_data(hdr), addr,
				       coll_frame_short_tag(hdr, 0) | marks);
	if (len + sizeof(*hdr) > MIN(ofi->inject_size, sizeof(frame)))
		return false;
	return !fi_tinject(ofi->port.ep, frame, coll_frame_long(frame, hdr, buf, len), addr, marks);
}

bool coll_ofi_inject(struct coll_ofi_peer *peer, const struct coll_hdr *hdr, const void *buf,
		     size_t len)
{
	struct coll_ofi *ofi = coll_ofi_of(peer->base.transport);
	uint64_t marks;

	if (!ofi->inject_size || len > ofi->inject_size || coll_ofi_needs_receipt(peer, len) ||
	    coll_ofi_needs_greeting(peer))
		return false;
	marks = coll_ofi_marks(peer);
	if (!inject(ofi, peer->addr, marks, hdr, buf, len))
		return false;
	peer->base.connected = true;
	coll_ofi_count(peer, len);
	coll_ofi_marks_sent(peer, marks);
	return true;
}

struct coll_slot *coll_ofi_take_slot(struct coll_ofi_peer *peer, enum coll_ofi_purpose purpose,
				     void *owner, size_t payload)
{
	struct coll_ofi *ofi = coll_ofi_of(peer->base.transport);
	size_t room = payload + sizeof(struct coll_hdr) + coll_ofi_return_address_size(ofi);
	struct coll_slot *slot =
		coll_port_take(&ofi->port, COLL_SLOT_SEND, MIN(room, ofi->port.slot_size));

	if (slot) {
		slot->purpose = purpose;
		slot->owner = owner;
		slot->peer = peer;
		slot->addr = peer->addr;
	}
	return slot;
}

/* Returns its bits of the tag. */
static uint64_t add_return_address(struct coll_ofi *ofi, struct coll_slot *slot, bool wants_receipt)
{
	/* It is even, and so no direct transfer's tag. */
	uint64_t id = wants_receipt ? ++ofi->last_cookie << 1 : 0;
	uint64_t size = coll_ofi_return_address_size(ofi);

	coll_ofi_await_receipt(slot, id);
	memcpy(mempcpy(slot->buf + slot->len, &id, sizeof(id)), &ofi->own.address,
	       ofi->base.address_size);
	slot->len += size;
	return COLL_TAG_RETURN_ADDRESS | size << COLL_TAG_PADDING_SHIFT;
}

void coll_ofi_seal(struct coll_ofi *ofi, struct coll_slot *slot, uint64_t tag,
		   enum coll_ofi_answer answer)
{
	if (answer != COLL_NO_ANSWER)
		tag |= add_return_address(ofi, slot, answer == COLL_WANTS_RECEIPT);
	else
		tag |= (uint64_t) coll_slot_pad(&ofi->port, slot) << COLL_TAG_PADDING_SHIFT;
	slot->has_data = ofi->one_tag;
	slot->data = tag;
	slot->tag = ofi->one_tag ? 0 : tag;
}

/* Others may overtake a message in the backlog, so it goes without a mark or an echo. */
int coll_ofi_post(struct coll_ofi *ofi, struct coll_slot *slot)
{
	uint64_t marks = coll_ofi_marks(slot->peer);
	int ret;

	slot->tag |= marks;
	ret = coll_port_post(&ofi->port, slot);
	if (slot->posted)
		coll_ofi_marks_sent(slot->peer, marks);
	else
		slot->tag &= ~marks;
	return ret;
}
