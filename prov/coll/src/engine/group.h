/* SPDX-License-Identifier: BSD-2-Clause */
/* A group's life in the engine. */
#ifndef COLL_ENGINE_GROUP_H
#define COLL_ENGINE_GROUP_H

#include "engine/state.h"

/* A new group keeps what arrives until the caller has set its members and started it. */
int coll_group_open(struct coll_group *group, struct coll_engine *engine, uint32_t size,
		    uint32_t rank);
/* Gives a group that has not started a new handle and size. If it fails, nothing has changed. */
int coll_group_reopen(struct coll_group *group, uint32_t size, uint32_t rank);
/* The same, but it keeps its handle, and what has arrived for it. */
int coll_group_resize(struct coll_group *group, uint32_t size, uint32_t rank);
void coll_group_start(struct coll_group *group, const struct coll_shape *shape);
/*
 * Makes a group that was just opened, with the parent's size, the parent's next duplicate, with its
 * peers; the caller then starts it. The parent has a path left (duplicate.h).
 */
int coll_group_make_duplicate(struct coll_group *group, struct coll_group *parent);
/* Names a group that was just opened. The caller gives it its peers, and starts it. */
int coll_group_name(struct coll_group *group, uint64_t name);
/* In its place, for lack of memory: passes over the path, and breaks the others' duplicates. */
void coll_group_skip_duplicate(struct coll_group *parent);
/* The first part of a close: breaks the group if it has requests that cannot finish now. */
void coll_group_cancel(struct coll_group *group);
/* Cancels what is pending. */
void coll_group_close(struct coll_group *group);
void coll_group_force(struct coll_group *group, enum fi_coll_kind kind,
		      const struct coll_algo *algo);

#endif
