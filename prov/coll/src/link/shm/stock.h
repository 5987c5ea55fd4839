/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The chunks that are not lent, and the order of their use. A store is about twice as quick once
 * its line has left the last reader's core, so chunks take turns, in a round larger than that
 * core's cache. Streamed chunks have a round of their own, since no cache holds them.
 */
#ifndef COLL_SHM_STOCK_H
#define COLL_SHM_STOCK_H

#include "link/shm/layout.h"
#include "link/shm/shm.h"

#define COLL_NO_CHUNK UINT16_MAX

struct coll_round {
	/* It takes untouched chunks until it has had this many. */
	uint16_t wanted, had;
	uint16_t first, last;
};

struct coll_stock {
	struct coll_round rounds[COLL_MOVER_CMA];
	uint16_t next[COLL_CHUNKS];
	uint16_t untouched;
};

/* core_cache is the bytes that one core keeps to itself, or 0 if that is not known. */
void coll_stock_init(struct coll_stock *stock, size_t core_cache);

/* The chunk whose turn it is, or COLL_NO_CHUNK. `fresh` tells that its pages are not yet there. */
uint16_t coll_stock_take(struct coll_stock *stock, enum coll_mover mover, bool *fresh);
/* For when the round is all lent: any chunk at all, or COLL_NO_CHUNK. */
uint16_t coll_stock_take_any(struct coll_stock *stock, enum coll_mover mover, bool *fresh);
void coll_stock_put(struct coll_stock *stock, enum coll_mover mover, uint16_t chunk);

#endif
