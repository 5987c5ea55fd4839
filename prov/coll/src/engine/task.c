/* SPDX-License-Identifier: BSD-2-Clause */
/* The uncommon ways in which a task takes its data. */
#include "engine/task.h"

#include "base/cache.h"

void coll_task_stream(void *to, const void *from, size_t len)
{
	coll_stream(to, from, len);
	coll_stream_fence();
}

bool coll_task_combine_cut(struct coll_task *task, size_t offset, const char *data, size_t len)
{
	struct coll_pool *pool = &task->run->group->engine->pool;
	size_t whole = task->len, count = whole / task->run->request->reduction->element_size;

	if (len == whole && !task->run->is_deferred) {
		coll_task_combine(task, 0, data, count);
		return true;
	}
	if (!task->staging)
		task->staging = coll_pool_get(pool, whole);
	if (!task->staging) {
		coll_task_fail(task, -FI_ENOMEM);
		return false;
	}
	coll_copy(task->staging + offset, data, len);
	if (len == task->missing && !task->run->is_deferred) {
		coll_task_combine(task, 0, task->staging, count);
		coll_pool_put(pool, task->staging, whole);
		task->staging = NULL;
	}
	return true;
}
