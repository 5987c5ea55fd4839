/* SPDX-License-Identifier: BSD-2-Clause */
/* What a running collective takes from a member's memory, by the engine's own structures. */
#include "engine/request.h"
#include "request.h"

uint64_t plan_footprint(const struct coll_plan *plan, size_t scratch, uint32_t open_windows)
{
	size_t words = plan->item_count + plan->root_count + plan->index_mask + 1;
	size_t run = sizeof(struct coll_run) + plan->item_count * sizeof(struct coll_task);

	for (uint32_t i = 0; i < plan->item_count; i++)
		words += plan->items[i].successor_count;
	run = roundup(run, COLL_CACHE_LINE) + scratch;
	return sizeof(*plan) + plan->item_count * sizeof(*plan->items) + words * sizeof(uint32_t) +
	       ((uint64_t) open_windows << coll_pool_order(run));
}
