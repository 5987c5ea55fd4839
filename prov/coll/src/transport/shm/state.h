/* SPDX-License-Identifier: BSD-2-Clause */
/* What the shared-memory transport keeps in private memory. */
#ifndef COLL_SHM_STATE_H
#define COLL_SHM_STATE_H

#include <sys/types.h>

#include "transport/shm/chunks.h"
#include "transport/shm/distance.h"
#include "transport/shm/mailbox.h"

struct coll_segment;

struct coll_shm_peer {
	struct coll_peer base;

	/* The channel from it: the records read, and where in the buffer the next piece may be. */
	struct coll_channel *in;
	uint32_t read, read_at;
	/* The channel to it: the same, and how far it was last seen to have got. */
	struct coll_channel *out;
	uint32_t written, write_at;
	uint32_t seen_read, seen_read_at;
	/* From the segment's geometry. */
	uint32_t records, buffer_size;
	/* Nothing has been written to it yet, or it may be asleep. */
	bool needs_doorbell;
	/* How many entries the next two lists have. */
	uint32_t backlog;

	/* Sends and notices that wait for room. */
	struct coll_list blocked, notices;
	struct coll_segment *segment;
	struct coll_shm_entry *entry;
	const char *pool;
	uint32_t last_woken, last_heartbeat;
	pid_t pid; /* 0 until a pull needs it */
	bool logged_pull;
	/* Its heap, as far as that is mapped here; or NULL. */
	char *heap;
	size_t heap_size;

	/* How many chunks it has yet to read; and by record, each one's index plus one. */
	uint32_t chunk_count;
	struct coll_list reader;
	uint8_t chunk_of[COLL_MAX_RECORDS];

	/* The sample that it has yet to time, and that record's stamp. */
	struct coll_distance distance;
	enum coll_sample sample;
	uint32_t sample_stamp;
};

struct coll_shm {
	struct coll_transport base;
	/* Those used last come last. */
	struct coll_list segments;
	struct coll_pool *pool;
	uint64_t id;
	pid_t pid;
	/* A page with the id, which a child of fork finds empty; or NULL. */
	uint64_t *private_id;
	bool may_sleep, oversubscribed;
	/* Whether a peer is far matters only on some processors. */
	bool samples_distance;
	/* How many chunks it writes in turn, even if fewer would do. */
	uint32_t chunks_in_turn;
	/* The last segment that it was offered could not be attached, and not for a shortage. */
	bool cannot_attach;
	/* Where segments are offered; and the socket that wakes it. */
	struct coll_mailbox offers;
	struct coll_fork_guard bell;
	uint64_t checked_ms;
	/* Where a piece is packed if it cannot be in its place. */
	char bounce[COLL_CHUNK_SIZE];
};

struct coll_segment {
	struct coll_list entry;
	struct coll_shm *shm;
	uint64_t id;
	/* The groups and joins that use it. */
	size_t refs;
	int fd;
	char *base;
	struct coll_geometry geometry;
	uint32_t own_index;
	/* The next member to offer it to, and the next whose life is checked. */
	uint32_t offered, checked;

	char *pool;
	struct coll_chunks chunks;
	/* The peers that have chunks to read. */
	struct coll_list readers;
	/* By index. This member's own counts as gone. */
	struct coll_shm_peer peers[];
};

static inline struct coll_shm *coll_shm_of(struct coll_transport *transport)
{
	return coll_container(transport, struct coll_shm, base);
}

static inline struct coll_shm_peer *coll_shm_peer_of(struct coll_peer *peer)
{
	return coll_container(peer, struct coll_shm_peer, base);
}

static inline struct coll_shm_entry *coll_segment_own_entry(const struct coll_segment *segment)
{
	return segment->peers[segment->own_index].entry;
}

static inline _Atomic uint64_t *coll_segment_doorbell(const struct coll_segment *segment,
						      size_t index)
{
	return (_Atomic uint64_t *) (segment->base + segment->geometry.doorbells_at) +
	       index * segment->geometry.doorbell_words;
}

#endif
