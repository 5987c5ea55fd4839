/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An alltoall that combines a node's messages. Each member of a node serves a run of the group's
 * ranks: it collects what its node has for them, and sends each one all of that at once.
 *
 * Cost: with m members on each of N nodes, m - 1 messages within the node and N - 1 between nodes,
 * in place of p - 1. Every block is moved twice, and copied once in between.
 * Source: the node-aware alltoall of Bienz, Gropp and Olson (JPDC 130, 2019).
 */
#include "algo/tier.h"

enum lane {
	/* By sender and then by receiver; and the other way round. Each has under 2p blocks. */
	COLLECTED,
	TRANSPOSED,
	SORTED,
};

static struct coll_range blocks_in(enum lane lane, uint32_t first, uint32_t count)
{
	return (struct coll_range){ COLL_SCRATCH + lane, first, count };
}

static void collect(const struct coll_view *node, struct coll_range input, uint32_t served)
{
	for (uint32_t i = 1; i < node->size; i++)
		coll_send(node, coll_ahead(node, i), coll_share(node, input, coll_ahead(node, i)));
	for (uint32_t i = 1; i < node->size; i++)
		coll_recv(node, coll_behind(node, i),
			  blocks_in(COLLECTED, coll_behind(node, i) * served, served));
}

/* Nodes start with different ranks, so that no receiver hears from all at once. */
static void forward(const struct coll_view *view, const struct coll_view *node,
		    struct coll_range served, struct coll_range ours, uint32_t turn)
{
	for (uint32_t n = 0; n < served.count; n++) {
		uint32_t i = (n + turn) % served.count, rank = served.first + i;
		struct coll_range message =
			rank == view->rank ? ours
					   : blocks_in(TRANSPOSED, i * node->size, node->size);

		for (uint32_t from = 0; from < node->size; from++)
			coll_copy_blocks(
				view, coll_slice(message, from, 1),
				from == node->rank
					? coll_slice(served, i, 1)
					: blocks_in(COLLECTED, from * served.count + i, 1));
		if (rank != view->rank)
			coll_send(view, rank, message);
	}
}

static void alltoall(const struct coll_view *view, const struct coll_algo_task *task)
{
	const struct coll_hierarchy *nodes = task->hierarchy;
	const uint32_t *starts = nodes->levels[1].starts;
	struct coll_range all =
		nodes->in_rank_order ? task->result : blocks_in(SORTED, 0, view->size);
	uint32_t own = coll_domain_of(nodes, 1, view->rank);
	struct coll_range served;
	struct coll_tier node;

	coll_tier_open(&node, view, task, 1, NULL);
	node.view.grain = 1;
	served = coll_share(&node.view, task->input, node.view.rank);
	collect(&node.view, task->input, served.count);
	forward(view, &node.view, served, coll_slice(all, starts[own], node.view.size), own);
	for (uint32_t from = 0; from < nodes->levels[1].count; from++) {
		uint32_t members = starts[from + 1] - starts[from];
		uint32_t server = nodes->order[starts[from] +
					       ((view->rank + 1ULL) * members - 1) / view->size];

		if (server != view->rank)
			coll_recv(view, server, coll_slice(all, starts[from], members));
	}
	if (!nodes->in_rank_order)
		coll_reorder(view, nodes, task->result, all, true);
}

static void cost_of(struct coll_cost *cost)
{
	struct coll_team node = coll_tier_team(cost, 1, true), top = coll_tier_team(cost, 0, true);

	coll_cost_flat(cost, &node, COLL_COST_SWAPS, (double) cost->group.size / node.size);
	coll_cost_copy(cost, &node,
		       cost->group.size * (cost->hierarchy->in_rank_order ? 1.0 : 2.0));
	coll_cost_flat(cost, &top, COLL_COST_SWAPS, node.size);
}

const struct coll_algo coll_alltoall_two_level = {
	.name = "two_level",
	.build = alltoall,
	.cost = cost_of,
	.needs = COLL_NEEDS_NODES,
	.bundles = true,
	.lanes = 6,
};
