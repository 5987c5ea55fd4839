/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns what a join found out about its members' sites into a group's shape. */
#include <stdlib.h>

#include "algo/hierarchy.h"
#include "base/base.h"

int coll_shape_init(struct coll_shape *shape, uint32_t size, uint32_t rank,
		    const struct coll_site *sites)
{
	int ret;

	*shape = (struct coll_shape){ .size = size, .rank = rank };
	if (rank >= size || size > COLL_MAX_MEMBERS)
		return -FI_EINVAL;
	ret = coll_hierarchy_create(sites, size, COLL_MAX_LEVELS, &shape->levels,
				    &shape->node_count);
	if (ret || shape->node_count == 1 || shape->node_count == size)
		return ret;
	if (shape->levels->depth == 1) {
		shape->nodes = shape->levels;
		shape->levels = NULL;
		return 0;
	}
	ret = coll_hierarchy_create(sites, size, 1, &shape->nodes, &shape->node_count);
	if (ret)
		coll_shape_cleanup(shape);
	return ret;
}

static struct coll_site site_in(const struct coll_shape *shape, uint32_t rank)
{
	struct coll_site site = { { shape->node_count == 1 ? 0 : rank } };
	uint32_t first = shape->nodes ? 2 : 1;

	if (shape->nodes)
		site.in[0] = coll_domain_of(shape->nodes, 1, rank);
	for (uint32_t level = first; shape->levels && level <= shape->levels->depth; level++)
		site.in[1 + level - first] = coll_domain_of(shape->levels, level, rank);
	return site;
}

static int select_sites(struct coll_shape *shape, const struct coll_shape *parent,
			coll_parent_rank_fn parent_rank, const void *arg)
{
	struct coll_site *sites = calloc(shape->size, sizeof(*sites));
	struct coll_shape selected;
	int ret;

	if (!sites)
		return -FI_ENOMEM;
	for (uint32_t rank = 0; rank < shape->size; rank++)
		sites[rank] = site_in(parent, parent_rank(arg, rank));
	ret = coll_shape_init(&selected, shape->size, shape->rank, sites);
	free(sites);
	shape->node_count = selected.node_count;
	shape->nodes = selected.nodes;
	shape->levels = selected.levels;
	return ret;
}

int coll_shape_derive(struct coll_shape *shape, const struct coll_shape *parent, uint32_t size,
		      uint32_t rank, coll_parent_rank_fn parent_rank, const void *arg)
{
	*shape = *parent;
	shape->size = size;
	shape->rank = rank;
	if (parent_rank && (parent->nodes || parent->levels)) {
		shape->nodes = shape->levels = NULL;
		return select_sites(shape, parent, parent_rank, arg);
	}
	if (parent->node_count == parent->size)
		shape->node_count = size;
	if (shape->nodes)
		shape->nodes->refs++;
	if (shape->levels)
		shape->levels->refs++;
	return 0;
}

void coll_shape_cleanup(struct coll_shape *shape)
{
	coll_hierarchy_release(shape->nodes);
	coll_hierarchy_release(shape->levels);
	shape->nodes = shape->levels = NULL;
}
