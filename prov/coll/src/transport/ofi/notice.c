/* SPDX-License-Identifier: BSD-2-Clause */
/* Sends notices, and reports or drops those that cannot leave. */
#include "transport/ofi/notice.h"

#include "base/clock.h"
#include "transport/ofi/frame.h"
#include "transport/ofi/liveness.h"
#include "transport/ofi/message.h"
#include "transport/ofi/receipt.h"

/* A BREAK may be this member's last word, and a close waits for those that are unsent. */
static enum coll_ofi_answer answer_to(const struct coll_ofi_peer *to, const struct coll_hdr *hdr,
				      size_t len)
{
	if (coll_hdr_kind(hdr) == COLL_MSG_BREAK && coll_ofi_needs_receipt(to, len))
		return COLL_WANTS_RECEIPT;
	return coll_frame_needs_sender(hdr) ? COLL_WANTS_REPLY : COLL_NO_ANSWER;
}

int coll_ofi_notify(struct coll_peer *peer, const struct coll_hdr *hdr, const void *payload,
		    size_t len)
{
	struct coll_ofi *ofi = coll_ofi_of(peer->transport);
	struct coll_ofi_peer *to = coll_ofi_peer_of(peer);
	uint32_t kind = coll_hdr_kind(hdr);
	enum coll_ofi_answer answer = answer_to(to, hdr, len);
	struct coll_slot *slot;
	int ret;

	if (peer->gone)
		return -FI_ECONNRESET;
	if (answer == COLL_NO_ANSWER && coll_ofi_inject(to, hdr, payload, len))
		return 0;
	/* Nobody waits for the others to leave, as a close does for these. */
	slot = coll_ofi_take_slot(to, COLL_NOTICE, kind < COLL_MSG_PROBE ? peer : NULL, len);
	if (!slot)
		return ofi->port.shortage;
	coll_ofi_count(to, len);
	slot->len = coll_frame_long(slot->buf, hdr, payload, len);
	coll_ofi_seal(ofi, slot, 0, answer);
	/* A handshake lasts as long as its collective. The rest may be for a peer that is dead. */
	if (kind != COLL_MSG_RTS && kind != COLL_MSG_CTS)
		slot->expires_ms = coll_now_ms() + COLL_NOTICE_LIFE_MS;
	ret = coll_ofi_post(ofi, slot);
	if (ret && coll_frame_needs_sender(hdr))
		coll_ofi_probe_sent(to, ret);
	if (ret)
		coll_port_release(&ofi->port, slot);
	else
		ofi->base.unsent += !!slot->owner;
	return ret;
}

static struct coll_hdr notice_header(const struct coll_slot *slot)
{
	size_t padding = coll_frame_padding(slot->data);
	struct coll_hdr hdr;

	memcpy(&hdr, slot->buf + slot->len - padding - sizeof(hdr), sizeof(hdr));
	return hdr;
}

void coll_ofi_notice_done(struct coll_ofi *ofi, struct coll_slot *slot, int err)
{
	struct coll_hdr hdr = notice_header(slot);
	struct coll_peer *peer = slot->owner;

	if (coll_frame_needs_sender(&hdr))
		coll_ofi_probe_sent(slot->peer, err);
	coll_port_release(&ofi->port, slot);
	if (!peer)
		return;
	ofi->base.unsent--;
	if (err)
		ofi->base.user->lost(ofi->base.user, peer, &hdr, err);
}

static void disown(struct coll_ofi *ofi, struct coll_slot *notice)
{
	ofi->base.unsent--;
	notice->owner = NULL;
	if (!notice->posted)
		coll_port_release(&ofi->port, notice);
}

void coll_ofi_expire_notices(struct coll_ofi *ofi, uint64_t now_ms)
{
	coll_list_foreach_safe (&ofi->port.posted, struct coll_slot, slot, entry) {
		if (slot->purpose == COLL_NOTICE && slot->owner && slot->expires_ms &&
		    now_ms > slot->expires_ms)
			disown(ofi, slot);
	}
}

static void forget_on(struct coll_list *slots, struct coll_peer *peer, uint32_t handle,
		      uint32_t path)
{
	struct coll_ofi *ofi = coll_ofi_of(peer->transport);

	coll_list_foreach_safe (slots, struct coll_slot, slot, entry) {
		if (slot->owner != peer || notice_header(slot).handle != handle ||
		    notice_header(slot).path != path)
			continue;
		disown(ofi, slot);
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
