/* SPDX-License-Identifier: BSD-2-Clause */
/* The host transport's life, its large messages, and the ends of its operations. */
#include "transport/host/host.h"

#include <stdlib.h>

#include "base/clock.h"
#include "transport/host/frame.h"
#include "transport/host/op.h"

#define MAILBOXES 8
/* Time for what a peer sent before it left to arrive. */
#define GONE_GRACE_MS 300
/* These messages pile up at a peer that computes. */
#define LOOK_MS 4000

static bool host_put(struct coll_peer *peer, const struct coll_hdr *hdr, const void *buf,
		     size_t len)
{
	return false;
}

static struct coll_host_op *create_direct(struct coll_xfer *xfer, enum coll_host_purpose purpose,
					  bool staged)
{
	struct coll_host_op *op =
		coll_host_op_create(coll_host_of(xfer->peer->transport), purpose,
				    coll_host_peer_of(xfer->peer), staged ? xfer->len : 0);

	if (!op)
		return NULL;
	op->buf = staged ? op->buf : xfer->buf;
	op->len = xfer->len;
	return op;
}

/* Without a cookie, a large message's receiver has had no memory or tag for it. */
static int host_send(struct coll_xfer *xfer)
{
	struct coll_host_op *op;

	if (coll_unlikely(xfer->peer->gone))
		return -FI_ECONNRESET;
	if (xfer->len <= COLL_HOST_EAGER_MAX)
		return coll_host_send_eager(coll_host_of(xfer->peer->transport), xfer);
	if (!xfer->cookie || xfer->cookie > OFI_COLL_MAX_HOST_TAG)
		return -ENOBUFS;
	op = create_direct(xfer, COLL_HOST_DIRECT_SEND, xfer->packers);
	if (!op)
		return -FI_ENOMEM;
	if (xfer->packers)
		coll_xfer_read(xfer, op->buf, 0, xfer->len);
	op->tag = (int) xfer->cookie;
	return coll_host_op_send(op, xfer);
}

static uint64_t bit_of(int tag)
{
	return 1ULL << tag % 64;
}

/* 0 if all are in use. */
static int find_tag(struct coll_host *host)
{
	for (int tried = 0; tried < OFI_COLL_MAX_HOST_TAG; tried++) {
		int tag = (int) (host->last_tag++ % OFI_COLL_MAX_HOST_TAG) + 1;

		if (!(host->tags_in_use[tag / 64] & bit_of(tag)))
			return tag;
	}
	return 0;
}

static bool host_expect(struct coll_xfer *xfer, bool asked)
{
	struct coll_host *host = coll_host_of(xfer->peer->transport);
	int tag = find_tag(host);
	struct coll_host_op *op =
		tag ? create_direct(xfer, COLL_HOST_DIRECT_RECV, xfer->indirect) : NULL;

	if (!op)
		return asked;
	host->tags_in_use[tag / 64] |= bit_of(tag);
	xfer->cookie = op->tag = tag;
	coll_host_op_carry(op, xfer);
	coll_host_op_post(op);
	return true;
}

/* A send from a buffer of our own is left to finish. */
static void host_withdraw(struct coll_xfer *xfer)
{
	struct coll_host_op *op = xfer->held;

	coll_list_remove(&xfer->entry);
	xfer->held = NULL;
	if (op && (!op->room || op->purpose == COLL_HOST_DIRECT_RECV))
		coll_host_op_cancel(op);
}

static void note_failure(struct coll_host *host, struct coll_host_op *op)
{
	if (op->error == -FI_ECONNRESET && !op->peer->absent_ms) {
		op->peer->absent_ms = coll_now_ms();
		host->absent++;
	}
	if (op->is_notice)
		host->base.user->lost(host->base.user, &op->peer->base, coll_host_frame_header(op),
				      op->error);
}

/* The message of a receive that has failed may yet come, so its tag is not used again. */
static void finish(struct coll_host *host, struct coll_host_op *op)
{
	bool received = op->purpose == COLL_HOST_DIRECT_RECV && !op->error;

	if (received)
		host->tags_in_use[op->tag / 64] &= ~bit_of(op->tag);
	if (op->error && !op->withdrawn)
		note_failure(host, op);
	while (!coll_list_empty(&op->xfers)) {
		struct coll_xfer *xfer = coll_list_pop(&op->xfers, struct coll_xfer, entry);

		xfer->held = NULL;
		if (received)
			host->base.user->received(xfer, op->buf);
		else
			host->base.user->returned(xfer, op->error);
	}
	coll_host_op_free(op);
}

/* A mailbox that was read is posted again in the next poll, off the latency path. */
static bool host_poll(struct coll_transport *base)
{
	struct coll_host *host = coll_host_of(base);
	struct coll_host_op *next;
	bool moved = false;

	coll_host_flush(host);
	while (!coll_list_empty(&host->spent))
		coll_host_op_post(coll_list_first(&host->spent, struct coll_host_op, entry));
	for (struct coll_host_op *op = coll_host_take_ended(host); op; op = next) {
		next = op->next_ended;
		moved |= op->purpose != COLL_HOST_MAILBOX || !op->error;
		if (op->purpose != COLL_HOST_MAILBOX) {
			finish(host, op);
			continue;
		}
		coll_list_remove(&op->entry);
		coll_list_append(&host->spent, &op->entry);
		if (!op->error)
			coll_host_read_frame(host, op->buf);
	}
	return moved;
}

static bool host_sweep(struct coll_transport *base, uint64_t now_ms)
{
	struct coll_host *host = coll_host_of(base);

	if (host_poll(base))
		return true;
	for (uint32_t rank = 0; host->absent && rank < host->size; rank++) {
		struct coll_host_peer *peer = &host->peers[rank];

		if (!peer->absent_ms || peer->base.gone || now_ms < peer->absent_ms + GONE_GRACE_MS)
			continue;
		peer->base.gone = true;
		host->absent--;
		return true;
	}
	return false;
}

/* The only evidence is the host's, which any message draws. */
static void host_look_for(struct coll_peer *peer)
{
	struct coll_hdr nothing = { .handle = COLL_ASIDE_HANDLE,
				    .from = coll_hdr_from(COLL_MSG_ALIVE, 0, 0) };

	if (coll_now_ms() - coll_host_peer_of(peer)->looked_ms < LOOK_MS)
		return;
	coll_host_peer_of(peer)->looked_ms = coll_now_ms();
	coll_host_notify(peer, &nothing, NULL, 0);
}

static int host_arm(struct coll_transport *base)
{
	return !host_poll(base);
}

static void free_all(struct coll_list *ops)
{
	while (!coll_list_empty(ops))
		coll_host_op_free(coll_list_first(ops, struct coll_host_op, entry));
}

static void host_close(struct coll_transport *base)
{
	struct coll_host *host = coll_host_of(base);
	struct coll_host_op *next;

	coll_list_foreach (&host->posted, struct coll_host_op, op, entry)
		coll_host_op_cancel(op);
	while (!coll_list_empty(&host->posted)) {
		for (struct coll_host_op *op = coll_host_take_ended(host); op; op = next) {
			next = op->next_ended;
			coll_host_op_free(op);
		}
	}
	free_all(&host->batches);
	free_all(&host->spent);
	free(host);
}

static const struct coll_transport_ops host_ops = {
	.put = host_put,
	.send = host_send,
	.notify = coll_host_notify,
	.forget = coll_host_forget,
	.withdraw = host_withdraw,
	.expect = host_expect,
	.look_for = host_look_for,
	.poll = host_poll,
	.sweep = host_sweep,
	.arm = host_arm,
	.close = host_close,
};

int coll_host_open(const struct ofi_coll_config *config, struct coll_transport_user *user,
		   struct coll_pool *pool, struct coll_transport **base)
{
	struct coll_host *host = calloc(1, sizeof(*host) + config->size * sizeof(*host->peers));

	if (!host)
		return -FI_ENOMEM;
	host->base = (struct coll_transport){
		.ops = &host_ops, .user = user, .eager_max = COLL_HOST_EAGER_MAX, .wait_fd = -1
	};
	host->calls = *config->host;
	host->context = config->context;
	host->pool = pool;
	host->rank = config->rank;
	host->size = config->size;
	host->base.address = &host->rank;
	host->base.address_size = sizeof(host->rank);
	coll_list_init(&host->base.awaited);
	coll_list_init(&host->posted);
	coll_list_init(&host->batches);
	coll_list_init(&host->spent);
	for (uint32_t rank = 0; rank < host->size; rank++) {
		coll_peer_init(&host->peers[rank].base, &host->base);
		host->peers[rank].base.connected = true;
	}
	for (int i = 0; i < MAILBOXES; i++) {
		struct coll_host_op *op =
			coll_host_op_create(host, COLL_HOST_MAILBOX, NULL, COLL_HOST_FRAME_SIZE);

		if (!op) {
			host_close(&host->base);
			return -FI_ENOMEM;
		}
		op->tag = COLL_HOST_MAILBOX_TAG;
		op->len = op->room;
		coll_list_append(&host->spent, &op->entry);
	}
	*base = &host->base;
	return 0;
}

struct coll_peer *coll_host_peer(struct coll_transport *base, uint32_t rank)
{
	return rank < coll_host_of(base)->size ? &coll_host_of(base)->peers[rank].base : NULL;
}
