/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the CQ, and hands each entry to its transfer or to the user. */
#include "transport/ofi/progress.h"

#include <stdlib.h>

#include "transport/ofi/batch.h"
#include "transport/ofi/compat.h"
#include "transport/ofi/direct.h"
#include "transport/ofi/eager.h"
#include "transport/ofi/frame.h"
#include "transport/ofi/greeting.h"
#include "transport/ofi/notice.h"
#include "transport/ofi/peer.h"
#include "transport/ofi/receipt.h"
#include "transport/ofi/sink.h"

#define CQ_BATCH 16

static void finish_transfer(struct coll_ofi *ofi, struct coll_slot *slot, size_t len, int err)
{
	if (slot->receipt && slot->owner && !err)
		slot->posted = false;
	else if (slot->purpose == COLL_PIECE)
		coll_ofi_piece_done(ofi, slot, err);
	else if (slot->purpose == COLL_BATCH)
		coll_ofi_batch_done(ofi, slot, err);
	else if (slot->purpose == COLL_NOTICE)
		coll_ofi_notice_done(ofi, slot, err);
	else if (slot->purpose == COLL_WHOLE)
		coll_ofi_direct_done(ofi, slot, len, err);
	else
		coll_ofi_sink_done(ofi, slot, err);
}

static void read_receipt(struct coll_ofi *ofi, const char *buf)
{
	struct coll_slot *sent;
	uint64_t id;

	memcpy(&id, buf, sizeof(id));
	sent = coll_ofi_take_receipt(ofi, id);
	if (sent)
		finish_transfer(ofi, sent, 0, 0);
}

/* The user's groups are all that tells who sent a message. */
static struct coll_peer *read_marks(struct coll_ofi *ofi, const struct coll_hdr *hdr, uint64_t tag)
{
	struct coll_peer *peer = ofi->base.user->sender_of(ofi->base.user, hdr);

	if (!peer || peer->transport != &ofi->base)
		return NULL;
	peer->connected = true;
	coll_ofi_marks_read(coll_ofi_peer_of(peer), tag);
	return peer;
}

static bool read_batch(struct coll_ofi *ofi, uint64_t tag, const char *buf, size_t len)
{
	uint32_t count = coll_frame_count_records(tag, buf, len, ofi->port.slot_size);

	for (uint32_t i = 0; i < count; i++) {
		struct coll_batch_record record;
		struct coll_msg msg = { .hdr = &record.hdr, .data = buf + sizeof(record) };

		memcpy(&record, buf, sizeof(record));
		msg.len = record.len;
		msg.peer = read_marks(ofi, &record.hdr, tag);
		ofi->base.user->deliver(ofi->base.user, &msg);
		buf += coll_frame_record_size(record.len);
	}
	return count;
}

/* Returns false if it is malformed. */
static bool read_frame(struct coll_ofi *ofi, const struct fi_cq_tagged_entry *entry,
		       const char *buf)
{
	uint64_t tag = ofi->one_tag && entry->flags & FI_REMOTE_CQ_DATA ? entry->data : entry->tag;
	struct coll_hdr hdr;
	struct coll_msg msg;

	if (tag == COLL_TAG_RECEIPT && entry->len >= sizeof(uint64_t)) {
		read_receipt(ofi, buf);
		return true;
	}
	if (coll_frame_has(tag, COLL_TAG_BATCH))
		return read_batch(ofi, tag, buf, entry->len);
	if (!coll_frame_decode(tag, entry->data, buf, entry->len, ofi->port.slot_size, &hdr, &msg))
		return false;
	if (coll_frame_needs_sender(&hdr))
		coll_ofi_find_sender(ofi, tag, buf, entry->len, &msg.peer);
	else
		msg.peer = read_marks(ofi, &hdr, tag);
	if (coll_hdr_kind(&hdr) == COLL_MSG_RECALL || coll_hdr_kind(&hdr) == COLL_MSG_RECALLED)
		coll_ofi_hear_recall(ofi, &msg);
	else
		ofi->base.user->deliver(ofi->base.user, &msg);
	return true;
}

static void read_mailbox(struct coll_ofi *ofi, const struct fi_cq_tagged_entry *entry)
{
	struct coll_slot *slot = entry->op_context;

	coll_list_remove(&slot->entry);
	coll_list_append(&ofi->spent, &slot->entry);
	if (!read_frame(ofi, entry, slot->buf))
		COLL_WARN(FI_LOG_EP_DATA, "dropped a malformed message of %zu bytes", entry->len);
}

static void read_message(struct coll_ofi *ofi, const struct fi_cq_tagged_entry *entry)
{
	struct coll_slot *slot = entry->op_context;

	if (slot->role == COLL_SLOT_MAILBOX)
		read_mailbox(ofi, entry);
	else
		finish_transfer(ofi, slot, entry->len, 0);
}

/* For all but a receive that succeeded. */
static void finish_slot(struct coll_ofi *ofi, struct coll_slot *slot, int err)
{
	if (slot->role == COLL_SLOT_MAILBOX || slot->purpose == COLL_RECEIPT)
		coll_port_release(&ofi->port, slot);
	else if (slot->purpose == COLL_GREETING)
		coll_ofi_greeting_done(ofi, slot);
	else
		finish_transfer(ofi, slot, 0, err);
}

void coll_ofi_post_failed(struct coll_port *port, struct coll_slot *slot, int err)
{
	finish_slot(coll_container(port, struct coll_ofi, port), slot, err);
}

static COLL_COLD void read_error(struct coll_ofi *ofi)
{
	struct coll_cq_entry error = { 0 };
	struct coll_slot *slot;

	if (fi_cq_readerr(ofi->cq, (struct fi_cq_err_entry *) &error, 0) != 1)
		return;
	if (abs(error.err) != FI_ECANCELED)
		COLL_WARN(FI_LOG_EP_DATA, "the lower provider reports: %s",
			  fi_strerror(abs(error.err)));
	slot = error.op_context;
	if (coll_port_owns(&ofi->port, slot) && slot->posted)
		finish_slot(ofi, slot,
			    error.err ? coll_slot_error(&ofi->port, slot, -abs(error.err))
				      : -FI_EIO);
}

static void repost_mailboxes(struct coll_ofi *ofi)
{
	while (!coll_list_empty(&ofi->spent))
		coll_port_release(&ofi->port, coll_list_pop(&ofi->spent, struct coll_slot, entry));
}

static bool is_behind(const struct coll_ofi *ofi)
{
	return !coll_list_empty(&ofi->port.backlog) || !coll_list_empty(&ofi->unanswered);
}

static COLL_COLD bool catch_up(struct coll_ofi *ofi)
{
	bool moved = coll_port_retry(&ofi->port);
	struct fi_cq_tagged_entry entry;

	for (; coll_ofi_answer_again(ofi, &entry); moved = true)
		read_message(ofi, &entry);
	return moved;
}

bool coll_ofi_poll(struct coll_transport *base)
{
	struct coll_ofi *ofi = coll_ofi_of(base);
	struct fi_cq_tagged_entry entries[CQ_BATCH];
	bool moved = !coll_list_empty(&ofi->holding);
	ssize_t count;

	if (moved)
		coll_ofi_flush(ofi);
	ofi->polls++;
	repost_mailboxes(ofi);
	if (coll_unlikely(is_behind(ofi)))
		moved |= catch_up(ofi);
	count = fi_cq_read(ofi->cq, entries, CQ_BATCH);
	if (count == -FI_EAVAIL)
		read_error(ofi);
	for (ssize_t i = 0; i < count; i++) {
		struct coll_slot *slot = entries[i].op_context;

		/* Some providers complete an inject, with no context. */
		if (coll_unlikely(!slot))
			continue;
		if (slot->role == COLL_SLOT_SEND) {
			((struct coll_ofi_peer *) slot->peer)->base.connected = true;
			finish_slot(ofi, slot, 0);
		} else if (!ofi->uses_receipts || coll_ofi_answer(ofi, &entries[i])) {
			read_message(ofi, &entries[i]);
		}
	}
	return moved || count > 0 || count == -FI_EAVAIL;
}

int coll_ofi_arm(struct coll_transport *base)
{
	struct coll_ofi *ofi = coll_ofi_of(base);
	struct fid *cq = &ofi->cq->fid;

	if (!coll_list_empty(&ofi->holding)) {
		coll_ofi_flush(ofi);
		return 0;
	}
	repost_mailboxes(ofi);
	if (base->wait_fd < 0 || is_behind(ofi) || !coll_list_empty(&ofi->sought))
		return 1;
	return fi_trywait(ofi->fabric, &cq, 1) ? 0 : -1;
}
