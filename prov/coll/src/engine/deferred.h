/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Lets a front door run a user's operation with no lock held, and on a thread of its choice. Such a
 * task gathers its message, and then waits on the engine's list. A group runs one at a time, is not
 * unwound meanwhile, and must not be closed.
 */
#ifndef COLL_DEFERRED_H
#define COLL_DEFERRED_H

#include "engine/state.h"

struct coll_deferred {
	struct coll_task *task;
	struct coll_reduction reduction;
};

/* Takes a task that `may_run` allows, which is given what its call's `complete` will be. */
bool coll_deferred_take(struct coll_engine *engine, struct coll_deferred *deferred,
			bool (*may_run)(void *context, bool wants_completion, const void *arg),
			const void *arg);
/* Needs no lock. */
void coll_deferred_run(const struct coll_deferred *deferred);
void coll_deferred_finish(const struct coll_deferred *deferred);

#endif
