/* SPDX-License-Identifier: BSD-2-Clause */
/* The records and the buffer between one member and another. */
#ifndef COLL_SHM_CHANNEL_H
#define COLL_SHM_CHANNEL_H

#include "transport/shm/state.h"

/* Reads how far the peer has got, and frees the chunks that it is done with. */
void coll_channel_refresh(struct coll_shm_peer *peer);
/* The same for a peer that will read no more. */
void coll_channel_write_off(struct coll_shm_peer *peer);
/* Tells the peer of new records, or of room, if it would not otherwise notice. */
void coll_channel_ring(struct coll_shm_peer *peer, bool for_room);

/*
 * A piece's bytes in the buffer, and the gap after them. The reader's prefetcher reads on past a
 * piece, and would take back the lines that the writer has claimed for the next one.
 */
static COLL_HOT uint32_t coll_buffer_span(size_t len)
{
	uint32_t span = roundup(len, COLL_LINE_PAIR);

	return span + MIN(span, 2 * COLL_LINE_PAIR);
}

static COLL_HOT char *coll_channel_buffer(const struct coll_shm_peer *peer,
					  struct coll_channel *channel, uint32_t at)
{
	return (char *) &channel->records[peer->records] + (at & (peer->buffer_size - 1));
}

static COLL_HOT struct coll_record *coll_channel_next_out(const struct coll_shm_peer *peer)
{
	return &peer->out->records[peer->written & (peer->records - 1)];
}

static COLL_HOT const struct coll_record *coll_channel_next_in(const struct coll_shm_peer *peer)
{
	return &peer->in->records[peer->read & (peer->records - 1)];
}

/* The record to fill next, or NULL if the channel is full. */
static COLL_HOT struct coll_record *coll_channel_reserve(struct coll_shm_peer *peer)
{
	if (coll_unlikely(peer->written - peer->seen_read == peer->records)) {
		coll_channel_refresh(peer);
		if (peer->written - peer->seen_read == peer->records)
			return NULL;
	}
	return coll_channel_next_out(peer);
}

static COLL_HOT void coll_channel_publish(struct coll_shm_peer *peer, struct coll_record *record,
					  enum coll_record_type type)
{
	record->type = type;
	/* Release: the record and its data come before it. */
	atomic_store_explicit(&record->stamp, ++peer->written, memory_order_release);
	if (coll_unlikely(peer->needs_doorbell))
		coll_channel_ring(peer, false);
}

static COLL_HOT const struct coll_record *coll_channel_peek(const struct coll_shm_peer *peer)
{
	const struct coll_record *record = coll_channel_next_in(peer);

	/* Acquire: pairs with coll_channel_publish. */
	return atomic_load_explicit(&record->stamp, memory_order_acquire) == peer->read + 1 ? record
											    : NULL;
}

static COLL_HOT void coll_channel_consume(struct coll_shm_peer *peer)
{
	/* Release: our reads of the record and its data come before the peer's next writes. */
	atomic_store_explicit(&peer->in->progress, (uint64_t) peer->read_at << 32 | ++peer->read,
			      memory_order_release);
	if (coll_unlikely(peer->needs_doorbell))
		coll_channel_ring(peer, true);
}

#endif
