/* SPDX-License-Identifier: BSD-2-Clause */
/* A tier is the view of one domain, with a member for each of its children in the next level. */
#ifndef COLL_TIER_H
#define COLL_TIER_H

#include "algo/phases.h"

struct coll_tier {
	struct coll_view view;
	const struct coll_hierarchy *hierarchy;
	uint32_t level, first_child;
	/* The child that has the root; 0 if the domain has not. */
	uint32_t root;
	bool has_root;
	/* The rank of the root; and, for lanes, this one's number in each level. */
	uint32_t root_rank;
	const uint32_t *lane;
};

/*
 * Of this member's domain. With no lane, a child's member is its leader: the root, or else its
 * lowest rank. Otherwise it is the member of that child which the lane is dealt to.
 */
void coll_tier_open(struct coll_tier *tier, const struct coll_view *group,
		    const struct coll_algo_task *task, uint32_t level, const uint32_t *lane);
/* The fullest such tier. If `all_lanes`, every member of a child is in one. */
struct coll_team coll_tier_team(const struct coll_cost *cost, uint32_t level, bool all_lanes);

/* Copies between blocks in rank order and blocks sorted by domain, in runs as long as can be. */
void coll_reorder(const struct coll_view *view, const struct coll_hierarchy *hierarchy,
		  struct coll_range by_rank, struct coll_range by_domain, bool to_rank_order);

#endif
