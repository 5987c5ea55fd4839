/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds out why a group's collectives stall, and answers the members that ask. A failure is state:
 * whoever asks about a broken, closed or unknown group is told, for as long as the engine lives.
 */
#ifndef COLL_ENGINE_STALL_H
#define COLL_ENGINE_STALL_H

#include "engine/state.h"

/* For a group that has requests, at each tick. */
void coll_stall_inspect(struct coll_group *group, uint64_t now_ms);
/* The group is the one that the probe names, and may be NULL. */
void coll_stall_answer(struct coll_engine *engine, struct coll_group *group,
		       const struct coll_msg *probe);
void coll_stall_hear(struct coll_group *group, const struct coll_msg *msg);

#endif
