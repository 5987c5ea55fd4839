/* SPDX-License-Identifier: BSD-2-Clause */
/* The sender's side of loans: filling chunks, lending them or private memory, and the returns. */
#include "base/cache.h"
#include "base/clock.h"
#include "link/shm/ring.h"

/* A copied message of a few chunks goes in smaller pieces, so that the reader starts sooner. */
#define MIN_PIECE (4 * COLL_KIB)
/* Streamed chunks wait for a fence, which takes as long as 6 KiB of data, so they share one. */
#define MAX_BATCH 4
#define MIN_STREAMED_PIECE (16 * COLL_KIB)

static void take_back_chunk(struct coll_shm *link, struct coll_shm_peer *peer, uint16_t index)
{
	if (!(peer->lent[index / 64] & 1ULL << index % 64))
		return;
	peer->lent[index / 64] &= ~(1ULL << index % 64);
	peer->chunks_lent--;
	if (!--link->chunks[index].borrowers)
		coll_stock_put(&link->stock, link->chunks[index].mover, index);
}

static void detach(struct coll_xfer *xfer)
{
	*(struct coll_xfer **) xfer->held = NULL;
	xfer->held = NULL;
}

/* The send goes back to the blocked list, where it ends, or moves what the reader did not take. */
static void take_back_private(struct coll_shm *link, struct coll_shm_peer *peer, unsigned int slot,
			      size_t taken)
{
	struct coll_xfer *xfer = peer->private_loans[slot];

	if (!(peer->private_lent & 1ULL << slot))
		return;
	peer->private_lent &= ~(1ULL << slot);
	peer->awaited--;
	link->unfinished--;
	link->returns++;
	if (!xfer)
		return;
	/* Any other end voids the ticket, since a peer that is written off may read on. */
	if (taken == SIZE_MAX)
		detach(xfer);
	else
		coll_shm_recall(peer, xfer);
	xfer->moved += MIN(taken, xfer->shm.until - xfer->moved);
	coll_list_prepend(&peer->blocked, &xfer->entry);
	link->unfinished++;
}

bool coll_shm_collect(struct coll_shm *link, struct coll_shm_peer *peer)
{
	uint32_t first = peer->returns_read;

	for (;; peer->returns_read++) {
		/* Acquire: the peer has finished reading what it returns. */
		uint32_t word = atomic_load_explicit(
			&peer->in->returns[peer->returns_read % COLL_LOANS], memory_order_acquire);
		uint16_t loan = (word >> COLL_RETURN_VALUE_BITS) % COLL_LOANS;
		size_t value = word & COLL_RETURN_VALUE_MAX;
		bool refused = word & COLL_RETURN_REFUSED;

		if (!(word & COLL_RETURN_LAP) == !(peer->returns_read & COLL_LOANS))
			return peer->returns_read != first;
		if (peer->awaited)
			coll_shm_end_timing(link, peer, loan,
					    refused ? 0 : value * COLL_RETURN_CYCLE_UNIT);
		if (loan < COLL_CHUNKS) {
			take_back_chunk(link, peer, loan);
			continue;
		}
		if (refused && peer->private_loans[loan - COLL_CHUNKS])
			peer->refuses_cma = true;
		take_back_private(link, peer, loan - COLL_CHUNKS,
				  refused ? value * COLL_CHUNK_SIZE : SIZE_MAX);
	}
}

void coll_shm_write_off(struct coll_shm *link, struct coll_shm_peer *peer)
{
	for (uint16_t loan = 0; loan < COLL_LOANS; loan++) {
		coll_shm_end_timing(link, peer, loan, 0);
		if (loan < COLL_CHUNKS)
			take_back_chunk(link, peer, loan);
		else
			take_back_private(link, peer, loan - COLL_CHUNKS, 0);
	}
}

/* The caller has seen that the ring has room. */
static struct coll_record *describe(struct coll_shm_peer *peer, const struct coll_xfer *xfer,
				    uint16_t loan, uint64_t address, size_t len,
				    enum coll_timed timed)
{
	struct coll_record *record = &peer->out->ring[peer->write_at];

	record->hdr = xfer->hdr;
	record->part.offset = xfer->moved;
	record->part.len = len;
	record->part.loan = loan;
	record->part.address = address;
	record->part.timed = timed;
	record->part.trade = xfer->trade;
	record->part.mover = xfer->shm.next_mover;
	return record;
}

bool coll_shm_lend_private(struct coll_shm *link, struct coll_shm_peer *peer,
			   struct coll_xfer *xfer)
{
	size_t len = xfer->shm.until - xfer->moved;
	struct coll_record *record;
	unsigned int slot;

	if (peer->refuses_cma || !~peer->private_lent) {
		xfer->shm.mover = COLL_MOVER_COPY;
		xfer->shm.timed = COLL_UNTIMED;
		return false;
	}
	slot = __builtin_ctzll(~peer->private_lent);
	peer->private_lent |= 1ULL << slot;
	peer->private_loans[slot] = xfer;
	peer->awaited++;
	link->unfinished++;
	xfer->held = &peer->private_loans[slot];
	/* Relaxed: publishing the record orders it. */
	if (!atomic_load_explicit(&peer->tickets[slot], memory_order_relaxed))
		atomic_store_explicit(&peer->tickets[slot], ++link->last_ticket,
				      memory_order_relaxed);
	record = describe(peer, xfer, COLL_CHUNKS + slot, (uintptr_t) xfer->buf + xfer->moved, len,
			  coll_shm_start_timing(link, peer, xfer, COLL_CHUNKS + slot, len, 0));
	record->part.ticket = atomic_load_explicit(&peer->tickets[slot], memory_order_relaxed);
	coll_ring_publish(peer, COLL_RECORD_LOAN, 0, 1);
	return true;
}

void coll_shm_recall(struct coll_shm_peer *peer, struct coll_xfer *xfer)
{
	size_t slot = (struct coll_xfer **) xfer->held - peer->private_loans;

	/* Sequentially consistent: a reader that sees a later write to the buffer sees this too. */
	atomic_store(&peer->tickets[slot], 0);
	detach(xfer);
}

static uint16_t find_chunk(struct coll_shm *link, enum coll_mover mover, bool *fresh)
{
	uint16_t index = coll_stock_take(&link->stock, mover, fresh);

	if (index != COLL_NO_CHUNK)
		return index;
	/* Looking for returns costs a cache miss, so it waits until a few shares are in use. */
	if (link->stock.rounds[mover].had >= 2 * link->chunks_per_peer ||
	    link->stock.untouched == COLL_CHUNKS) {
		for (uint32_t i = 0; i < link->live_count; i++) {
			if (link->live[i]->chunks_lent)
				coll_shm_collect(link, link->live[i]);
		}
	}
	return coll_stock_take_any(&link->stock, mover, fresh);
}

static uint16_t *twin_of(struct coll_shm *link, uint64_t content, size_t offset)
{
	uint64_t start = content * 0x9e3779b97f4a7c15ULL >> 40;

	return &link->twins[(start + offset / COLL_CHUNK_SIZE +
			     offset % COLL_CHUNK_SIZE / COLL_PROBE_SIZE * 32) %
			    COLL_TWINS];
}

static bool holds_piece(const struct coll_shm *link, const struct coll_shm_peer *peer,
			uint16_t index, uint64_t content, size_t offset)
{
	const struct coll_chunk *chunk = &link->chunks[index];

	return chunk->borrowers && chunk->content == content && chunk->offset == offset &&
	       !(peer->lent[index / 64] & 1ULL << index % 64);
}

/* A cleared send gets a second share, because the first may be pinned by what it must overtake. */
static bool within_share(struct coll_shm *link, struct coll_shm_peer *peer, bool cleared)
{
	uint32_t share = link->chunks_per_peer << cleared;

	if (peer->chunks_lent >= share)
		coll_shm_collect(link, peer);
	return peer->chunks_lent < share;
}

static size_t piece_size(const struct coll_xfer *xfer)
{
	size_t pieces = xfer->idle_sender ? 4 : 2;

	if (xfer->shm.mover == COLL_MOVER_STREAM)
		pieces = xfer->idle_sender && xfer->len >= 2 * MIN_STREAMED_PIECE ? 2 : 1;
	return MIN(MAX(xfer->len / pieces + MIN_PIECE - 1, MIN_PIECE) & -MIN_PIECE,
		   COLL_CHUNK_SIZE);
}

static void fill_chunk(struct coll_shm *link, uint16_t index, const struct coll_xfer *xfer,
		       size_t offset, size_t len)
{
	struct coll_chunk *chunk = &link->chunks[index];
	/* Short pieces take turns within a chunk, as chunks do in the stock. */
	size_t start = roundup(chunk->start + chunk->len, MIN_PIECE);
	char *to;

	if (start + len > COLL_CHUNK_SIZE || xfer->shm.timed == COLL_TIME_FETCH)
		start = 0;
	to = link->common + coll_chunk_offset(index) + start;
	if (xfer->shm.mover == COLL_MOVER_STREAM)
		coll_stream(to, xfer->buf + offset, len);
	else
		coll_copy_to_shared(to, xfer->buf + offset, len);
	*chunk = (struct coll_chunk){ .content = xfer->content,
				      .offset = offset,
				      .len = len,
				      .start = start,
				      .mover = xfer->shm.mover };
}

/* Chunks that are lent, but not yet announced. */
struct batch {
	uint16_t chunks[MAX_BATCH];
	size_t count, len;
	/* Whether all were written now, into pages that were there: what a timing needs. */
	bool typical;
};

static bool add_chunk(struct coll_shm *link, struct coll_shm_peer *peer, struct coll_xfer *xfer,
		      struct batch *batch)
{
	size_t offset = xfer->moved + batch->len, piece = piece_size(xfer);
	/* After a probe, pieces get back in step with those that other peers are lent. */
	size_t len = MIN(xfer->shm.until - offset, piece - offset % piece);
	uint16_t *twin = xfer->fanout > 1 ? twin_of(link, xfer->content, offset) : NULL, index;
	bool atypical = true;

	if (twin && xfer->shm.timed != COLL_TIME_FETCH &&
	    holds_piece(link, peer, *twin, xfer->content, offset)) {
		index = *twin;
	} else {
		index = find_chunk(link, xfer->shm.mover, &atypical);
		if (index == COLL_NO_CHUNK)
			return false;
		fill_chunk(link, index, xfer, offset, len);
	}
	if (twin)
		*twin = index;
	link->chunks[index].borrowers++;
	peer->lent[index / 64] |= 1ULL << index % 64;
	peer->chunks_lent++;
	batch->chunks[batch->count++] = index;
	batch->len += link->chunks[index].len;
	batch->typical &= !atypical;
	return true;
}

static size_t batch_limit(struct coll_shm_peer *peer, const struct coll_xfer *xfer)
{
	/* A reader that has nothing else to do waits for the first batch. */
	size_t limit = MIN(xfer->len / ((xfer->idle_sender ? 8 : 2) * COLL_CHUNK_SIZE), MAX_BATCH);

	return xfer->shm.mover == COLL_MOVER_STREAM && limit > 1 && coll_ring_has_room(peer, limit)
		       ? limit
		       : 1;
}

bool coll_shm_lend_chunks(struct coll_shm *link, struct coll_shm_peer *peer, struct coll_xfer *xfer)
{
	/* Past its middle a message meets what most do: a reader at work, and used chunks. */
	bool timed =
		xfer->shm.timed == COLL_TIME_READ &&
		(xfer->shm.until < xfer->len || 2 * (xfer->moved + piece_size(xfer)) > xfer->len);
	size_t limit = batch_limit(peer, xfer);
	struct batch batch = { .typical = true };
	uint64_t cycles;

	if (!within_share(link, peer, xfer->cleared))
		return false;
	cycles = timed ? coll_cycles() : 0;
	while (batch.count < limit && xfer->moved + batch.len < xfer->shm.until &&
	       add_chunk(link, peer, xfer, &batch))
		continue;
	/* The cost of a store shows only once it has left the core. */
	if (timed)
		atomic_thread_fence(memory_order_seq_cst);
	if (xfer->shm.mover == COLL_MOVER_STREAM)
		coll_stream_fence();
	cycles = timed ? (coll_cycles() - cycles) / xfer->fanout : 0;
	for (size_t i = 0; i < batch.count; i++) {
		const struct coll_chunk *chunk = &link->chunks[batch.chunks[i]];
		size_t len = chunk->len;

		describe(peer, xfer, batch.chunks[i], chunk->start, len,
			 (timed && batch.typical) || xfer->shm.timed == COLL_TIME_FETCH
				 ? coll_shm_start_timing(link, peer, xfer, batch.chunks[i], len,
							 cycles * len / batch.len)
				 : COLL_UNTIMED);
		coll_ring_publish(peer, COLL_RECORD_LOAN, 0, 1);
		xfer->moved += len;
	}
	return batch.count;
}
