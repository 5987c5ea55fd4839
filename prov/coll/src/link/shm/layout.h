/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A member's segment: a page for its sleep word, a pool of chunks, and an area for each peer.
 * Only the owner writes any of it.
 */
#ifndef COLL_SHM_LAYOUT_H
#define COLL_SHM_LAYOUT_H

#include <stdalign.h>
#include <stdatomic.h>

#include "link/link.h"

#define COLL_CHUNK_SIZE (32 * COLL_KIB)
#define COLL_CHUNKS 192
/* The start of a chunk whose fetch is timed. No message this short is lent. */
#define COLL_PROBE_SIZE (2 * COLL_KIB)
/* Loans past the chunks are of the owner's private memory, for process_vm_readv. */
#define COLL_LOANS 256
#define COLL_RING_LINES 236
#define COLL_AREA_SIZE (16 * COLL_KIB)
/* A multiple of every page size. */
#define COLL_HEAD_SIZE (64 * COLL_KIB)
#define COLL_COMMON_SIZE (COLL_HEAD_SIZE + COLL_CHUNKS * COLL_CHUNK_SIZE)

/* The sleep word counts sleeps above this bit, which asks to be woken for room too. */
#define COLL_WANTS_ROOM 1U

struct coll_shm_head {
	_Atomic uint32_t sleep;
};

enum coll_record_type {
	/* The whole message follows the header. */
	COLL_RECORD_WHOLE,
	/* A piece follows in the next lines. */
	COLL_RECORD_PIECE,
	COLL_RECORD_LOAN,
	/* The next record is at the start of the ring. */
	COLL_RECORD_WRAP,
};

/* What a borrower times, and returns with the loan. */
enum coll_timed {
	COLL_UNTIMED,
	/* All its work on the loan. */
	COLL_TIME_READ,
	/* Only bringing the start of the chunk into its cache. */
	COLL_TIME_FETCH,
};

#define COLL_STAMP_VALID (1U << 31)

/* A record's first line. It is there once its stamp is the count of lines that came before. */
struct coll_record {
	alignas(COLL_CACHE_LINE) _Atomic uint32_t stamp;
	uint16_t len; /* of the data in the ring */
	uint16_t type;
	struct coll_hdr hdr;
	union {
		char data[32];
		struct {
			uint32_t offset, len;
			uint16_t loan, timed;
			/* The lender's trade, and the mover that it has in use for that. */
			uint16_t trade, mover;
			/* In the chunk, or in the lender's private memory. */
			uint64_t address;
			uint64_t ticket;
		} part;
	};
};

/*
 * A loan's return: the parity of the queue's lap, whether it was refused, the loan, and either
 * the cycles that reading took or the chunks' worth that was taken before the refusal.
 */
#define COLL_RETURN_LAP (1U << 31)
#define COLL_RETURN_REFUSED (1U << 30)
#define COLL_RETURN_VALUE_BITS 21
#define COLL_RETURN_VALUE_MAX ((1U << COLL_RETURN_VALUE_BITS) - 1)
#define COLL_RETURN_CYCLE_UNIT 8

struct coll_area {
	/* Records for the peer. */
	struct coll_record ring[COLL_RING_LINES];
	/* The peer's loans, returned. It can have lent each only once, so they fit. */
	_Atomic uint32_t returns[COLL_LOANS];
	/* Lines read from the peer's ring; two lines from the rest, as prefetchers fetch pairs. */
	alignas(2 * COLL_CACHE_LINE) _Atomic uint32_t consumed;
};

_Static_assert(sizeof(struct coll_area) <= COLL_AREA_SIZE, "an area must fit its share");

/* Sent over the socket, with the memfd. */
struct coll_hello {
	uint64_t id;
	uint64_t area_offset;
	/* Where, in the owner's private memory, the tickets of its loans are. */
	uint64_t tickets;
	uint32_t version;
	uint32_t may_sleep;
};

#endif
