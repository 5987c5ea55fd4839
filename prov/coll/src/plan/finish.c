/* SPDX-License-Identifier: BSD-2-Clause */
/* Packs a builder's items, their edges and the index of messages into one allocation. */
#include "plan/edges.h"

#include <stdlib.h>
#include <string.h>

/* The plan's arrays, while they may still be written. */
struct draft {
	struct coll_plan *plan;
	struct coll_item *items;
	uint32_t *waits, *roots, *successors, *index;
};

static bool allocate(struct draft *draft, const struct coll_builder *builder,
		     const struct coll_edges *edges)
{
	size_t count = builder->count, messages = 0, roots = 0, slots = 1;

	for (size_t i = 0; i < count; i++) {
		messages += coll_item_is_message(&builder->items[i]);
		roots += edges->starts[i] == edges->starts[i + 1];
	}
	while (slots < 2 * messages)
		slots *= 2;

	draft->plan = calloc(1, sizeof(struct coll_plan) + count * sizeof(struct coll_item) +
					(count + roots + edges->count + slots) * sizeof(uint32_t));
	if (!draft->plan)
		return false;
	draft->items = (struct coll_item *) (draft->plan + 1);
	draft->waits = (uint32_t *) (draft->items + count);
	draft->roots = draft->waits + count;
	draft->successors = draft->roots + roots;
	draft->index = draft->successors + edges->count;
	memset(draft->index, 0xff, slots * sizeof(uint32_t));

	*draft->plan = (struct coll_plan){
		.item_count = count,
		.items = draft->items,
		.waits = draft->waits,
		.roots = draft->roots,
		.parts = builder->parts,
		.only_sends = count > 0,
		.index_mask = slots - 1,
		.index = draft->index,
		.refs = 1,
	};
	return true;
}

static void note_scratch(struct coll_plan *plan, struct coll_range range)
{
	if (range.buffer < COLL_SCRATCH)
		return;
	if (range.buffer - COLL_SCRATCH >= plan->scratch_lanes)
		plan->scratch_lanes = range.buffer - COLL_SCRATCH + 1;
	if (range.first + range.count > plan->scratch_width)
		plan->scratch_width = range.first + range.count;
}

static void copy_items(struct draft *draft, const struct coll_builder *builder)
{
	struct coll_item *items = draft->items;

	for (uint32_t i = 0; i < builder->count; i++) {
		items[i] = builder->items[i];
		/* Tokens have done their work once the edges are known. */
		if (builder->awaited) {
			items[i].dst = items[i].src = (struct coll_range){ 0 };
			items[i].first_twin = i;
		}
		note_scratch(draft->plan, items[i].dst);
		if (items[i].kind == COLL_SEND)
			items[items[i].first_twin].fanout++;
		else
			draft->plan->only_sends = false;
	}
	for (uint32_t i = 0; i < builder->count; i++)
		items[i].fanout = items[items[i].first_twin].fanout;
}

/* `counts` is zeroed room to count each peer's messages, at the index of the first of them. */
static void index_messages(struct draft *draft, uint32_t *counts)
{
	const struct coll_plan *plan = draft->plan;

	for (uint32_t i = 0; i < plan->item_count; i++) {
		struct coll_item *item = &draft->items[i];
		bool send = item->kind == COLL_SEND;
		uint32_t first, slot;

		if (!coll_item_is_message(item))
			continue;
		first = coll_plan_find(plan, send, item->peer, 0);
		item->ordinal = counts[first == COLL_NO_ITEM ? i : first]++;
		slot = coll_plan_slot(send, item->peer, item->ordinal);
		while (draft->index[slot & plan->index_mask] != COLL_NO_ITEM)
			slot++;
		draft->index[slot & plan->index_mask] = i;
	}
}

static void link_items(struct draft *draft, const struct coll_edges *edges)
{
	struct coll_plan *plan = draft->plan;
	const uint32_t *next = draft->successors;

	for (size_t i = 0; i < edges->count; i++)
		draft->items[edges->from[i]].successor_count++;

	for (uint32_t i = 0; i < plan->item_count; i++) {
		draft->items[i].successors = next;
		next += draft->items[i].successor_count;
		draft->items[i].successor_count = 0;

		draft->waits[i] = edges->starts[i + 1] - edges->starts[i];
		if (!draft->waits[i])
			draft->roots[plan->root_count++] = i;
		for (uint32_t j = edges->starts[i]; j < edges->starts[i + 1]; j++) {
			struct coll_item *from = &draft->items[edges->from[j]];
			size_t list = from->successors - draft->successors;

			draft->successors[list + from->successor_count++] = i;
		}
	}
}

struct coll_plan *coll_builder_finish(struct coll_builder *builder)
{
	struct coll_edges edges = { 0 };
	struct draft draft = { 0 };

	if (!builder->failed && coll_infer_edges(builder, &edges) &&
	    allocate(&draft, builder, &edges)) {
		copy_items(&draft, builder);
		index_messages(&draft, draft.waits);
		link_items(&draft, &edges);
	}
	free(edges.starts);
	free(edges.from);
	free(builder->items);
	*builder = (struct coll_builder){ 0 };
	return draft.plan;
}

void coll_plan_free(struct coll_plan *plan)
{
	free(plan);
}
