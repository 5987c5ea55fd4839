/* SPDX-License-Identifier: BSD-2-Clause */
/* A poll looks only at the awaited peers. The others meet a sweep, if they have ever written. */
#include "transport/shm/receive.h"

#include "base/clock.h"
#include "transport/shm/channel.h"
#include "transport/shm/lock.h"
#include "transport/shm/send.h"
#include "transport/shm/socket.h"

/* A check of who lives takes a quarter of a large node, and so all of it within 0.2 s. */
#define CHECK_EVERY_MS 50
#define CHECKED_AT_LEAST 16
/* Of a piece, while the engine finds its task. */
#define PREFETCHED_BYTES COLL_KIB

static void time_sample(struct coll_shm_peer *peer, const volatile char *chunk)
{
	uint64_t start;

	/* The page's mapping is not to be timed. */
	(void) chunk[2 * COLL_SAMPLE_SIZE - 1];
	start = coll_cycles_between_loads();
	for (size_t at = 0; at < COLL_SAMPLE_SIZE; at += COLL_CACHE_LINE)
		(void) chunk[at];
	peer->in->sample_cost = MIN(coll_cycles_between_loads() - start, INT32_MAX);
}

/* Returns false if the record is no message. */
static bool locate_piece(struct coll_shm_peer *peer, const struct coll_record *record,
			 uint32_t type, struct coll_msg *msg)
{
	uint32_t at = record->piece.at, len = record->piece.len;
	bool is_chunk = at <= COLL_POOL_SIZE - COLL_CHUNK_SIZE;

	msg->offset = record->piece.offset;
	msg->len = len;
	if (type == COLL_RECORD_BUFFER &&
	    len <= peer->buffer_size - (at & (peer->buffer_size - 1))) {
		msg->data = coll_channel_buffer(peer, peer->in, at);
		peer->read_at = at + coll_buffer_span(len);
		for (uint32_t i = 0; i < MIN(len, PREFETCHED_BYTES); i += COLL_CACHE_LINE)
			__builtin_prefetch((const char *) msg->data + i);
		return true;
	}
	if (type == COLL_RECORD_CHUNK && is_chunk && len <= COLL_CHUNK_SIZE) {
		msg->data = peer->pool + at;
		return true;
	}
	if (type == COLL_RECORD_SAMPLE && is_chunk)
		time_sample(peer, peer->pool + at);
	else
		COLL_WARN(FI_LOG_EP_DATA, "dropped a malformed record");
	return false;
}

/* Returns whether the user has work to do. */
static COLL_HOT bool read_record(struct coll_shm_peer *peer, const struct coll_record *record)
{
	struct coll_transport_user *user = peer->base.transport->user;
	struct coll_msg msg = { &record->hdr, record->data, 0, record->inline_len, &peer->base };
	uint32_t type = record->type;
	bool stop = false;

	/* An answer is likely, and its line can be on its way while the caller prepares it. */
	coll_prefetch_for_write(coll_channel_next_out(peer));
	if (coll_likely(type == COLL_RECORD_INLINE && msg.len <= sizeof(record->data)) ||
	    locate_piece(peer, record, type, &msg))
		stop = user->deliver(user, &msg);
	coll_channel_consume(peer);
	return stop;
}

/* A record's second line can come together with its first, rather than after it. */
static COLL_HOT void prefetch_expected(const struct coll_shm_peer *peer)
{
	size_t len = peer->base.expected_len;

	if (len > COLL_FIRST_LINE_DATA && len <= COLL_RECORD_DATA)
		__builtin_prefetch(coll_channel_next_in(peer)->data + COLL_FIRST_LINE_DATA);
}

/* The next poll starts after this peer, so that none is starved. */
static COLL_HOT void go_to_back(struct coll_list *awaited, struct coll_list *entry)
{
	if (entry->next != awaited) {
		coll_list_remove(awaited);
		coll_list_prepend(entry, awaited);
	}
}

/* It stops as soon as the user has work, and leaves later messages where they need no copy. */
bool coll_shm_poll(struct coll_transport *transport)
{
	bool moved = false;

	coll_list_foreach_safe (&transport->awaited, struct coll_shm_peer, peer, base.awaited) {
		const struct coll_record *record;

		if (coll_unlikely(peer->backlog))
			moved |= coll_shm_resume(peer);
		if (coll_unlikely(!coll_peer_has_waiters(&peer->base))) {
			if (!peer->backlog)
				coll_list_remove(&peer->base.awaited);
			continue;
		}
		record = coll_channel_peek(peer);
		if (!record) {
			prefetch_expected(peer);
			continue;
		}
		moved = true;
		if (read_record(peer, record)) {
			go_to_back(&transport->awaited, &peer->base.awaited);
			break;
		}
	}
	return moved;
}

/* Reads at most one channel's worth, since the peer may be writing more. */
static bool drain(struct coll_shm_peer *peer)
{
	const struct coll_record *record;
	uint32_t count = 0;

	for (; count < peer->records && (record = coll_channel_peek(peer)); count++)
		read_record(peer, record);
	return count;
}

static bool drain_segment(struct coll_segment *segment)
{
	_Atomic uint64_t *doorbell = coll_segment_doorbell(segment, segment->own_index);
	bool moved = false;

	for (uint32_t word = 0; word < segment->geometry.doorbell_words; word++) {
		for (uint64_t bits = doorbell[word]; bits; bits &= bits - 1) {
			uint32_t index = 64 * word + __builtin_ctzll(bits);

			if (index < segment->geometry.members)
				moved |= drain(&segment->peers[index]);
		}
	}
	return moved;
}

bool coll_shm_poll_all(struct coll_shm *shm)
{
	bool moved = coll_shm_poll(&shm->base);

	coll_list_foreach (&shm->segments, struct coll_segment, segment, entry)
		moved |= drain_segment(segment);
	return moved;
}

/* Whoever finds a member dead says so in its entry, for the others. */
static bool has_left(struct coll_shm_peer *peer, bool may_ask_kernel)
{
	struct coll_shm_entry *entry = peer->entry;
	uint32_t presence = entry->presence;
	pid_t pid;

	if (presence != COLL_PRESENT || !may_ask_kernel)
		return presence > COLL_PRESENT;
	if (peer->last_heartbeat != entry->heartbeat) {
		peer->last_heartbeat = entry->heartbeat;
		return false;
	}
	if (coll_lock_is_held(peer->segment->fd, peer - peer->segment->peers, &pid))
		return false;
	atomic_compare_exchange_strong(&entry->presence, &presence, COLL_ENDED);
	return true;
}

/* What a peer sent before it left still counts. */
static void bury(struct coll_shm_peer *peer)
{
	struct coll_segment *segment = peer->segment;
	size_t index = peer - segment->peers;

	if (coll_peer_has_waiters(&peer->base) ||
	    coll_segment_doorbell(segment, segment->own_index)[index / 64] >> index % 64 & 1)
		drain(peer);
	peer->base.gone = true;
	coll_channel_write_off(peer);
	coll_shm_fail_sends(peer);
}

static bool check_lives(struct coll_segment *segment)
{
	uint32_t members = segment->geometry.members;
	uint32_t share = MAX(howmany(members, 4), CHECKED_AT_LEAST);
	bool found = false;

	coll_segment_own_entry(segment)->heartbeat++;
	for (uint32_t i = 0; i < members; i++) {
		struct coll_shm_peer *peer = &segment->peers[(segment->checked + i) % members];

		if (!peer->base.gone && has_left(peer, i < share)) {
			bury(peer);
			found = true;
		}
	}
	segment->checked = segment->checked + share < members ? segment->checked + share : 0;
	return found;
}

bool coll_shm_sweep(struct coll_transport *transport, uint64_t now_ms)
{
	struct coll_shm *shm = coll_shm_of(transport);
	bool moved = shm->may_sleep && coll_socket_silence(shm);

	moved |= coll_shm_poll_all(shm);
	if (now_ms - shm->checked_ms < CHECK_EVERY_MS)
		return moved;
	shm->checked_ms = now_ms;
	coll_list_foreach (&shm->segments, struct coll_segment, segment, entry)
		moved |= check_lives(segment);
	return moved;
}
