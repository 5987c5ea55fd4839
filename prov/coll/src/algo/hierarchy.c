/* SPDX-License-Identifier: BSD-2-Clause */
/* Sorts members by their sites, and finds where each domain starts. */
#include "algo/hierarchy.h"

#include <stdlib.h>

#include "base/base.h"
#include "base/hash.h"

struct member {
	struct coll_site site;
	uint32_t rank;
};

/* The first place in which the two sites differ, or COLL_MAX_LEVELS. */
static uint32_t parting(const struct member *a, const struct member *b)
{
	uint32_t place = 0;

	while (place < COLL_MAX_LEVELS && a->site.in[place] == b->site.in[place])
		place++;
	return place;
}

static int by_site(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	uint32_t place = parting(a, b);

	if (place < COLL_MAX_LEVELS)
		return a->site.in[place] < b->site.in[place] ? -1 : 1;
	return (a->rank > b->rank) - (a->rank < b->rank);
}

/* Names each domain of sorted members by its lowest rank, and returns how many there are. */
static uint32_t rename_domains(struct member *members, uint32_t size, uint32_t place)
{
	uint32_t count = 0;

	for (uint32_t start = 0, end; start < size; start = end, count++) {
		uint32_t lowest = members[start].rank;

		for (end = start + 1; end < size && parting(&members[start], &members[end]) > place;
		     end++)
			lowest = MIN(lowest, members[end].rank);
		for (uint32_t i = start; i < end; i++)
			members[i].site.in[place] = lowest;
	}
	return count;
}

static uint32_t *fill_level(struct coll_level *level, const struct member *members, uint32_t size,
			    uint32_t place, uint32_t *storage)
{
	level->domain = storage;
	level->starts = storage + size;
	for (uint32_t at = 0; at < size; at++) {
		if (!at || parting(&members[at - 1], &members[at]) <= place)
			level->starts[level->count++] = at;
		level->domain[members[at].rank] = level->count - 1;
	}
	level->starts[level->count] = size;
	return level->starts + level->count + 1;
}

static void measure_level(struct coll_hierarchy *hierarchy, uint32_t index)
{
	struct coll_level *level = &hierarchy->levels[index];
	const uint32_t *child = level[1].domain, *order = hierarchy->order;

	for (const uint32_t *start = level->starts; start < level->starts + level->count; start++) {
		level->most_members = MAX(level->most_members, start[1] - start[0]);
		level->most_children = MAX(level->most_children,
					   child[order[start[1] - 1]] - child[order[start[0]]] + 1);
	}
	hierarchy->lanes = MIN((uint64_t) hierarchy->lanes * level->most_children, UINT32_MAX);
}

static struct coll_hierarchy *build(const struct member *members, uint32_t size,
				    const uint32_t *places, uint32_t depth, size_t domains)
{
	size_t words = (depth + 2) * (size_t) size + domains + depth + 2;
	struct coll_hierarchy *hierarchy = calloc(1, sizeof(*hierarchy) + words * sizeof(uint32_t));
	uint32_t *storage, *position;

	if (!hierarchy)
		return NULL;
	*hierarchy = (struct coll_hierarchy){ 1, depth, .in_rank_order = true, .lanes = 1,
					      .order = hierarchy->storage };
	position = hierarchy->order + size;
	storage = position + size;
	hierarchy->levels[0] = (struct coll_level){ 1, .starts = storage };
	hierarchy->levels[depth + 1] = (struct coll_level){ size, 1, .domain = position };
	storage[1] = size;
	storage += 2;
	for (uint32_t at = 0; at < size; at++) {
		hierarchy->order[at] = members[at].rank;
		position[members[at].rank] = at;
		hierarchy->in_rank_order &= members[at].rank == at;
	}
	for (uint32_t i = 0; i < depth; i++)
		storage = fill_level(&hierarchy->levels[i + 1], members, size, places[i], storage);
	for (uint32_t level = 0; level <= depth; level++)
		measure_level(hierarchy, level);
	hierarchy->hash = coll_hash(hierarchy->storage, words * sizeof(uint32_t), 0);
	return hierarchy;
}

int coll_hierarchy_create(const struct coll_site *sites, uint32_t size, uint32_t depth,
			  struct coll_hierarchy **hierarchy, uint32_t *node_count)
{
	struct member *members = calloc(size, sizeof(*members));
	uint32_t places[COLL_MAX_LEVELS], kept = 0;
	size_t domains = 0;

	*hierarchy = NULL;
	if (!members)
		return -FI_ENOMEM;
	for (uint32_t rank = 0; rank < size; rank++) {
		memcpy(&members[rank].site, &sites[rank], depth * sizeof(*sites->in));
		members[rank].rank = rank;
	}
	qsort(members, size, sizeof(*members), by_site);
	for (uint32_t place = 0, outer = 1; place < depth; place++) {
		uint32_t count = rename_domains(members, size, place);

		if (!place)
			*node_count = count;
		if (count > outer && count < size) {
			places[kept++] = place;
			domains += count;
		}
		outer = count;
	}
	if (kept) {
		qsort(members, size, sizeof(*members), by_site);
		*hierarchy = build(members, size, places, kept, domains);
	}
	free(members);
	return kept && !*hierarchy ? -FI_ENOMEM : 0;
}

void coll_hierarchy_release(struct coll_hierarchy *hierarchy)
{
	if (hierarchy && !--hierarchy->refs)
		free(hierarchy);
}
