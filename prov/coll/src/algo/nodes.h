/* SPDX-License-Identifier: BSD-2-Clause */
/* Which members of a group share a node. It is the same on every member, and never changes. */
#ifndef COLL_NODES_H
#define COLL_NODES_H

#include <stdbool.h>
#include <stdint.h>

/* Nodes are numbered in the order of their lowest ranks. */
struct coll_nodes {
	uint32_t count;
	/* Tells layouts apart in the plan cache. */
	uint64_t hash;
	/* Each node's ranks follow one another, so `order` is 0, 1, 2 and so on. */
	bool in_rank_order;
	/* Node n has the ranks order[starts[n]] up to order[starts[n + 1]], led by the first. */
	uint32_t *order, *starts, *leaders;
	/* For each rank, its node and its place among that node's members. */
	uint32_t *node, *place;
	uint32_t storage[];
};

#endif
