/* SPDX-License-Identifier: BSD-2-Clause */
/* The order in which chunks are used. */
#include "link/shm/stock.h"

#include <criterion/criterion.h>

static struct coll_stock stock;

/* Lends and takes back one chunk at a time, and returns how many came before the first again. */
static int round_length(enum coll_mover mover)
{
	uint16_t first = COLL_NO_CHUNK;
	bool fresh;

	for (int length = 0; length <= COLL_CHUNKS; length++) {
		uint16_t chunk = coll_stock_take_any(&stock, mover, &fresh);

		cr_assert_lt(chunk, COLL_CHUNKS);
		coll_stock_put(&stock, mover, chunk);
		if (chunk == first)
			return length;
		if (!length)
			first = chunk;
	}
	return -1;
}

Test(stock, copied_chunks_go_round_more_memory_than_a_core_s_cache_holds)
{
	for (size_t cache = 256 * COLL_KIB; cache <= 2 * COLL_MIB; cache *= 2) {
		coll_stock_init(&stock, cache);
		for (int lap = 0; lap < 3; lap++)
			cr_assert_eq(round_length(COLL_MOVER_COPY) * COLL_CHUNK_SIZE,
				     cache * 3 / 2);
	}
}

Test(stock, a_round_is_no_longer_than_need_be_when_streamed_or_the_cache_is_unknown)
{
	coll_stock_init(&stock, COLL_MIB);
	cr_assert_eq(round_length(COLL_MOVER_STREAM), 1);
	coll_stock_init(&stock, 0);
	cr_assert_eq(round_length(COLL_MOVER_COPY), 1);
}

Test(stock, a_huge_cache_leaves_fresh_chunks_for_streaming)
{
	bool fresh;

	coll_stock_init(&stock, 4096 * COLL_MIB);
	cr_assert_gt(round_length(COLL_MOVER_COPY), 1);
	coll_stock_take_any(&stock, COLL_MOVER_STREAM, &fresh);
	cr_assert(fresh);
}

Test(stock, either_mover_can_have_every_chunk_and_each_only_once)
{
	coll_stock_init(&stock, COLL_MIB);
	for (int turn = 0; turn < 4; turn++) {
		enum coll_mover mover = turn % 2 ? COLL_MOVER_COPY : COLL_MOVER_STREAM;
		bool lent[COLL_CHUNKS] = { false }, fresh;

		for (int i = 0; i < COLL_CHUNKS; i++) {
			uint16_t chunk = coll_stock_take_any(&stock, mover, &fresh);

			cr_assert(chunk < COLL_CHUNKS && !lent[chunk]);
			cr_assert_eq(fresh, turn == 0);
			lent[chunk] = true;
		}
		cr_assert_eq(coll_stock_take_any(&stock, mover, &fresh), COLL_NO_CHUNK);
		for (uint16_t chunk = 0; chunk < COLL_CHUNKS; chunk++)
			coll_stock_put(&stock, mover, chunk);
	}
}
