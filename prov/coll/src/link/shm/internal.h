/* SPDX-License-Identifier: BSD-2-Clause */
/* What the shared-memory link's files share. */
#ifndef COLL_SHM_INTERNAL_H
#define COLL_SHM_INTERNAL_H

#include <sys/types.h>

#include "base/meter.h"
#include "link/shm/distance.h"
#include "link/shm/layout.h"
#include "link/shm/shm.h"
#include "link/shm/stock.h"

#define COLL_PRIVATE_LOANS (COLL_LOANS - COLL_CHUNKS)
#define COLL_TICKETS_SIZE (COLL_PRIVATE_LOANS * sizeof(uint64_t))
#define COLL_TIMINGS 4
#define COLL_TWINS 512
/* The most data in one record. */
#define COLL_RECORD_MAX (2 * COLL_KIB)

struct coll_meters {
	struct coll_distance distance;
	/* Chunks against process_vm_readv, for a near peer and for a far one. */
	struct coll_meter trades[2][COLL_TRADES];
};

/* The mover that a leading peer uses for a trade, and for how many more sends that is news. */
struct coll_lead {
	uint8_t mover, sends_left;
};

/* A timed loan that has not come back, unless len is 0. */
struct coll_timing {
	struct coll_meter *trade;
	uint16_t loan;
	uint8_t mover, timed;
	bool idle_sender, on_trial, cma_way, reread, far;
	uint32_t len, message_len, fanout, write_cycles;
};

struct coll_shm_peer {
	struct coll_peer base;

	/* Our area for it, and our place in that ring: lines written, and the line of the next. */
	struct coll_area *out;
	uint32_t written, write_at;
	/* `written` may reach this without a look at what the peer has consumed. */
	uint32_t write_limit;
	/* Its area for us, and our place in that ring. */
	const struct coll_area *in;
	uint32_t consumed, read_at;
	bool may_sleep;
	/* Lines whose first word is data, which could pass for a stamp. */
	bool holds_data[COLL_RING_LINES];

	const char *common;
	uint32_t last_woken;
	uint32_t returns_written, returns_read;
	uint32_t chunks_lent, chunks_borrowed;
	uint64_t lent[COLL_CHUNKS / 64];
	/* Loans whose return is awaited: private ones and timed ones. */
	uint32_t awaited;
	uint64_t private_lent;
	struct coll_xfer *private_loans[COLL_PRIVATE_LOANS];
	/*
	 * Each private loan's ticket, which the borrower reads after the data. It outlasts a loan
	 * that ends well, so that it stays in the borrower's cache. A child of fork has zeros.
	 */
	_Atomic uint64_t *tickets;
	bool refuses_cma;

	/* Sends and notices that wait for room. */
	struct coll_list blocked, notices;
	struct coll_timing timings[COLL_TIMINGS];
	struct coll_meters meters;
	struct coll_lead leads[COLL_TRADES];

	struct coll_list entry;
	uint64_t id, area_offset, their_tickets;
	pid_t pid;
	/* We wake it through the first, and it wakes us through the second. */
	int out_socket, in_socket;
	bool offered;
};

struct coll_chunk {
	/* What it holds, for the other sends of the same data. */
	uint64_t content;
	uint32_t offset, len;
	uint32_t borrowers;
	/* Where in the chunk the data is. */
	uint16_t start;
	uint8_t mover;
};

struct coll_shm {
	struct coll_link base;
	/* The peers that are mapped and not gone. */
	struct coll_shm_peer **live;
	uint32_t live_count, next_poll;
	/* Blocked sends and notices, and awaited loans. */
	uint32_t unfinished;
	/* Counts the private loans that have come back. */
	uint32_t returns;

	char *common;
	struct coll_chunk chunks[COLL_CHUNKS];
	struct coll_stock stock;
	uint16_t twins[COLL_TWINS];
	uint32_t chunks_per_peer;
	bool crowded;
	enum coll_mover mover;
	uint64_t last_ticket;
	struct coll_pool *pool;

	struct coll_list peers;
	/* Accepted sockets whose hello has not come. */
	struct coll_list strangers;
	uint64_t id, size, last_tick_ms;
	int memfd, listener;
	bool may_sleep;
	struct coll_meters crowded_meters;
};

static inline struct coll_shm *coll_shm_of(struct coll_link *link)
{
	return coll_container(link, struct coll_shm, base);
}

static inline struct coll_shm_peer *coll_shm_peer_of(struct coll_peer *peer)
{
	return coll_container(peer, struct coll_shm_peer, base);
}

/* Members that take turns on the cores are at no fixed distance, so they share their meters. */
static inline struct coll_meters *coll_shm_meters(struct coll_shm *link, struct coll_shm_peer *peer)
{
	return link->crowded ? &link->crowded_meters : &peer->meters;
}

/* Whether process_vm_readv would be one copy within the reader's cache, and little else. */
static inline bool coll_shm_is_reread(const struct coll_shm *link, const struct coll_xfer *xfer)
{
	return xfer->origin == COLL_ORIGIN_REUSED && (xfer->verbatim || xfer->idle_sender) &&
	       xfer->fanout == 1 && !link->crowded;
}

static inline size_t coll_chunk_offset(uint32_t chunk)
{
	return COLL_HEAD_SIZE + chunk * COLL_CHUNK_SIZE;
}

/* connect.c */
int coll_shm_create(struct coll_shm *link);
void coll_shm_destroy(struct coll_shm *link);
bool coll_shm_watch(struct coll_shm *link);
void coll_shm_wake(struct coll_shm_peer *peer, bool for_room);
void coll_shm_drop_peer(struct coll_shm *link, struct coll_shm_peer *peer);
/* Unmaps the pool of a peer that has gone, unless a chunk that it lent is yet to be read. */
void coll_shm_release_pool(struct coll_shm_peer *peer);

/* send.c */
bool coll_shm_put(struct coll_peer *peer, const struct coll_hdr *hdr, const void *buf, size_t len,
		  uint32_t lag);
int coll_shm_send(struct coll_xfer *xfer);
int coll_shm_notify(struct coll_peer *peer, const struct coll_hdr *hdr, const void *payload,
		    size_t len);
void coll_shm_forget(struct coll_peer *peer, uint32_t handle);
bool coll_shm_withdraw(struct coll_xfer *xfer, bool abandon);
bool coll_shm_resume(struct coll_shm *link, struct coll_shm_peer *peer);
void coll_shm_fail_sends(struct coll_shm *link, struct coll_shm_peer *peer);

/* mover.c */
void coll_shm_pick_mover(struct coll_shm *link, struct coll_shm_peer *peer, struct coll_xfer *xfer);
void coll_shm_note_lead(struct coll_shm_peer *peer, uint16_t trade, uint16_t mover);

/* timing.c */
/* Returns what the borrower is to time: what the xfer asks, unless too many are being timed. */
enum coll_timed coll_shm_start_timing(struct coll_shm *link, struct coll_shm_peer *peer,
				      struct coll_xfer *xfer, uint16_t loan, size_t len,
				      uint64_t write_cycles);
/* read_cycles is 0 if the loan was not read. */
void coll_shm_end_timing(struct coll_shm *link, struct coll_shm_peer *peer, uint16_t loan,
			 uint64_t read_cycles);

/* lend.c */
bool coll_shm_lend_chunks(struct coll_shm *link, struct coll_shm_peer *peer,
			  struct coll_xfer *xfer);
bool coll_shm_lend_private(struct coll_shm *link, struct coll_shm_peer *peer,
			   struct coll_xfer *xfer);
void coll_shm_recall(struct coll_shm_peer *peer, struct coll_xfer *xfer);
bool coll_shm_collect(struct coll_shm *link, struct coll_shm_peer *peer);
void coll_shm_write_off(struct coll_shm *link, struct coll_shm_peer *peer);

/* borrow.c */
void coll_shm_redeem(const struct coll_msg *msg, struct coll_xfer *xfer);
void coll_shm_discard(const struct coll_loan *loan);

/* link.c */
void coll_shm_bury(struct coll_shm *link, struct coll_shm_peer *peer);

static inline void coll_shm_block(struct coll_shm *link, struct coll_shm_peer *peer,
				  struct coll_xfer *xfer)
{
	coll_list_append(&peer->blocked, &xfer->entry);
	link->unfinished++;
}

#endif
