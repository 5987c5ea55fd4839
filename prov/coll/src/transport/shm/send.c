/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A short message is copied into the channel. A longer one goes in pieces through chunks of the
 * sender's pool, each written once however many peers read it. If slow readers hold every chunk,
 * the pieces go through the channel too.
 */
#include "transport/shm/send.h"

#include "base/cache.h"
#include "transport/shm/channel.h"

/* Enough to keep a reader busy; and all that it could want when it next gets a core. */
#define CHUNKS_PER_PEER 16
#define CHUNKS_PER_PEER_OVERSUBSCRIBED 64
#define BUFFER_MAX (8 * COLL_KIB)

struct notice {
	struct coll_list entry;
	struct coll_hdr hdr;
	size_t len;
	char payload[COLL_MAX_NOTICE];
};

static bool buffer_has_room(struct coll_shm_peer *peer, uint32_t end)
{
	if (end - peer->seen_read_at > peer->buffer_size)
		coll_channel_refresh(peer);
	return end - peer->seen_read_at <= peer->buffer_size;
}

/* Takes the lines for another such piece from the peer's cache now, while nobody waits. */
static void claim_lines(struct coll_shm_peer *peer, size_t len)
{
	uint32_t end = peer->write_at + len;

	if (end - peer->seen_read_at > peer->buffer_size)
		return;
	for (uint32_t at = peer->write_at; (int32_t) (end - at) > 0; at += COLL_CACHE_LINE)
		coll_prefetch_for_write(coll_channel_buffer(peer, peer->out, at));
}

static bool put_in_buffer(struct coll_shm_peer *peer, struct coll_record *record,
			  const struct coll_hdr *hdr, const void *data, size_t offset, size_t len)
{
	uint32_t at = peer->write_at, left = peer->buffer_size - (at & (peer->buffer_size - 1));

	if (len > left)
		at += left;
	if (!buffer_has_room(peer, at + coll_buffer_span(len)))
		return false;
	memcpy(coll_channel_buffer(peer, peer->out, at), data, len);
	peer->write_at = at + coll_buffer_span(len);
	record->hdr = *hdr;
	record->piece.offset = offset;
	record->piece.len = len;
	record->piece.at = at;
	coll_channel_publish(peer, record, COLL_RECORD_BUFFER);
	claim_lines(peer, len);
	return true;
}

bool coll_shm_put(struct coll_peer *base, const struct coll_hdr *hdr, const void *buf, size_t len)
{
	struct coll_shm_peer *peer = coll_shm_peer_of(base);
	struct coll_record *record = coll_unlikely(base->gone) ? NULL : coll_channel_reserve(peer);

	if (coll_unlikely(!record))
		return false;
	if (len > sizeof(record->data))
		return put_in_buffer(peer, record, hdr, buf, 0, len);
	/* The peer spins on the first line, so that one is written last. */
	if (len > COLL_FIRST_LINE_DATA)
		memcpy(record->data + COLL_FIRST_LINE_DATA,
		       (const char *) buf + COLL_FIRST_LINE_DATA, len - COLL_FIRST_LINE_DATA);
	coll_copy(record->data, buf, MIN(len, COLL_FIRST_LINE_DATA));
	record->hdr = *hdr;
	record->inline_len = len;
	coll_channel_publish(peer, record, COLL_RECORD_INLINE);
	if (len > COLL_FIRST_LINE_DATA)
		coll_prefetch_for_write(coll_channel_next_out(peer)->data + COLL_FIRST_LINE_DATA);
	return true;
}

/* Looking at a reader's progress costs a cache miss, and an untouched chunk costs memory. */
static int take_chunk(struct coll_shm_peer *peer)
{
	struct coll_segment *segment = peer->segment;
	struct coll_chunks *pool = &segment->chunks;

	if (pool->touched < segment->shm->chunks_in_turn)
		return coll_chunks_take_untouched(pool);
	coll_list_foreach_safe (&segment->readers, struct coll_shm_peer, reader, reader) {
		if (pool->free_count)
			break;
		coll_channel_refresh(reader);
	}
	return pool->free_count ? coll_chunks_take_free(pool) : coll_chunks_take_untouched(pool);
}

static void fill_chunk(struct coll_shm_peer *peer, int chunk, const void *data, size_t len,
		       bool streamed)
{
	char *to = peer->segment->pool + chunk * COLL_CHUNK_SIZE;

	if (streamed) {
		coll_stream(to, data, len);
		coll_stream_fence();
	} else {
		coll_copy_to_shared(to, data, len);
	}
}

/* A piece of a send, as bytes in a row. */
static const void *bytes_of(struct coll_shm_peer *peer, const struct coll_xfer *xfer, size_t len)
{
	char *bounce = peer->segment->shm->bounce;

	if (coll_likely(!xfer->packers))
		return xfer->buf + xfer->moved;
	coll_xfer_read(xfer, bounce, xfer->moved, len);
	return bounce;
}

static void publish_chunk(struct coll_shm_peer *peer, struct coll_record *record, int chunk,
			  enum coll_record_type type)
{
	peer->chunk_of[peer->written & (peer->records - 1)] = chunk + 1;
	if (!peer->chunk_count++)
		coll_list_append(&peer->segment->readers, &peer->reader);
	record->piece.at = chunk * COLL_CHUNK_SIZE;
	coll_channel_publish(peer, record, type);
}

/* Returns false if there is no chunk to be had. */
static bool put_in_chunk(struct coll_shm_peer *peer, struct coll_record *record,
			 struct coll_xfer *xfer)
{
	size_t offset = xfer->moved,
	       len = MIN(xfer->len - offset, COLL_CHUNK_SIZE - offset % COLL_CHUNK_SIZE);
	struct coll_chunks *pool = &peer->segment->chunks;
	int chunk = xfer->fanout > 1 ? coll_chunks_find(pool, xfer->content, offset, len)
				     : COLL_NO_CHUNK;

	if (chunk == COLL_NO_CHUNK) {
		chunk = take_chunk(peer);
		if (chunk == COLL_NO_CHUNK)
			return false;
		if (xfer->packers && !xfer->streamed)
			coll_xfer_read(xfer, peer->segment->pool + chunk * COLL_CHUNK_SIZE, offset,
				       len);
		else
			fill_chunk(peer, chunk, bytes_of(peer, xfer, len), len, xfer->streamed);
		if (xfer->fanout > 1)
			coll_chunks_share(pool, chunk, xfer->content, offset, len);
	}
	record->hdr = xfer->hdr;
	record->piece.offset = offset;
	record->piece.len = len;
	publish_chunk(peer, record, chunk, COLL_RECORD_CHUNK);
	xfer->moved += len;
	return true;
}

static bool may_have_chunk(struct coll_shm_peer *peer)
{
	size_t share = peer->segment->shm->oversubscribed ? CHUNKS_PER_PEER_OVERSUBSCRIBED
							  : CHUNKS_PER_PEER;

	if (peer->chunk_count >= share)
		coll_channel_refresh(peer);
	return peer->chunk_count < share;
}

static bool put_piece(struct coll_shm_peer *peer, struct coll_xfer *xfer)
{
	size_t len = MIN(xfer->len - xfer->moved, MIN(peer->buffer_size / 4, BUFFER_MAX));
	struct coll_record *record = coll_channel_reserve(peer);

	if (!record)
		return false;
	if (len < xfer->len || xfer->fanout > 1 || xfer->streamed) {
		if (!may_have_chunk(peer))
			return false;
		if (put_in_chunk(peer, record, xfer))
			return true;
		/* Its own chunks will soon be free again. */
		if (peer->chunk_count)
			return false;
	}
	if (!put_in_buffer(peer, record, &xfer->hdr, bytes_of(peer, xfer, len), xfer->moved, len))
		return false;
	xfer->moved += len;
	return true;
}

/* Moves what there is room for, and returns whether that was all. */
static bool advance(struct coll_shm_peer *peer, struct coll_xfer *xfer)
{
	if (xfer->len <= COLL_SHM_PUT_MAX)
		return coll_shm_put(&peer->base, &xfer->hdr, bytes_of(peer, xfer, xfer->len),
				    xfer->len);
	while (xfer->moved < xfer->len) {
		if (!put_piece(peer, xfer))
			return false;
	}
	return true;
}

/* Now and then a message is preceded by a chunk that tells how far away the peer is. */
static void sample_distance(struct coll_shm_peer *peer, size_t len)
{
	static const char filler[COLL_SAMPLE_SIZE];
	struct coll_record *record;
	enum coll_sample sample;
	int chunk;

	if (peer->sample)
		coll_channel_refresh(peer);
	sample = peer->sample ? COLL_SAMPLE_NONE : coll_distance_pick(&peer->distance, len);
	record = sample ? coll_channel_reserve(peer) : NULL;
	chunk = record ? take_chunk(peer) : COLL_NO_CHUNK;
	if (chunk == COLL_NO_CHUNK)
		return;
	fill_chunk(peer, chunk, filler, sizeof(filler), sample == COLL_SAMPLE_STREAMED);
	publish_chunk(peer, record, chunk, COLL_RECORD_SAMPLE);
	peer->sample = sample;
	peer->sample_stamp = peer->written;
}

static void add_to_backlog(struct coll_shm_peer *peer, struct coll_list *list,
			   struct coll_list *entry)
{
	coll_list_append(list, entry);
	peer->backlog++;
	coll_peer_await(&peer->base);
}

static void take_from_backlog(struct coll_shm_peer *peer, struct coll_list *entry)
{
	coll_list_remove(entry);
	peer->backlog--;
}

int coll_shm_send(struct coll_xfer *xfer)
{
	struct coll_shm_peer *peer = coll_shm_peer_of(xfer->peer);

	if (peer->base.gone)
		return -FI_ECONNRESET;
	if (peer->segment->shm->samples_distance && xfer->len > COLL_SAMPLE_SIZE)
		sample_distance(peer, xfer->len);
	/* Earlier sends are needed first. */
	if (coll_list_empty(&peer->blocked) && advance(peer, xfer))
		return 0;
	add_to_backlog(peer, &peer->blocked, &xfer->entry);
	return COLL_SEND_PENDING;
}

void coll_shm_withdraw(struct coll_xfer *xfer)
{
	if (!coll_list_empty(&xfer->entry))
		take_from_backlog(coll_shm_peer_of(xfer->peer), &xfer->entry);
}

int coll_shm_notify(struct coll_peer *base, const struct coll_hdr *hdr, const void *payload,
		    size_t len)
{
	struct coll_shm_peer *peer = coll_shm_peer_of(base);
	struct notice *notice;

	if (base->gone)
		return -FI_ECONNRESET;
	if (coll_shm_put(base, hdr, payload, len))
		return 0;
	notice = coll_pool_get(peer->segment->shm->pool, sizeof(*notice));
	if (!notice)
		return -FI_ENOMEM;
	notice->hdr = *hdr;
	notice->len = len;
	coll_copy(notice->payload, payload, len);
	add_to_backlog(peer, &peer->notices, &notice->entry);
	base->transport->unsent++;
	return 0;
}

static void drop_notice(struct coll_shm_peer *peer, struct notice *notice)
{
	take_from_backlog(peer, &notice->entry);
	coll_pool_put(peer->segment->shm->pool, notice, sizeof(*notice));
	peer->base.transport->unsent--;
}

void coll_shm_forget(struct coll_peer *base, uint32_t handle, uint32_t path)
{
	struct coll_shm_peer *peer = coll_shm_peer_of(base);

	coll_list_foreach_safe (&peer->notices, struct notice, notice, entry) {
		if (notice->hdr.handle == handle && notice->hdr.path == path)
			drop_notice(peer, notice);
	}
}

static void end_first_send(struct coll_shm_peer *peer, int status)
{
	struct coll_xfer *xfer = coll_list_first(&peer->blocked, struct coll_xfer, entry);

	take_from_backlog(peer, &xfer->entry);
	peer->base.transport->user->returned(xfer, status);
}

bool coll_shm_resume(struct coll_shm_peer *peer)
{
	uint32_t written = peer->written;

	coll_list_foreach_safe (&peer->notices, struct notice, notice, entry) {
		if (!coll_shm_put(&peer->base, &notice->hdr, notice->payload, notice->len))
			break;
		drop_notice(peer, notice);
	}
	while (!coll_list_empty(&peer->blocked) &&
	       advance(peer, coll_list_first(&peer->blocked, struct coll_xfer, entry)))
		end_first_send(peer, 0);
	return peer->written != written;
}

void coll_shm_fail_sends(struct coll_shm_peer *peer)
{
	coll_list_foreach_safe (&peer->notices, struct notice, notice, entry)
		drop_notice(peer, notice);
	while (!coll_list_empty(&peer->blocked))
		end_first_send(peer, -FI_ECONNRESET);
}
