/* SPDX-License-Identifier: BSD-2-Clause */
/* Each round is a queue: the chunk that has rested longest goes first. */
#include "link/shm/stock.h"

/* The rest of the pool is left for streaming. */
#define MAX_ROUND 128

void coll_stock_init(struct coll_stock *stock, size_t core_cache)
{
	*stock = (struct coll_stock){ 0 };
	/* A longer round is slower: it crowds the caller's buffers out of the shared cache. */
	stock->rounds[COLL_MOVER_COPY].wanted =
		MIN(core_cache * 3 / 2 / COLL_CHUNK_SIZE, MAX_ROUND);
	stock->rounds[COLL_MOVER_COPY].first = COLL_NO_CHUNK;
	stock->rounds[COLL_MOVER_STREAM].first = COLL_NO_CHUNK;
}

static uint16_t take_rested(struct coll_stock *stock, enum coll_mover mover)
{
	struct coll_round *round = &stock->rounds[mover];
	uint16_t chunk = round->first;

	if (chunk != COLL_NO_CHUNK)
		round->first = stock->next[chunk];
	return chunk;
}

static uint16_t take_untouched(struct coll_stock *stock, enum coll_mover mover)
{
	stock->rounds[mover].had++;
	return stock->untouched++;
}

uint16_t coll_stock_take(struct coll_stock *stock, enum coll_mover mover, bool *fresh)
{
	const struct coll_round *round = &stock->rounds[mover];

	*fresh = round->had < round->wanted && stock->untouched < COLL_CHUNKS;
	return *fresh ? take_untouched(stock, mover) : take_rested(stock, mover);
}

uint16_t coll_stock_take_any(struct coll_stock *stock, enum coll_mover mover, bool *fresh)
{
	uint16_t chunk = coll_stock_take(stock, mover, fresh);

	if (chunk != COLL_NO_CHUNK)
		return chunk;
	*fresh = stock->untouched < COLL_CHUNKS;
	return *fresh ? take_untouched(stock, mover) : take_rested(stock, !mover);
}

void coll_stock_put(struct coll_stock *stock, enum coll_mover mover, uint16_t chunk)
{
	struct coll_round *round = &stock->rounds[mover];

	if (round->first == COLL_NO_CHUNK)
		round->first = chunk;
	else
		stock->next[round->last] = chunk;
	round->last = chunk;
	stock->next[chunk] = COLL_NO_CHUNK;
}
