/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes a run ready in two steps, either of which a reused request may skip: binding its tasks to
 * the plan and the group, and laying them out over one window of the data.
 */
#ifndef COLL_RUN_H
#define COLL_RUN_H

#include "engine/request.h"

/* Gives a request's run all that it lacks for its first window. False for lack of memory. */
bool coll_run_prepare(struct coll_group *group, struct coll_request *request, uint32_t index);
void coll_run_lay_out(struct coll_run *run, uint64_t window);

static inline size_t coll_run_size(uint32_t tasks)
{
	return sizeof(struct coll_run) + tasks * sizeof(struct coll_task);
}

/* Gives the caller the result of a window of short floats. Returns whether it was the last. */
bool coll_run_narrow(struct coll_run *run);
void coll_run_release_scratch(struct coll_pool *pool, struct coll_run *run);
void coll_run_free(struct coll_pool *pool, struct coll_run *run);
/* With its runs. */
void coll_request_free(struct coll_engine *engine, struct coll_request *request);

#endif
