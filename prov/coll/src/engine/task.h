/* SPDX-License-Identifier: BSD-2-Clause */
/* A task's changes of state, and what a receive does with its data. */
#ifndef COLL_TASK_H
#define COLL_TASK_H

#include "engine/credit.h"
#include "engine/failure.h"
#include "engine/request.h"
#include "engine/trace.h"

/* Copies past the cache. */
void coll_task_stream(void *to, const void *from, size_t len);
/* For a deferred operation, and elements that pieces may cut in two. False for lack of memory. */
bool coll_task_combine_cut(struct coll_task *task, size_t offset, const char *data, size_t len);

static COLL_HOT void coll_task_make_ready(struct coll_group *group, struct coll_task *task)
{
	task->next_ready = NULL;
	*group->ready_end = task;
	group->ready_end = &task->next_ready;
}

/* Polls look at its peer from now until the task stops. */
static COLL_HOT void coll_task_begin_waiting(struct coll_task *task, enum coll_status status)
{
	task->status = status;
	coll_list_append(&task->xfer.peer->waiters, &task->waiter);
	coll_peer_await(task->xfer.peer);
}

static inline void coll_task_wait(struct coll_task *task, enum coll_status status)
{
	if (coll_task_awaits_peer(task))
		task->status = status;
	else
		coll_task_begin_waiting(task, status);
}

static COLL_HOT void coll_task_stop(struct coll_task *task)
{
	if (coll_task_awaits_peer(task))
		coll_list_unlink(&task->waiter);
	task->status = COLL_FINISHED;
}

static COLL_HOT void coll_run_pause(struct coll_run *run)
{
	run->next = run->group->paused;
	run->group->paused = run;
}

static COLL_HOT void coll_run_count_down(struct coll_run *run)
{
	if (--run->unfinished)
		return;
	if (coll_likely(run->is_last && !run->postponed_copy))
		run->request->running--;
	else
		coll_run_pause(run);
}

static COLL_HOT void coll_task_release_successors(struct coll_task *task)
{
	struct coll_run *run = task->run;

	for (uint32_t i = 0; task->has_successors && i < task->item->successor_count; i++) {
		struct coll_task *next = &run->tasks[task->item->successors[i]];

		if (!--next->waits)
			coll_task_make_ready(run->group, next);
	}
	coll_run_count_down(run);
	if (coll_unlikely(run->traced))
		coll_trace_task(task);
}

static COLL_HOT void coll_task_finish(struct coll_task *task)
{
	coll_task_stop(task);
	if (coll_unlikely(task->run->is_deferred) && task->kernel && task->len)
		coll_list_append(&task->run->group->engine->deferred, &task->waiter);
	else
		coll_task_release_successors(task);
}

/* Its request can no longer finish, but earlier ones may. */
static inline void coll_task_fail(struct coll_task *task, int err)
{
	coll_group_fail(task->run->group, task->run->request->seq, err, task->item->peer);
}

static inline void coll_task_blame_peer(struct coll_task *task, enum coll_cause cause)
{
	coll_group_blame(task->run->group, task->run->request->seq, cause, task->item->peer);
}

/* A result that nothing here reads again, and that the cache cannot keep, goes past it. */
static COLL_HOT void coll_task_copy(const struct coll_task *task, char *to, const char *from,
				    size_t len)
{
	const struct coll_request *request = task->run->request;

	if (coll_unlikely(request->packers))
		coll_packed_copy(request->packers, to, from, len);
	else if (coll_unlikely(request->streams_result) && !task->has_successors)
		coll_task_stream(to, from, len);
	else
		coll_copy(to, from, len);
}

static COLL_HOT void coll_task_combine(const struct coll_task *task, size_t offset,
				       const char *data, size_t count)
{
	bool data_left = task->message_left;
	const char *operand = task->operand + offset;

	task->kernel(task->xfer.buf + offset, data_left ? data : operand,
		     data_left ? operand : data, count, task->run->request->reduction);
}

/* Takes a piece, which may already lie in place. Returns whether the receive has all its data. */
static COLL_HOT bool coll_task_absorb(struct coll_task *task, size_t offset, const char *data,
				      size_t len)
{
	const struct coll_schedule *schedule = task->run->request->schedule;
	char *to = (char *) ((uintptr_t) task->xfer.buf + offset);

	if (!task->kernel) {
		if (to != data)
			coll_task_copy(task, to, data, len);
	} else if (coll_unlikely(!len)) {
		/* An empty message is only a signature. */
	} else if (coll_likely(schedule->whole_elements)) {
		coll_task_combine(task, offset, data, len >> schedule->element_shift);
	} else if (!coll_task_combine_cut(task, offset, data, len)) {
		return false;
	}
	task->run->group->moves++;
	task->missing -= len;
	return !task->missing;
}

#endif
