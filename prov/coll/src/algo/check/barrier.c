/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows who has heard of whom, to show that nobody leaves a barrier before all have arrived. */
#include "algo/check/checker.h"

#include <stdlib.h>

#define BATCH 64

/* News of 64 members' arrival, a bit for each, as it spreads along messages and edges. */
struct gossip {
	uint64_t *by_item, *by_rank;
};

static void spread_news(const struct coll_checker *checker, struct gossip *gossip, uint32_t base)
{
	const struct coll_item_id *order = checker->order;
	uint64_t sent = 0;

	memset(gossip->by_item, 0, checker->item_count * sizeof(uint64_t));
	for (uint32_t rank = 0; rank < checker->check->size; rank++)
		gossip->by_rank[rank] = rank - base < BATCH ? 1ULL << (rank - base) : 0;

	for (size_t i = 0; i < checker->item_count; i++) {
		const struct coll_item *item = coll_item_of(checker, order[i]);
		uint64_t *known = &gossip->by_item[checker->first[order[i].rank]];
		uint32_t bit = order[i].rank - base;
		uint64_t news = known[order[i].item] | (bit < BATCH ? 1ULL << bit : 0);

		if (coll_item_receives(item))
			news |= sent;
		sent = news;
		gossip->by_rank[order[i].rank] |= news;
		for (uint32_t j = 0; j < item->successor_count; j++)
			known[item->successors[j]] |= news;
	}
}

bool coll_check_barrier(struct coll_checker *checker)
{
	uint32_t size = checker->check->size;
	struct gossip gossip = {
		.by_item = coll_check_alloc(checker, checker->item_count, sizeof(uint64_t)),
		.by_rank = coll_check_alloc(checker, size, sizeof(uint64_t)),
	};
	bool ok = gossip.by_item && gossip.by_rank;

	for (uint32_t base = 0; ok && base < size; base += BATCH) {
		uint64_t everyone = size - base < BATCH ? (1ULL << (size - base)) - 1 : UINT64_MAX;

		spread_news(checker, &gossip, base);
		for (uint32_t rank = 0; ok && rank < size; rank++)
			if (gossip.by_rank[rank] != everyone)
				ok = coll_check_fail(checker,
						     (struct coll_item_id){ rank, COLL_NO_ITEM },
						     "may leave before rank %u has arrived",
						     base + __builtin_ctzll(~gossip.by_rank[rank]));
	}
	free(gossip.by_item);
	free(gossip.by_rank);
	return ok;
}
