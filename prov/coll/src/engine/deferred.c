/* SPDX-License-Identifier: BSD-2-Clause */
/* Each run has its own room for operands, since other threads may be running others. */
#include "engine/deferred.h"

#include "engine/executor.h"
#include "engine/task.h"

bool coll_deferred_take(struct coll_engine *engine, struct coll_deferred *deferred,
			bool (*may_run)(void *context, bool wants_completion, const void *arg),
			const void *arg)
{
	coll_list_foreach (&engine->deferred, struct coll_task, task, waiter) {
		const struct coll_request *request = task->run->request;

		if (task->run->group->is_computing ||
		    !may_run(request->context, request->wants_completion, arg))
			continue;
		coll_list_remove(&task->waiter);
		*deferred = (struct coll_deferred){ task, *request->reduction };
		deferred->reduction.stage = coll_pool_get(&engine->pool, COLL_STAGE_SIZE);
		task->run->group->is_computing = deferred->reduction.stage;
		if (deferred->reduction.stage)
			return true;
		coll_task_fail(task, -FI_ENOMEM);
		return false;
	}
	return false;
}

void coll_deferred_run(const struct coll_deferred *deferred)
{
	const struct coll_task *task = deferred->task;
	const struct coll_run *run = task->run;
	size_t count = task->len / deferred->reduction.element_size;

	if (!task->staging)
		task->kernel(coll_run_locate(run, task->data), coll_run_locate(run, task->left),
			     coll_run_locate(run, task->right), count, &deferred->reduction);
	else if (task->message_left)
		task->kernel(task->xfer.buf, task->staging, task->operand, count,
			     &deferred->reduction);
	else
		task->kernel(task->xfer.buf, task->operand, task->staging, count,
			     &deferred->reduction);
}

void coll_deferred_finish(const struct coll_deferred *deferred)
{
	struct coll_task *task = deferred->task;
	struct coll_group *group = task->run->group;

	coll_pool_put(&group->engine->pool, deferred->reduction.stage, COLL_STAGE_SIZE);
	if (task->staging)
		coll_pool_put(&group->engine->pool, task->staging, task->len);
	task->staging = NULL;
	group->is_computing = false;
	group->moves++;
	coll_task_release_successors(task);
	coll_group_make_runnable(group);
	coll_executor_run_all(group->engine);
}
