/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How a group's members nest in domains: nodes, sockets, NUMA nodes and caches. It is the same on
 * every member, and never changes.
 */
#ifndef COLL_HIERARCHY_H
#define COLL_HIERARCHY_H

#include "algo/algo.h"

struct coll_level {
	uint32_t count;
	/* Of its fullest domain: members, and domains of the next level. */
	uint32_t most_members, most_children;
	/* Domain d has the ranks order[starts[d]] up to order[starts[d + 1]], the lowest first. */
	uint32_t *starts;
	/* By rank. */
	uint32_t *domain;
};

/* Level 0 is the whole group, and in level depth + 1 each member is a domain. */
struct coll_hierarchy {
	uint32_t refs, depth;
	/* Tells layouts apart in caches. */
	uint64_t hash;
	/* Each domain's ranks follow one another, so `order` is 0, 1, 2 and so on. */
	bool in_rank_order;
	/* The product of all levels' most_children, or UINT32_MAX. */
	uint32_t lanes;
	uint32_t *order;
	struct coll_level levels[COLL_MAX_LEVELS + 2];
	uint32_t storage[];
};

/*
 * Of the first `depth` places of each site, but for those that divide nothing, or everything.
 * Gives NULL if that leaves none. Also counts the nodes.
 */
int coll_hierarchy_create(const struct coll_site *sites, uint32_t size, uint32_t depth,
			  struct coll_hierarchy **hierarchy, uint32_t *node_count);
void coll_hierarchy_release(struct coll_hierarchy *hierarchy);

static inline uint32_t coll_domain_of(const struct coll_hierarchy *hierarchy, uint32_t level,
				      uint32_t rank)
{
	return level ? hierarchy->levels[level].domain[rank] : 0;
}

/* Where a domain starts in `order`. The one past the last starts at the end. */
static inline uint32_t coll_domain_start(const struct coll_hierarchy *hierarchy, uint32_t level,
					 uint32_t domain)
{
	return level > hierarchy->depth ? domain : hierarchy->levels[level].starts[domain];
}

#endif
