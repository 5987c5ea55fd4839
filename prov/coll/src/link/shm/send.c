/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sending. Small messages go through the ring. Larger ones are lent: in chunks of the pool, or
 * where they lie. A send that finds the pool pinned asks for a GO and then uses the ring too.
 */
#include "link/shm/ring.h"

/* Ticks without a free chunk, after which the pool counts as pinned. */
#define STALLS_BEFORE_RING 3

struct notice {
	struct coll_list entry;
	struct coll_hdr hdr;
	size_t len;
	char payload[COLL_MAX_NOTICE];
};

/* Takes the lines for another such record from the peer's cache now, while nobody waits. */
static void claim_lines(struct coll_shm_peer *peer, uint32_t lines)
{
	uint32_t at =
		peer->write_at + coll_record_span(lines) > COLL_RING_LINES ? 0 : peer->write_at;

	for (uint32_t i = at + 1; i <= at + lines && i < COLL_RING_LINES; i++)
		coll_prefetch_for_write(&peer->out->ring[i]);
}

bool coll_shm_put(struct coll_peer *base, const struct coll_hdr *hdr, const void *buf, size_t len,
		  uint32_t lag)
{
	struct coll_shm_peer *peer = coll_shm_peer_of(base);
	uint32_t lines = coll_record_lines(COLL_RECORD_WHOLE, len);
	struct coll_record *record;

	if (coll_unlikely(base->gone))
		return false;
	record = coll_ring_reserve(peer, coll_record_span(lines));
	if (coll_unlikely(!record))
		return false;
	/* The peer spins on the first line, so that one is written last, and all at once. */
	if (len > sizeof(record->data)) {
		memcpy(record + 1, (const char *) buf + sizeof(record->data),
		       len - sizeof(record->data));
		memcpy(record->data, buf, sizeof(record->data));
	} else {
		coll_copy(record->data, buf, len);
	}
	record->hdr = *hdr;
	coll_ring_publish(peer, COLL_RECORD_WHOLE, len, coll_record_span(lines));
	if (lines > 1)
		claim_lines(peer, lines);
	return true;
}

static bool put_piece(struct coll_shm_peer *peer, struct coll_xfer *xfer)
{
	size_t len = MIN(xfer->len - xfer->moved, COLL_RECORD_MAX);
	uint32_t span = coll_record_span(coll_record_lines(COLL_RECORD_PIECE, len));
	struct coll_record *record = coll_ring_reserve(peer, span);

	if (!record)
		return false;
	memcpy(record + 1, xfer->buf + xfer->moved, len);
	record->hdr = xfer->hdr;
	record->part.offset = xfer->moved;
	coll_ring_publish(peer, COLL_RECORD_PIECE, len, span);
	xfer->moved += len;
	return true;
}

/* Moves what there is room for. COLL_SEND_PENDING means blocked, unless the xfer is `held`. */
static int advance(struct coll_shm *link, struct coll_shm_peer *peer, struct coll_xfer *xfer)
{
	if (xfer->len <= link->base.eager_max)
		return coll_shm_put(&peer->base, &xfer->hdr, xfer->buf, xfer->len, 0)
			       ? 0
			       : COLL_SEND_PENDING;
	while (xfer->moved < xfer->len) {
		if (xfer->moved >= xfer->shm.until) {
			xfer->shm.mover = xfer->shm.next_mover;
			xfer->shm.timed = xfer->shm.next_timed;
			xfer->shm.until = xfer->len;
		}
		if (!coll_ring_reserve(peer, 1))
			return COLL_SEND_PENDING;
		if (xfer->shm.mover == COLL_MOVER_CMA && coll_shm_lend_private(link, peer, xfer))
			return COLL_SEND_PENDING;
		if (coll_shm_lend_chunks(link, peer, xfer))
			xfer->stalls = 0;
		else if (!xfer->cleared && xfer->stalls >= STALLS_BEFORE_RING)
			return COLL_SEND_NEEDS_GO;
		else if (!xfer->cleared || !put_piece(peer, xfer))
			return COLL_SEND_PENDING;
	}
	return 0;
}

int coll_shm_send(struct coll_xfer *xfer)
{
	struct coll_shm_peer *peer = coll_shm_peer_of(xfer->peer);
	struct coll_shm *link = coll_shm_of(xfer->peer->link);
	int status = COLL_SEND_PENDING;

	if (peer->base.gone)
		return -FI_ECONNRESET;
	if (xfer->len > link->base.eager_max)
		coll_shm_pick_mover(link, peer, xfer);
	else if (!xfer->cleared)
		return COLL_SEND_NEEDS_GO;
	xfer->stalls = 0;
	/* Earlier sends are needed first, and keep their claim on the pool. */
	if (coll_list_empty(&peer->blocked))
		status = advance(link, peer, xfer);
	if (status == COLL_SEND_PENDING && !xfer->held)
		coll_shm_block(link, peer, xfer);
	return status;
}

static void unblock(struct coll_shm *link, struct coll_xfer *xfer)
{
	coll_list_remove(&xfer->entry);
	link->unfinished--;
}

bool coll_shm_withdraw(struct coll_xfer *xfer, bool abandon)
{
	if (xfer->held)
		coll_shm_recall(coll_shm_peer_of(xfer->peer), xfer);
	else if (!coll_list_empty(&xfer->entry))
		unblock(coll_shm_of(xfer->peer->link), xfer);
	return true;
}

int coll_shm_notify(struct coll_peer *base, const struct coll_hdr *hdr, const void *payload,
		    size_t len)
{
	struct coll_shm *link = coll_shm_of(base->link);
	struct notice *notice;

	if (base->gone)
		return -FI_ECONNRESET;
	if (coll_shm_put(base, hdr, payload, len, 0))
		return 0;
	notice = coll_pool_get(link->pool, sizeof(*notice));
	if (!notice)
		return -FI_ENOMEM;
	notice->hdr = *hdr;
	notice->len = len;
	coll_copy(notice->payload, payload, len);
	coll_list_append(&coll_shm_peer_of(base)->notices, &notice->entry);
	link->unfinished++;
	link->base.unsent++;
	return 0;
}

static void drop_notice(struct coll_shm *link, struct notice *notice)
{
	coll_list_remove(&notice->entry);
	coll_pool_put(link->pool, notice, sizeof(*notice));
	link->unfinished--;
	link->base.unsent--;
}

void coll_shm_forget(struct coll_peer *base, uint32_t handle)
{
	coll_list_foreach_safe (&coll_shm_peer_of(base)->notices, struct notice, notice, entry) {
		if (notice->hdr.handle == handle)
			drop_notice(coll_shm_of(base->link), notice);
	}
}

/* It stops at the first send that ends, because lending may have reordered the list. */
bool coll_shm_resume(struct coll_shm *link, struct coll_shm_peer *peer)
{
	uint32_t written = peer->written;
	bool moved = peer->awaited && coll_shm_collect(link, peer);

	coll_list_foreach_safe (&peer->notices, struct notice, notice, entry) {
		if (!coll_shm_put(&peer->base, &notice->hdr, notice->payload, notice->len, 0))
			break;
		drop_notice(link, notice);
	}
	coll_list_foreach_safe (&peer->blocked, struct coll_xfer, xfer, entry) {
		int status = advance(link, peer, xfer);

		if (status == COLL_SEND_PENDING && !xfer->held)
			continue;
		unblock(link, xfer);
		if (!xfer->held)
			link->base.user->returned(xfer, status);
		return true;
	}
	return moved || peer->written != written;
}

void coll_shm_fail_sends(struct coll_shm *link, struct coll_shm_peer *peer)
{
	coll_list_foreach_safe (&peer->notices, struct notice, notice, entry)
		drop_notice(link, notice);
	while (!coll_list_empty(&peer->blocked)) {
		struct coll_xfer *xfer = coll_list_first(&peer->blocked, struct coll_xfer, entry);

		unblock(link, xfer);
		link->base.user->returned(xfer, -FI_ECONNRESET);
	}
}
