/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes and reads frames. */
#include "transport/host/frame.h"

#include "transport/host/op.h"

/* A longer message gains little by waiting for others. */
#define BATCHED_MAX (16 * COLL_KIB)

/* Its data follows, and is padded to a multiple of the record's size. */
struct record {
	struct coll_hdr hdr;
	uint32_t sender;
	uint16_t len, is_last;
};

static size_t size_with(size_t len)
{
	return sizeof(struct record) + roundup(len, sizeof(struct record));
}

/* Returns where its data goes. */
static char *append(struct coll_host_op *frame, const struct coll_hdr *hdr, size_t len,
		    bool is_last)
{
	struct record *record = (struct record *) (frame->buf + frame->len);

	frame->len += size_with(len);
	/* The padding must not carry what the buffer held before. */
	memset(frame->buf + frame->len - sizeof(*record), 0, sizeof(*record));
	*record = (struct record){ *hdr, frame->host->rank, len, is_last };
	return (char *) (record + 1);
}

static void send_batch(struct coll_host_op *frame)
{
	struct record *last = (struct record *) frame->buf;

	while ((char *) last + size_with(last->len) < frame->buf + frame->len)
		last += size_with(last->len) / sizeof(*last);
	last->is_last = true;
	frame->peer->batch = NULL;
	coll_host_op_post(frame);
}

static int hold(struct coll_host *host, struct coll_host_peer *peer, struct coll_xfer *xfer)
{
	if (peer->batch && peer->batch->len + size_with(xfer->len) > COLL_HOST_FRAME_SIZE)
		send_batch(peer->batch);
	if (!peer->batch) {
		peer->batch =
			coll_host_op_create(host, COLL_HOST_FRAME, peer, COLL_HOST_FRAME_SIZE);
		if (!peer->batch)
			return -FI_ENOMEM;
		coll_list_append(&host->batches, &peer->batch->entry);
	}
	coll_xfer_read(xfer, append(peer->batch, &xfer->hdr, xfer->len, false), 0, xfer->len);
	coll_host_op_carry(peer->batch, xfer);
	return COLL_SEND_PENDING;
}

int coll_host_send_eager(struct coll_host *host, struct coll_xfer *xfer)
{
	struct coll_host_peer *peer = coll_host_peer_of(xfer->peer);
	struct coll_host_op *frame;

	if (xfer->may_wait && xfer->len <= BATCHED_MAX)
		return hold(host, peer, xfer);
	frame = coll_host_op_create(host, COLL_HOST_FRAME, peer, size_with(xfer->len));
	if (!frame)
		return -FI_ENOMEM;
	coll_xfer_read(xfer, append(frame, &xfer->hdr, xfer->len, true), 0, xfer->len);
	return coll_host_op_send(frame, xfer);
}

int coll_host_notify(struct coll_peer *peer, const struct coll_hdr *hdr, const void *payload,
		     size_t len)
{
	struct coll_host *host = coll_host_of(peer->transport);
	struct coll_host_op *frame;

	if (peer->gone)
		return -FI_ECONNRESET;
	frame = coll_host_op_create(host, COLL_HOST_FRAME, coll_host_peer_of(peer), size_with(len));
	if (!frame)
		return -FI_ENOMEM;
	coll_copy(append(frame, hdr, len, true), payload, len);
	/* Nobody waits for the others to leave, as a close does for these. */
	frame->is_notice = coll_hdr_kind(hdr) < COLL_MSG_PROBE;
	host->base.unsent += frame->is_notice;
	coll_host_op_post(frame);
	return 0;
}

const struct coll_hdr *coll_host_frame_header(const struct coll_host_op *frame)
{
	return &((const struct record *) frame->buf)->hdr;
}

void coll_host_forget(struct coll_peer *peer, uint32_t handle, uint32_t path)
{
	coll_list_foreach (&coll_host_of(peer->transport)->posted, struct coll_host_op, op, entry) {
		if (!op->is_notice || op->peer != coll_host_peer_of(peer) ||
		    coll_host_frame_header(op)->handle != handle ||
		    coll_host_frame_header(op)->path != path)
			continue;
		op->is_notice = false;
		peer->transport->unsent--;
	}
}

void coll_host_flush(struct coll_host *host)
{
	while (!coll_list_empty(&host->batches))
		send_batch(coll_list_first(&host->batches, struct coll_host_op, entry));
}

void coll_host_read_frame(struct coll_host *host, const char *frame)
{
	for (size_t at = 0; at + sizeof(struct record) <= COLL_HOST_FRAME_SIZE;) {
		const struct record *record = (const struct record *) (frame + at);
		struct coll_msg msg = { .hdr = &record->hdr,
					.data = record + 1,
					.len = record->len };

		at += size_with(record->len);
		if (at > COLL_HOST_FRAME_SIZE || record->sender >= host->size)
			break;
		msg.peer = &host->peers[record->sender].base;
		host->base.user->deliver(host->base.user, &msg);
		if (record->is_last)
			return;
	}
	COLL_WARN(FI_LOG_EP_DATA, "dropped a malformed message");
}
