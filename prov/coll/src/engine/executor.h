/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs a group's requests: several at once, and each task as it becomes ready. */
#ifndef COLL_EXECUTOR_H
#define COLL_EXECUTOR_H

#include "engine/request.h"

/* Takes the request, and starts it if it may. Returns whether the group now needs to be run. */
bool coll_executor_submit(struct coll_group *group, struct coll_request *request);
/* Does all that the group can do without waiting. */
void coll_executor_run(struct coll_group *group);

static COLL_HOT void coll_executor_run_all(struct coll_engine *engine)
{
	while (!coll_list_empty(&engine->runnable))
		coll_executor_run(coll_list_pop(&engine->runnable, struct coll_group, runnable));
}

#endif
