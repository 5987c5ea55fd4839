/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Names for duplicates, on which members agree with no message. A duplicate keeps the handles of
 * the group that it descends from, and adds a path: its number among its parent's duplicates, below
 * its parent's own path. Each generation has fewer bits of the path than the last.
 *
 * A named group needs no message either, nor any order among its parent's children: its handle and
 * path are a digest of a name that its members agree on.
 */
#ifndef COLL_DUPLICATE_H
#define COLL_DUPLICATE_H

#include "engine/state.h"

static inline bool coll_is_named(uint32_t origin)
{
	return origin & COLL_NAMED_HANDLE;
}

/* The path of the parent's next duplicate; or 0, on every member alike, if it has run out. */
uint32_t coll_duplicate_next_path(const struct coll_group *parent);
/* Lets messages find a duplicate by its origin and path; and no longer. */
int coll_duplicate_enter(struct coll_group *group);
void coll_duplicate_leave(struct coll_group *group);
struct coll_group *coll_duplicate_find(const struct coll_engine *engine, uint32_t origin,
				       uint32_t path);
/* How many more duplicates the keeper has to make before the one that has or leads to this path. */
uint32_t coll_duplicate_lead(const struct coll_group *keeper, uint32_t path);
/* NULL if the group is no duplicate, or its parent is closed. */
struct coll_group *coll_duplicate_parent(const struct coll_group *group);
/* For a name that is not open: the group that has yet to make it or its ancestor, or NULL. */
struct coll_group *coll_duplicate_keeper(const struct coll_engine *engine, uint32_t origin,
					 uint32_t path);

static COLL_HOT struct coll_group *coll_engine_group_at(const struct coll_engine *engine,
							uint32_t origin, uint32_t path)
{
	return coll_unlikely(path) ? coll_duplicate_find(engine, origin, path)
				   : coll_engine_group(engine, origin);
}

#endif
