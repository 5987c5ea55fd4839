/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns what a join found out about nodes into a group's shape. */
#include "algo/algo.h"
#include "algo/nodes.h"
#include "base/hash.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>

static struct coll_nodes *allocate_nodes(size_t size, size_t count)
{
	struct coll_nodes *nodes;

	nodes = calloc(1, sizeof(*nodes) + (3 * size + 2 * count + 1) * sizeof(uint32_t));
	if (!nodes)
		return NULL;
	nodes->count = count;
	nodes->order = nodes->storage;
	nodes->node = nodes->order + size;
	nodes->place = nodes->node + size;
	nodes->leaders = nodes->place + size;
	nodes->starts = nodes->leaders + count;
	return nodes;
}

static void sort_by_node(struct coll_nodes *nodes, uint32_t size, const uint32_t *node_of)
{
	uint32_t found = 0;

	for (uint32_t rank = 0; rank < size; rank++) {
		uint32_t node = node_of[rank] == rank ? found++ : nodes->node[node_of[rank]];

		nodes->leaders[node] = node_of[rank];
		nodes->node[rank] = node;
		nodes->place[rank] = nodes->starts[node + 1]++;
	}
	for (uint32_t node = 0; node < nodes->count; node++)
		nodes->starts[node + 1] += nodes->starts[node];

	nodes->in_rank_order = true;
	for (uint32_t rank = 0; rank < size; rank++) {
		uint32_t at = nodes->starts[nodes->node[rank]] + nodes->place[rank];

		nodes->order[at] = rank;
		nodes->in_rank_order &= at == rank;
	}
}

int coll_shape_init(struct coll_shape *shape, uint32_t size, uint32_t rank, const uint32_t *node_of)
{
	*shape = (struct coll_shape){ .size = size, .rank = rank };
	if (rank >= size || size > COLL_MAX_MEMBERS)
		return -FI_EINVAL;
	for (uint32_t i = 0; i < size; i++) {
		if (node_of[i] > i || node_of[node_of[i]] != node_of[i])
			return -FI_EINVAL;
		shape->node_count += node_of[i] == i;
	}
	if (shape->node_count == 1 || shape->node_count == size)
		return 0;

	shape->nodes = allocate_nodes(size, shape->node_count);
	if (!shape->nodes)
		return -FI_ENOMEM;
	sort_by_node(shape->nodes, size, node_of);
	shape->nodes->hash = coll_hash(node_of, size * sizeof(*node_of), 0);
	return 0;
}

void coll_shape_cleanup(struct coll_shape *shape)
{
	free(shape->nodes);
	shape->nodes = NULL;
}
