/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Plans with one leader for each domain: up the levels, among the leaders of the outermost, and
 * down again. A root leads its own domains. Ranks may lie anywhere, and in unequal numbers.
 * `two_level` sees only nodes, and `multi_level` their sockets and caches too. The `_split` forms
 * cut a vector into a part for each node, for the circulant algorithms.
 *
 * Cost: between nodes, that of as many lone ranks as there are nodes; plus a tree in each level.
 * Source: the hierarchical collectives of MPICH, Open MPI (han, xhc) and UCC.
 */
#include "algo/tier.h"

#define NETWORK_RADIX 4
#define NODE_RADIX 8
/* With much data, a leader should reduce as few vectors as it can. */
#define BULK_REDUCE_RADIX 2
/* Shared memory writes a block once, however many read it. */
#define BULK_BROADCAST_RADIX COLL_MAX_RADIX

#define UP (COLL_COST_RECEIVES | COLL_COST_REDUCES)
#define DOWN (COLL_COST_SENDS | COLL_COST_SAME_DATA)

/* The tiers that this member is in: from the innermost, for as long as it leads. */
struct ladder {
	struct coll_tier inner[COLL_MAX_LEVELS], top;
	uint32_t count;
	bool reaches_top;
};

static void open_ladder(struct ladder *ladder, const struct coll_view *view,
			const struct coll_algo_task *task)
{
	ladder->count = 0;
	ladder->reaches_top = true;
	for (uint32_t level = task->hierarchy->depth; level && ladder->reaches_top; level--) {
		struct coll_tier *tier = &ladder->inner[ladder->count++];

		coll_tier_open(tier, view, task, level, NULL);
		ladder->reaches_top = tier->view.rank == tier->root;
	}
	coll_tier_open(&ladder->top, view, task, 0, NULL);
}

static struct coll_range reduce_up(const struct ladder *ladder, uint32_t radix,
				   struct coll_range src, struct coll_range dst)
{
	for (const struct coll_tier *tier = ladder->inner; tier < ladder->inner + ladder->count;
	     tier++)
		src = coll_knomial_reduce(&tier->view, radix, tier->root, src, dst);
	return src;
}

static void broadcast_down(const struct ladder *ladder, uint32_t radix, struct coll_range data)
{
	for (uint32_t i = ladder->count; i-- > 0;)
		coll_knomial_broadcast(&ladder->inner[i].view, radix, ladder->inner[i].root, data);
}

/* Returns the top's team. */
static struct coll_team cost_of_ladder(struct coll_cost *cost, unsigned int flags, uint32_t radix,
				       double blocks)
{
	for (uint32_t level = cost->hierarchy->depth; level; level--) {
		struct coll_team team = coll_tier_team(cost, level, false);

		coll_cost_tree(cost, &team, flags, radix, blocks, 0);
	}
	return coll_tier_team(cost, 0, false);
}

static struct coll_team cost_of_broadcast_down(struct coll_cost *cost, uint32_t radix,
					       double blocks)
{
	struct coll_team top = cost_of_ladder(cost, DOWN, radix, blocks);

	if (top.per_node == 1)
		coll_cost_busy_root(cost, blocks, blocks);
	return top;
}

static void barrier(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct ladder ladder;

	open_ladder(&ladder, view, task);
	for (uint32_t i = 0; i < ladder.count; i++)
		coll_knomial_fan_in(&ladder.inner[i].view, NODE_RADIX);
	if (ladder.reaches_top)
		coll_dissemination(&ladder.top.view);
	for (uint32_t i = ladder.count; i-- > 0;)
		coll_knomial_fan_out(&ladder.inner[i].view, NODE_RADIX);
}

static void barrier_cost(struct coll_cost *cost)
{
	struct coll_team top = cost_of_ladder(cost, UP, NODE_RADIX, 0);

	coll_cost_rounds(cost, &top, 0, 0, 0);
	cost_of_ladder(cost, DOWN, NODE_RADIX, 0);
}

static void broadcast(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct ladder ladder;

	open_ladder(&ladder, view, task);
	if (ladder.reaches_top)
		coll_knomial_broadcast(&ladder.top.view, NETWORK_RADIX, ladder.top.root,
				       task->result);
	broadcast_down(&ladder, NODE_RADIX, task->result);
}

static void broadcast_cost(struct coll_cost *cost)
{
	struct coll_team top = cost_of_broadcast_down(cost, NODE_RADIX, 1);

	coll_cost_tree(cost, &top, DOWN, NETWORK_RADIX, 1, 0);
}

static void split_broadcast(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct ladder ladder;

	open_ladder(&ladder, view, task);
	if (ladder.reaches_top)
		coll_bulk_broadcast(&ladder.top.view, ladder.top.root, task->result);
	broadcast_down(&ladder, BULK_BROADCAST_RADIX, task->result);
}

static void split_broadcast_cost(struct coll_cost *cost)
{
	struct coll_team top = cost_of_broadcast_down(cost, BULK_BROADCAST_RADIX,
						      cost->hierarchy->levels[1].count);

	coll_bulk_cost(cost, &top, COLL_COST_SENDS);
}

static void reduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct coll_range sum, sums = coll_sums(view, task);
	struct ladder ladder;

	open_ladder(&ladder, view, task);
	sum = reduce_up(&ladder, NODE_RADIX, task->input, sums);
	if (ladder.reaches_top)
		coll_knomial_reduce(&ladder.top.view, NETWORK_RADIX, ladder.top.root, sum, sums);
}

static void reduce_cost(struct coll_cost *cost)
{
	struct coll_team top = cost_of_ladder(cost, UP, NODE_RADIX, 1);

	coll_cost_tree(cost, &top, UP, NETWORK_RADIX, 1, 0);
}

static void split_reduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct coll_range sum, sums = coll_sums(view, task);
	struct ladder ladder;

	open_ladder(&ladder, view, task);
	sum = reduce_up(&ladder, BULK_REDUCE_RADIX, task->input, sums);
	if (ladder.reaches_top)
		coll_bulk_reduce(&ladder.top.view, ladder.top.root, sum, sums);
}

static void split_reduce_cost(struct coll_cost *cost)
{
	struct coll_team top =
		cost_of_ladder(cost, UP, BULK_REDUCE_RADIX, cost->hierarchy->levels[1].count);

	coll_bulk_cost(cost, &top, UP);
}

static void allreduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct ladder ladder;
	struct coll_range sum;

	open_ladder(&ladder, view, task);
	sum = reduce_up(&ladder, NODE_RADIX, task->input, task->result);
	if (ladder.reaches_top)
		coll_doubling_allreduce(&ladder.top.view, sum, task->result);
	broadcast_down(&ladder, NODE_RADIX, task->result);
}

static void allreduce_cost(struct coll_cost *cost)
{
	struct coll_team top = cost_of_ladder(cost, UP, NODE_RADIX, 1);

	coll_doubling_cost(cost, &top);
	cost_of_ladder(cost, DOWN, NODE_RADIX, 1);
}

static void split_allreduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct ladder ladder;
	struct coll_range sum;

	open_ladder(&ladder, view, task);
	sum = reduce_up(&ladder, BULK_REDUCE_RADIX, task->input, task->result);
	if (ladder.reaches_top)
		coll_circulant_allreduce(&ladder.top.view, sum, task->result);
	broadcast_down(&ladder, BULK_BROADCAST_RADIX, task->result);
}

static void split_allreduce_cost(struct coll_cost *cost)
{
	uint32_t parts = cost->hierarchy->levels[1].count;
	struct coll_team top = cost_of_ladder(cost, UP, BULK_REDUCE_RADIX, parts);

	coll_circulant_cost(cost, &top, COLL_COST_REDUCES, 1);
	coll_circulant_cost(cost, &top, 0, 1);
	cost_of_ladder(cost, DOWN, BULK_BROADCAST_RADIX, parts);
}

static void allgather(const struct coll_view *view, const struct coll_algo_task *task)
{
	const struct coll_hierarchy *nodes = task->hierarchy;
	struct coll_range all, ours;
	struct ladder ladder;

	open_ladder(&ladder, view, task);
	ladder.top.view.starts = nodes->levels[1].starts;
	all = nodes->in_rank_order ? task->result : coll_lane(view, 0, task->result);
	ours = coll_share(&ladder.top.view, all, ladder.top.view.rank);

	coll_flat_gather(&ladder.inner->view, 0, task->input, ours);
	if (ladder.reaches_top)
		coll_circulant_allgather(&ladder.top.view, ours, all);
	if (ladder.reaches_top && !nodes->in_rank_order)
		coll_reorder(view, nodes, task->result, all, true);
	broadcast_down(&ladder, NODE_RADIX, task->result);
}

/* Of gathering blocks at the leaders and among them, or with COLL_COST_REDUCES of the reverse. */
static void cost_of_blocks(struct coll_cost *cost, unsigned int flags)
{
	struct coll_team top = coll_tier_team(cost, 0, false),
			 node = coll_tier_team(cost, 1, false);

	coll_cost_flat(cost, &node, flags ? COLL_COST_SENDS : COLL_COST_RECEIVES, 1);
	coll_circulant_cost(cost, &top, flags, node.size);
	if (!cost->hierarchy->in_rank_order)
		coll_cost_copy(cost, &top, cost->group.size);
}

static void cost_of_blocks_down(struct coll_cost *cost)
{
	cost_of_ladder(cost, DOWN, NODE_RADIX, cost->group.size);
}

static void allgather_cost(struct coll_cost *cost)
{
	cost_of_blocks(cost, 0);
	if (cost->split)
		coll_cost_overlap(cost, cost_of_blocks_down, 0.8);
	else
		cost_of_blocks_down(cost);
}

static void reduce_scatter(const struct coll_view *view, const struct coll_algo_task *task)
{
	const struct coll_hierarchy *nodes = task->hierarchy;
	struct coll_range work = coll_lane(view, 0, task->input), sum, ours;
	struct ladder ladder;

	open_ladder(&ladder, view, task);
	ladder.top.view.starts = nodes->levels[1].starts;
	sum = reduce_up(&ladder, BULK_REDUCE_RADIX, task->input, work);
	if (ladder.reaches_top && !nodes->in_rank_order) {
		work = coll_lane(view, 1, task->input);
		coll_reorder(view, nodes, sum, work, false);
		sum = work;
	}
	ours = coll_share(&ladder.top.view, work, ladder.top.view.rank);
	if (ladder.reaches_top)
		coll_circulant_reduce_scatter(&ladder.top.view, sum, work, ours);
	coll_flat_scatter(&ladder.inner->view, 0, ours, task->result);
}

static void reduce_scatter_cost(struct coll_cost *cost)
{
	cost_of_ladder(cost, UP, BULK_REDUCE_RADIX, cost->group.size);
	cost_of_blocks(cost, COLL_COST_REDUCES);
}

const struct coll_algo coll_barrier_two_level = {
	.name = "two_level",
	.build = barrier,
	.cost = barrier_cost,
	.needs = COLL_NEEDS_NODES,
};

const struct coll_algo coll_broadcast_two_level = {
	.name = "two_level",
	.build = broadcast,
	.cost = broadcast_cost,
	.needs = COLL_NEEDS_NODES,
};

const struct coll_algo coll_reduce_two_level = {
	.name = "two_level",
	.build = reduce,
	.cost = reduce_cost,
	.needs = COLL_NEEDS_NODES | COLL_NEEDS_ANY_ORDER,
	.lanes = 1,
};

const struct coll_algo coll_allreduce_two_level = {
	.name = "two_level",
	.build = allreduce,
	.cost = allreduce_cost,
	.needs = COLL_NEEDS_NODES | COLL_NEEDS_ANY_ORDER,
	.lanes = 2,
};

const struct coll_algo coll_barrier_multi_level = {
	.name = "multi_level",
	.build = barrier,
	.cost = barrier_cost,
	.needs = COLL_NEEDS_LEVELS,
};

const struct coll_algo coll_broadcast_multi_level = {
	.name = "multi_level",
	.build = broadcast,
	.cost = broadcast_cost,
	.needs = COLL_NEEDS_LEVELS,
};

const struct coll_algo coll_reduce_multi_level = {
	.name = "multi_level",
	.build = reduce,
	.cost = reduce_cost,
	.needs = COLL_NEEDS_LEVELS | COLL_NEEDS_ANY_ORDER,
	.lanes = 1,
};

const struct coll_algo coll_allreduce_multi_level = {
	.name = "multi_level",
	.build = allreduce,
	.cost = allreduce_cost,
	.needs = COLL_NEEDS_LEVELS | COLL_NEEDS_ANY_ORDER,
	.lanes = 2,
};

const struct coll_algo coll_broadcast_two_level_split = {
	.name = "two_level_split",
	.build = split_broadcast,
	.cost = split_broadcast_cost,
	.needs = COLL_NEEDS_NODES,
	.cut = COLL_CUT_BY_NODE,
	.bundles = true,
};

const struct coll_algo coll_reduce_two_level_split = {
	.name = "two_level_split",
	.build = split_reduce,
	.cost = split_reduce_cost,
	.needs = COLL_NEEDS_NODES | COLL_NEEDS_ANY_ORDER,
	.cut = COLL_CUT_BY_NODE,
	.bundles = true,
	.lanes = 1,
};

const struct coll_algo coll_allreduce_two_level_split = {
	.name = "two_level_split",
	.build = split_allreduce,
	.cost = split_allreduce_cost,
	.needs = COLL_NEEDS_NODES | COLL_NEEDS_ANY_ORDER,
	.cut = COLL_CUT_BY_NODE,
	.bundles = true,
};

const struct coll_algo coll_allgather_two_level = {
	.name = "two_level",
	.build = allgather,
	.cost = allgather_cost,
	.needs = COLL_NEEDS_NODES,
	.bundles = true,
	.lanes = 1,
};

const struct coll_algo coll_reduce_scatter_two_level = {
	.name = "two_level",
	.build = reduce_scatter,
	.cost = reduce_scatter_cost,
	.needs = COLL_NEEDS_NODES | COLL_NEEDS_ANY_ORDER,
	.bundles = true,
	.lanes = 2,
};
