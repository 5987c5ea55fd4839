/* SPDX-License-Identifier: BSD-2-Clause */
/* The shared-memory link's life, and the reading of its rings. */
#include <stdlib.h>

#include "base/cache.h"
#include "link/shm/ring.h"

/* Enough to keep a reader busy, and few enough to stay in the caches. */
#define CHUNKS_PER_PEER 16
#define CHUNKS_PER_PEER_CROWDED 64
#define LINES_POLLED 5

static bool deliver_part(struct coll_shm_peer *peer, const struct coll_record *record,
			 uint32_t type, uint32_t len)
{
	struct coll_link_user *user = peer->base.link->user;
	struct coll_msg msg = { .hdr = &record->hdr, .offset = record->part.offset };
	struct coll_loan loan = { .lender = &peer->base,
				  .address = record->part.address,
				  .ticket = record->part.ticket,
				  .id = record->part.loan,
				  .timed = record->part.timed };

	if (type == COLL_RECORD_PIECE) {
		msg.data = record + 1;
		msg.len = len;
		return user->deliver(user, &msg);
	}
	msg.loan = &loan;
	msg.len = record->part.len;
	if (type == COLL_RECORD_LOAN && loan.id < COLL_LOANS &&
	    (loan.id >= COLL_CHUNKS ||
	     (msg.len <= COLL_CHUNK_SIZE && loan.address <= COLL_CHUNK_SIZE - msg.len))) {
		peer->chunks_borrowed += loan.id < COLL_CHUNKS;
		coll_shm_note_lead(peer, record->part.trade, record->part.mover);
		return user->deliver(user, &msg);
	}
	COLL_WARN(FI_LOG_EP_DATA, "dropped a malformed record");
	return false;
}

/* Returns whether the user has work to do. */
static COLL_HOT bool read_record(struct coll_shm *link, struct coll_shm_peer *peer,
				 const struct coll_record *record)
{
	uint32_t type = record->type, len = record->len;
	uint32_t span = coll_record_span(coll_record_lines(type, len));
	uint32_t left = COLL_RING_LINES - peer->read_at;
	bool stop = false;

	if (coll_unlikely(type == COLL_RECORD_WRAP || span > left)) {
		span = left;
	} else if (coll_likely(type == COLL_RECORD_WHOLE)) {
		struct coll_msg msg = { .hdr = &record->hdr, .data = record->data, .len = len };

		stop = link->base.user->deliver(link->base.user, &msg);
	} else {
		stop = deliver_part(peer, record, type, len);
	}
	coll_ring_consume(peer, span);
	return stop;
}

static COLL_HOT void prefetch_data(const struct coll_shm_peer *peer, uint32_t lines)
{
	for (uint32_t i = 1; i < lines; i++)
		__builtin_prefetch((const char *) peer->in +
				   (peer->read_at + i) * sizeof(struct coll_record));
}

static const void *shm_take(struct coll_peer *base, const struct coll_hdr *hdr, size_t len)
{
	struct coll_shm_peer *peer = coll_shm_peer_of(base);
	const struct coll_record *record = coll_ring_peek(peer);
	uint32_t lines = coll_record_lines(COLL_RECORD_WHOLE, len), span = coll_record_span(lines);

	if (coll_unlikely(record && record->type == COLL_RECORD_WRAP)) {
		coll_ring_consume(peer, COLL_RING_LINES - peer->read_at);
		record = coll_ring_peek(peer);
	}
	if (!record) {
		/* A few lines can come together with the stamp's, rather than after it. */
		if (lines <= LINES_POLLED)
			prefetch_data(peer, lines);
		return NULL;
	}
	prefetch_data(peer, lines);
	/* An answer is likely, and its line can be on its way while the caller prepares it. */
	coll_prefetch_for_write(&peer->out->ring[peer->write_at]);
	if (coll_unlikely(record->type != COLL_RECORD_WHOLE || record->len != len ||
			  memcmp(&record->hdr, hdr, sizeof(*hdr)) != 0 ||
			  span > COLL_RING_LINES - peer->read_at))
		return COLL_OTHER_MESSAGE;
	/* This record's lines are given back with the next one's. */
	coll_ring_give_back(peer);
	coll_ring_pass(peer, span);
	return record->data;
}

/* Lending to one peer may collect another's returns, and leave its send ready to end. */
static bool resume_all(struct coll_shm *link)
{
	uint32_t returns = link->returns;
	bool moved = false;

	for (uint32_t i = 0; i < link->live_count; i++)
		moved |= coll_shm_resume(link, link->live[i]);
	return moved || link->returns != returns;
}

/*
 * It stops as soon as the user has work, and leaves later messages in their ring, where they need
 * no copy. The next poll starts after that peer, so that none is starved.
 */
static bool shm_poll(struct coll_link *base)
{
	struct coll_shm *link = coll_shm_of(base);
	bool moved = coll_unlikely(link->unfinished) && resume_all(link);

	for (uint32_t left = link->live_count; left; left--) {
		struct coll_shm_peer *peer = link->live[link->next_poll];
		const struct coll_record *record;

		if (++link->next_poll == link->live_count)
			link->next_poll = 0;
		for (int i = 0; i < COLL_RING_LINES && (record = coll_ring_peek(peer)); i++) {
			if (read_record(link, peer, record))
				return true;
			moved = true;
		}
	}
	return moved;
}

/* What a peer sent before it left still counts. */
void coll_shm_bury(struct coll_shm *link, struct coll_shm_peer *peer)
{
	const struct coll_record *record;

	if (peer->in) {
		while ((record = coll_ring_peek(peer)))
			read_record(link, peer, record);
		while (coll_shm_collect(link, peer) || coll_shm_resume(link, peer))
			continue;
	}
	peer->base.gone = true;
	coll_shm_write_off(link, peer);
	coll_shm_fail_sends(link, peer);
	coll_shm_drop_peer(link, peer);
}

static bool shm_tick(struct coll_link *base, uint64_t now_ms, bool watch)
{
	struct coll_shm *link = coll_shm_of(base);
	bool moved;

	if (link->unfinished && now_ms != link->last_tick_ms) {
		for (uint32_t i = 0; i < link->live_count; i++) {
			coll_list_foreach (&link->live[i]->blocked, struct coll_xfer, xfer, entry)
				xfer->stalls += xfer->stalls < UINT8_MAX;
		}
	}
	link->last_tick_ms = now_ms;
	if (!watch)
		return false;
	/* News of a fault may lie in a ring that nothing else reads, and precedes a peer's end. */
	moved = shm_poll(base);
	return coll_shm_watch(link) || moved;
}

static int shm_arm(struct coll_link *base)
{
	struct coll_shm *link = coll_shm_of(base);
	struct coll_shm_head *head = (struct coll_shm_head *) link->common;
	uint32_t sleeps =
		atomic_load_explicit(&head->sleep, memory_order_relaxed) | COLL_WANTS_ROOM;

	atomic_store_explicit(&head->sleep, sleeps + 1 + (link->unfinished ? COLL_WANTS_ROOM : 0),
			      memory_order_relaxed);
	/* With the fence in coll_shm_wake: we see the peer's write, or it sees ours. */
	atomic_thread_fence(memory_order_seq_cst);
	return shm_poll(base) ? 0 : -1;
}

static int shm_grant(struct coll_xfer *xfer, bool asked)
{
	const uint64_t no_cookie = 0;

	return coll_shm_notify(xfer->peer, &xfer->hdr, &no_cookie, sizeof(no_cookie));
}

static void shm_close(struct coll_link *base)
{
	struct coll_shm *link = coll_shm_of(base);

	coll_list_foreach (&link->peers, struct coll_shm_peer, peer, entry)
		coll_shm_fail_sends(link, peer);
	coll_shm_destroy(link);
	free(link);
}

static const struct coll_link_ops shm_ops = {
	.put = coll_shm_put,
	.take = shm_take,
	.send = coll_shm_send,
	.notify = coll_shm_notify,
	.grant = shm_grant,
	.redeem = coll_shm_redeem,
	.discard = coll_shm_discard,
	.withdraw = coll_shm_withdraw,
	.forget = coll_shm_forget,
	.poll = shm_poll,
	.tick = shm_tick,
	.arm = shm_arm,
	.close = shm_close,
};

int coll_shm_open(enum coll_mover mover, bool may_sleep, struct coll_link_user *user,
		  struct coll_pool *pool, struct coll_link **base)
{
	struct coll_shm *link = calloc(1, sizeof(*link));
	int ret;

	if (!link)
		return -FI_ENOMEM;
	link->base = (struct coll_link){ .ops = &shm_ops,
					 .user = user,
					 .put_max = COLL_RECORD_MAX,
					 .eager_max = COLL_RECORD_MAX };
	coll_stock_init(&link->stock, coll_core_cache_size());
	link->mover = mover;
	link->pool = pool;
	link->may_sleep = may_sleep;
	link->chunks_per_peer = CHUNKS_PER_PEER;
	coll_list_init(&link->peers);
	coll_list_init(&link->strangers);
	ret = coll_shm_create(link);
	if (ret) {
		shm_close(&link->base);
		return ret;
	}
	link->last_ticket = link->id >> 1;
	*base = &link->base;
	return 0;
}

uint64_t coll_shm_id(struct coll_link *link)
{
	return coll_shm_of(link)->id;
}

void coll_shm_set_crowded(struct coll_link *link)
{
	coll_shm_of(link)->crowded = true;
	coll_shm_of(link)->chunks_per_peer = CHUNKS_PER_PEER_CROWDED;
}
