/* SPDX-License-Identifier: BSD-2-Clause */
/* The ring of records from one member to another. */
#ifndef COLL_SHM_RING_H
#define COLL_SHM_RING_H

#include "link/shm/internal.h"

#define COLL_GAPLESS_LINES 3
#define COLL_MAX_GAP_LINES 16

static inline uint32_t coll_record_lines(uint32_t type, size_t len)
{
	size_t start = type == COLL_RECORD_WHOLE ? offsetof(struct coll_record, data)
						 : sizeof(struct coll_record);

	return (start + len + COLL_CACHE_LINE - 1) / COLL_CACHE_LINE;
}

/*
 * A record's lines and the gap after them. The CPU's prefetcher reads on past a long record, and
 * would take back the lines that the writer has claimed for the next one.
 */
static COLL_HOT uint32_t coll_record_span(uint32_t lines)
{
	return lines <= COLL_GAPLESS_LINES ? lines : lines + MIN(lines, COLL_MAX_GAP_LINES);
}

/* One line more is needed, for the stamp that coll_ring_publish may have to clear. */
static COLL_HOT bool coll_ring_has_room(struct coll_shm_peer *peer, uint32_t lines)
{
	if (coll_likely(peer->write_limit - peer->written > lines))
		return true;
	/* Acquire: the peer has finished reading the lines that it counts. */
	peer->write_limit =
		atomic_load_explicit(&peer->in->consumed, memory_order_acquire) + COLL_RING_LINES;
	return peer->write_limit - peer->written > lines;
}

static COLL_HOT void coll_ring_publish(struct coll_shm_peer *peer, uint32_t type, size_t len,
				       uint32_t lines)
{
	uint32_t at = peer->write_at, stamp = peer->written | COLL_STAMP_VALID;
	uint32_t next = at + lines == COLL_RING_LINES ? 0 : at + lines;
	struct coll_record *ring = peer->out->ring;

	if (coll_unlikely(peer->holds_data[next])) {
		atomic_store_explicit(&ring[next].stamp, 0, memory_order_relaxed);
		peer->holds_data[next] = false;
	}
	ring[at].len = len;
	ring[at].type = type;
	/* Release: the record, its chunk and the cleared stamp come before it. */
	atomic_store_explicit(&ring[at].stamp, stamp, memory_order_release);
	if (lines > 1)
		memset(&peer->holds_data[at + 1], true, lines - 1);
	peer->written += lines;
	peer->write_at = next;
	if (coll_unlikely(peer->may_sleep))
		coll_shm_wake(peer, false);
}

/* Where a record of this many lines can be written, or NULL if the ring is full. */
static COLL_HOT struct coll_record *coll_ring_reserve(struct coll_shm_peer *peer, uint32_t lines)
{
	uint32_t left = COLL_RING_LINES - peer->write_at;

	if (coll_unlikely(lines > left)) {
		if (!coll_ring_has_room(peer, left + lines))
			return NULL;
		coll_ring_publish(peer, COLL_RECORD_WRAP, 0, left);
	} else if (coll_unlikely(!coll_ring_has_room(peer, lines))) {
		return NULL;
	}
	return &peer->out->ring[peer->write_at];
}

static COLL_HOT const struct coll_record *coll_ring_peek(const struct coll_shm_peer *peer)
{
	const struct coll_record *record = &peer->in->ring[peer->read_at];

	/* Acquire: pairs with coll_ring_publish. */
	return atomic_load_explicit(&record->stamp, memory_order_acquire) ==
			       (peer->consumed | COLL_STAMP_VALID)
		       ? record
		       : NULL;
}

static COLL_HOT void coll_ring_pass(struct coll_shm_peer *peer, uint32_t lines)
{
	peer->read_at = peer->read_at + lines == COLL_RING_LINES ? 0 : peer->read_at + lines;
	peer->consumed += lines;
}

static COLL_HOT void coll_ring_give_back(struct coll_shm_peer *peer)
{
	/* Release: our reads of the lines come before the peer's next writes to them. */
	atomic_store_explicit(&peer->out->consumed, peer->consumed, memory_order_release);
	if (coll_unlikely(peer->may_sleep))
		coll_shm_wake(peer, true);
}

static COLL_HOT void coll_ring_consume(struct coll_shm_peer *peer, uint32_t lines)
{
	coll_ring_pass(peer, lines);
	coll_ring_give_back(peer);
}

#endif
