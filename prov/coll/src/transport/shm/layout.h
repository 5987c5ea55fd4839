/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A segment, which the members of one node share: a head, an entry and a doorbell for each member,
 * a pool of chunks for each, and a channel for each ordered pair. Only pages that are used take
 * memory.
 */
#ifndef COLL_SHM_LAYOUT_H
#define COLL_SHM_LAYOUT_H

#include <stdalign.h>
#include <stdatomic.h>

#include "transport/transport.h"

/* Prefetchers fetch lines in pairs, so what two cores write lies this far apart. */
#define COLL_LINE_PAIR (2 * COLL_CACHE_LINE)
#define COLL_CHUNK_SIZE (32 * COLL_KIB)
#define COLL_CHUNKS 192
#define COLL_POOL_SIZE (COLL_CHUNKS * COLL_CHUNK_SIZE)
#define COLL_MAX_RECORDS 256
/* What a record holds itself, and how much of that shares a line with its stamp. */
#define COLL_RECORD_DATA 96
#define COLL_FIRST_LINE_DATA 32
#define COLL_MAX_SEGMENT_MEMBERS 65536
/* The start of a chunk whose fetch is timed. */
#define COLL_SAMPLE_SIZE (2 * COLL_KIB)

struct coll_segment_head {
	alignas(COLL_LINE_PAIR) uint64_t id;
	uint32_t version, members;
};

enum coll_presence {
	COLL_ABSENT,
	/* Its process holds a lock on the segment's byte of its index. */
	COLL_PRESENT,
	/* It has let go of this segment only. */
	COLL_DETACHED,
	/* Its endpoint has closed, or its process has died. */
	COLL_ENDED,
};

/* The sleep word counts sleeps above this bit, which asks to be woken for room too. */
#define COLL_WANTS_ROOM 1U

/* Entries are in the order of their ids, which the segment's creator writes. */
struct coll_shm_entry {
	alignas(COLL_LINE_PAIR) uint64_t id;
	/* Where its private memory holds its id too; 0 if it cannot be pulled from. */
	uint64_t id_address;
	/* Of its offers. */
	_Atomic uint64_t generation;
	_Atomic uint32_t presence;
	/* Rises while it polls, which spares others a system call. */
	_Atomic uint32_t heartbeat;
	/* 0 if it never sleeps. */
	_Atomic uint32_t sleep;
};

enum coll_record_type {
	/* The whole message is in the record. */
	COLL_RECORD_INLINE,
	/* A piece is in the channel's buffer, or in the sender's pool. */
	COLL_RECORD_BUFFER,
	COLL_RECORD_CHUNK,
	/* No message: the reader is to time the fetch of a chunk's start. */
	COLL_RECORD_SAMPLE,
};

/* It is there once its stamp is its number in the channel, counting from 1. */
struct coll_record {
	alignas(COLL_LINE_PAIR) _Atomic uint32_t stamp;
	uint16_t type, inline_len;
	struct coll_hdr hdr;
	union {
		char data[COLL_RECORD_DATA];
		struct {
			uint32_t offset, len;
			/* In the pool; or in the buffer, counting on through every lap. */
			uint32_t at;
		} piece;
	};
};

/* The reader writes the first line, and the sender the rest. The buffer follows the records. */
struct coll_channel {
	/* Where in the buffer the reader has got to, above how many records it has read. */
	alignas(COLL_LINE_PAIR) _Atomic uint64_t progress;
	/* The cycles that the last sample took. */
	_Atomic uint32_t sample_cost;
	alignas(COLL_LINE_PAIR) struct coll_record records[];
};

struct coll_geometry {
	uint32_t members;
	/* Of a channel. The first two are powers of two. */
	uint32_t records, buffer_size, channel_size;
	/* A doorbell has a bit for each member, set once that has written to this one. */
	uint32_t doorbell_words;
	size_t doorbells_at, pools_at, channels_at, size;
};

/* Channels shrink as a node grows, so that one member's take 1.5 MiB together up to 128 members. */
static inline struct coll_geometry coll_geometry_of(uint32_t members)
{
	struct coll_geometry geometry = { .members = members, .buffer_size = 64 * COLL_KIB };

	while (geometry.buffer_size > 8 * COLL_KIB &&
	       (size_t) geometry.buffer_size * members > COLL_MIB)
		geometry.buffer_size /= 2;
	geometry.records = geometry.buffer_size / (64 * COLL_KIB / COLL_MAX_RECORDS);
	geometry.channel_size = sizeof(struct coll_channel) +
				geometry.records * sizeof(struct coll_record) +
				geometry.buffer_size;
	geometry.doorbell_words = howmany(members, 64);
	geometry.doorbells_at =
		sizeof(struct coll_segment_head) + members * sizeof(struct coll_shm_entry);
	geometry.pools_at =
		roundup(geometry.doorbells_at +
				(size_t) members * geometry.doorbell_words * sizeof(uint64_t),
			64 * COLL_KIB);
	geometry.channels_at = geometry.pools_at + members * COLL_POOL_SIZE;
	geometry.size = geometry.channels_at + (size_t) members * members * geometry.channel_size;
	return geometry;
}

#endif
