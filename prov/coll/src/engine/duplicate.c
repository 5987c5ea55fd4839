/* SPDX-License-Identifier: BSD-2-Clause */
/* Paths, and the table of duplicates. */
#include "engine/duplicate.h"

/* Each generation's bits of a path. */
static const uint32_t fields[] = { 0xfffff000, 0x00000ff0, 0x0000000f };

static uint32_t one_in(uint32_t field)
{
	return field & -field;
}

static size_t generation_of(uint32_t path)
{
	size_t generation = coll_countof(fields);

	while (generation && !(path & fields[generation - 1]))
		generation--;
	return generation;
}

uint32_t coll_duplicate_next_path(const struct coll_group *parent)
{
	size_t generation = generation_of(parent->path);
	uint32_t field = generation < coll_countof(fields) ? fields[generation] : 0;

	if (!field || coll_is_named(parent->origin) || parent->duplicates == field / one_in(field))
		return 0;
	return parent->path | (parent->duplicates + 1) * one_in(field);
}

static uint64_t key_of(uint32_t origin, uint32_t path)
{
	return (uint64_t) origin << 32 | path;
}

int coll_duplicate_enter(struct coll_group *group)
{
	group->key = key_of(group->origin, group->path);
	HASH_ADD(hh, group->engine->duplicates, key, sizeof(group->key), group);
	return group->hh.tbl ? 0 : -FI_ENOMEM;
}

void coll_duplicate_leave(struct coll_group *group)
{
	if (group->hh.tbl)
		HASH_DELETE(hh, group->engine->duplicates, group);
	if (coll_is_named(group->origin))
		group->engine->named_groups->closed[group->key % COLL_CLOSED_NAMES] = group->key;
}

struct coll_group *coll_duplicate_find(const struct coll_engine *engine, uint32_t origin,
				       uint32_t path)
{
	return COLL_HASH_FIND(engine->duplicates, key_of(origin, path));
}

uint32_t coll_duplicate_lead(const struct coll_group *keeper, uint32_t path)
{
	uint32_t field = fields[MIN(generation_of(keeper->path), coll_countof(fields) - 1)];

	return (path & field) / one_in(field) - keeper->duplicates;
}

struct coll_group *coll_duplicate_parent(const struct coll_group *group)
{
	size_t generation = generation_of(group->path);

	return generation && !coll_is_named(group->origin)
		       ? coll_engine_group_at(group->engine, group->origin,
					      group->path & ~fields[generation - 1])
		       : NULL;
}

struct coll_group *coll_duplicate_keeper(const struct coll_engine *engine, uint32_t origin,
					 uint32_t path)
{
	struct coll_named_groups *named_groups = engine->named_groups;
	uint64_t key = key_of(origin, path);

	if (coll_is_named(origin))
		return named_groups && named_groups->closed[key % COLL_CLOSED_NAMES] != key
			       ? &named_groups->keeper
			       : NULL;
	for (size_t generation = generation_of(path); generation--;) {
		uint32_t field = fields[generation];
		struct coll_group *parent = coll_engine_group_at(engine, origin, path & ~field);

		if (parent)
			return (path & field) / one_in(field) > parent->duplicates ? parent : NULL;
		path &= ~field;
	}
	return NULL;
}
