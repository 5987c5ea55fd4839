/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Plans in which every member leads a part of the vector. The innermost domains deal it out in
 * lanes, one for each member. The holders of one lane in neighbouring domains deal that out again,
 * and so on, up to the outermost level, where each lane has an allreduce of its own. Then the
 * lanes are gathered on the way back. A domain with fewer children gives some of them more lanes.
 *
 * Cost: every member sends about 2n bytes, nearly all of them within its own cache; a node sends
 * 2n over all of its network cards.
 * Source: Bayatpour et al., "Scalable Reduction Collectives with Data Partitioning-based
 * Multi-Leader Design" (SC 2017); Traeff and Hunold, "Decomposing MPI Collectives for Exploiting
 * Multi-lane Communication" (CLUSTER 2020).
 */
#include "algo/tier.h"

/* There are fewer than 9 lanes for each member, and two members may hold them all. */
#define MOST_MEMBERS (COLL_MAX_ORDINALS / 16)

struct walk {
	const struct coll_view *group;
	const struct coll_algo_task *task;
	enum fi_coll_kind kind;
	uint32_t lane[COLL_MAX_LEVELS + 1];
};

static void at_top(const struct walk *walk, const struct coll_tier *top, struct coll_range src,
		   struct coll_range dst)
{
	if (walk->kind == FI_COLL_BROADCAST)
		coll_bulk_broadcast(&top->view, top->root, dst);
	else if (walk->kind == FI_COLL_REDUCE)
		coll_bulk_reduce(&top->view, top->root, src, dst);
	else
		coll_circulant_allreduce(&top->view, src, dst);
}

/* Returns where this member's share then is. */
static struct coll_range deal(const struct walk *walk, const struct coll_tier *tier,
			      struct coll_range src, struct coll_range dst)
{
	struct coll_range own = coll_share(&tier->view, dst, tier->view.rank);

	if (tier->view.size == 1)
		return src;
	if (walk->kind != FI_COLL_BROADCAST)
		coll_flat_reduce_scatter(&tier->view, src, own, false);
	else if (tier->has_root)
		coll_flat_scatter(&tier->view, tier->root, dst, own);
	return own;
}

static void gather(const struct walk *walk, const struct coll_tier *tier, struct coll_range dst)
{
	struct coll_range own = coll_share(&tier->view, dst, tier->view.rank);
	bool has_source = walk->kind == FI_COLL_BROADCAST && tier->has_root;

	if (walk->kind != FI_COLL_REDUCE)
		coll_flat_spread(&tier->view, own, dst, has_source ? tier->root : COLL_NOBODY);
	else if (tier->has_root)
		coll_flat_gather(&tier->view, tier->root, own, dst);
}

/* Works on the part of the vector that this member holds for its domain's child. */
static void climb(struct walk *walk, uint32_t level, struct coll_range src, struct coll_range dst)
{
	uint32_t grain = dst.count / walk->task->hierarchy->levels[level].most_children;
	struct coll_range own;
	struct coll_tier tier;

	coll_tier_open(&tier, walk->group, walk->task, level, walk->lane);
	if (!level) {
		at_top(walk, &tier, src, dst);
		return;
	}
	tier.view.grain = grain;
	own = deal(walk, &tier, src, dst);
	for (uint32_t at = 0; at < own.count; at += grain) {
		uint32_t offset = own.first + at - dst.first;

		walk->lane[level] = offset / grain;
		climb(walk, level - 1, coll_slice(own, at, grain), coll_slice(dst, offset, grain));
	}
	gather(walk, &tier, dst);
}

static void broadcast(const struct coll_view *view, const struct coll_algo_task *task)
{
	climb(&(struct walk){ view, task, .kind = FI_COLL_BROADCAST }, task->hierarchy->depth,
	      task->result, task->result);
}

static void reduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	climb(&(struct walk){ view, task, .kind = FI_COLL_REDUCE }, task->hierarchy->depth,
	      task->input, coll_sums(view, task));
}

static void allreduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	climb(&(struct walk){ view, task, .kind = FI_COLL_ALLREDUCE }, task->hierarchy->depth,
	      task->input, task->result);
}

/* In the root's domains alone, unless the members swap. */
static void cost_of_tiers(struct coll_cost *cost, unsigned int flags)
{
	const struct coll_hierarchy *hierarchy = cost->hierarchy;
	double blocks = hierarchy->lanes;

	for (uint32_t level = hierarchy->depth; level; level--) {
		struct coll_team team = coll_tier_team(cost, level, true);

		blocks /= team.size;
		if ((flags & COLL_COST_SWAPS) != COLL_COST_SWAPS)
			team.copies = hierarchy->levels[level + 1].most_members;
		coll_cost_flat(cost, &team, flags, blocks);
	}
}

static void cost_of_spreading(struct coll_cost *cost)
{
	cost_of_tiers(cost, COLL_COST_SWAPS | COLL_COST_SAME_DATA);
}

static void cost_of_gathering(struct coll_cost *cost)
{
	cost_of_tiers(cost, COLL_COST_RECEIVES);
}

static void cost_of_top_broadcast(struct coll_cost *cost)
{
	struct coll_team top = coll_tier_team(cost, 0, true);

	coll_bulk_cost(cost, &top, COLL_COST_SENDS);
}

static void broadcast_cost(struct coll_cost *cost)
{
	cost_of_tiers(cost, COLL_COST_SENDS);
	coll_cost_overlap(cost, cost_of_top_broadcast, 0.8);
	coll_cost_overlap(cost, cost_of_spreading, 0.8);
}

static void reduce_cost(struct coll_cost *cost)
{
	struct coll_team top = coll_tier_team(cost, 0, true);

	coll_bulk_cost(cost, &top, COLL_COST_RECEIVES | COLL_COST_REDUCES);
	coll_cost_overlap(cost, cost_of_gathering, 0.8);
	cost_of_tiers(cost, COLL_COST_SWAPS | COLL_COST_REDUCES);
}

static void allreduce_cost(struct coll_cost *cost)
{
	struct coll_team top = coll_tier_team(cost, 0, true);

	coll_circulant_cost(cost, &top, COLL_COST_REDUCES, 1);
	coll_circulant_cost(cost, &top, 0, 1);
	coll_cost_overlap(cost, cost_of_spreading, 0.4);
	cost_of_tiers(cost, COLL_COST_SWAPS | COLL_COST_REDUCES);
}

const struct coll_algo coll_broadcast_multi_leader = {
	.name = "multi_leader",
	.build = broadcast,
	.cost = broadcast_cost,
	.needs = COLL_NEEDS_LANES,
	.cut = COLL_CUT_BY_LANE,
	.bundles = true,
	.max_members = MOST_MEMBERS,
};

const struct coll_algo coll_reduce_multi_leader = {
	.name = "multi_leader",
	.build = reduce,
	.cost = reduce_cost,
	.needs = COLL_NEEDS_LANES | COLL_NEEDS_ANY_ORDER,
	.cut = COLL_CUT_BY_LANE,
	.bundles = true,
	.lanes = 1,
	.max_members = MOST_MEMBERS,
};

const struct coll_algo coll_allreduce_multi_leader = {
	.name = "multi_leader",
	.build = allreduce,
	.cost = allreduce_cost,
	.needs = COLL_NEEDS_LANES | COLL_NEEDS_ANY_ORDER,
	.cut = COLL_CUT_BY_LANE,
	.bundles = true,
	.max_members = MOST_MEMBERS,
};
