/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds who stands for each child of a domain. */
#include "algo/tier.h"

#include "base/base.h"

struct children {
	uint32_t first, count;
};

static struct children children_of(const struct coll_hierarchy *hierarchy, uint32_t level,
				   uint32_t domain)
{
	uint32_t lowest = hierarchy->order[coll_domain_start(hierarchy, level, domain)];
	uint32_t last = hierarchy->order[coll_domain_start(hierarchy, level, domain + 1) - 1];
	uint32_t first = coll_domain_of(hierarchy, level + 1, lowest);

	return (struct children){ first, coll_domain_of(hierarchy, level + 1, last) - first + 1 };
}

static uint32_t leader_of(const struct coll_view *view, uint32_t member)
{
	const struct coll_tier *tier = coll_container(view, const struct coll_tier, view);

	if (tier->has_root && member == tier->root)
		return tier->root_rank;
	return tier->hierarchy->order[coll_domain_start(tier->hierarchy, tier->level + 1,
							tier->first_child + member)];
}

/* In each level it takes the child whose share, by coll_shares(), has the lane. */
static uint32_t holder_of(const struct coll_view *view, uint32_t member)
{
	const struct coll_tier *tier = coll_container(view, const struct coll_tier, view);
	const struct coll_hierarchy *hierarchy = tier->hierarchy;
	uint32_t domain = tier->first_child + member;

	for (uint32_t level = tier->level + 1; level <= hierarchy->depth; level++) {
		struct children children = children_of(hierarchy, level, domain);

		domain = children.first + ((tier->lane[level] + 1ULL) * children.count - 1) /
						  hierarchy->levels[level].most_children;
	}
	return hierarchy->order[domain];
}

void coll_tier_open(struct coll_tier *tier, const struct coll_view *group,
		    const struct coll_algo_task *task, uint32_t level, const uint32_t *lane)
{
	const struct coll_hierarchy *hierarchy = task->hierarchy;
	uint32_t domain = coll_domain_of(hierarchy, level, group->rank);
	struct children children = children_of(hierarchy, level, domain);
	bool has_root = coll_domain_of(hierarchy, level, task->root) == domain;

	*tier = (struct coll_tier){
		.view = { .builder = group->builder,
			  .size = children.count,
			  .rank = coll_domain_of(hierarchy, level + 1, group->rank) -
				  children.first,
			  .rank_of = lane ? holder_of : leader_of,
			  .partial = level > 0 },
		.hierarchy = hierarchy,
		.level = level,
		.first_child = children.first,
		.root = has_root ? coll_domain_of(hierarchy, level + 1, task->root) - children.first
				 : 0,
		.has_root = has_root,
		.root_rank = task->root,
		.lane = lane,
	};
}

struct coll_team coll_tier_team(const struct coll_cost *cost, uint32_t level, bool all_lanes)
{
	const struct coll_level *own = &cost->hierarchy->levels[level];
	uint32_t size = own->most_children, per_node = cost->group.per_node;
	bool spans_nodes = !level && per_node < cost->group.size;
	double copies = spans_nodes ? 1 : (double) per_node / own->most_members;

	return (struct coll_team){
		.size = size,
		.per_node = spans_nodes ? 1 : size,
		.per_cache = level == cost->hierarchy->depth ? MIN(cost->group.per_cache, size) : 1,
		.copies = all_lanes ? copies * own[1].most_members : copies,
	};
}

void coll_reorder(const struct coll_view *view, const struct coll_hierarchy *hierarchy,
		  struct coll_range by_rank, struct coll_range by_domain, bool to_rank_order)
{
	const uint32_t *order = hierarchy->order;

	for (uint32_t at = 0, run; at < view->size; at += run) {
		struct coll_range ranked, sorted;

		run = 1;
		while (at + run < view->size && order[at + run] == order[at] + run)
			run++;
		ranked = coll_slice(by_rank, order[at], run);
		sorted = coll_slice(by_domain, at, run);
		coll_copy_blocks(view, to_rank_order ? ranked : sorted,
				 to_rank_order ? sorted : ranked);
	}
}
