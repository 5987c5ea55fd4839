/* SPDX-License-Identifier: BSD-2-Clause */
/* The end of a broken group's work. */
#include "engine/unwind.h"

#include "engine/explain.h"
#include "engine/run.h"
#include "engine/task.h"
#include "engine/unexpected.h"

/* A member that reads its CQ connects, or answers, long before. */
#define HOLD_MS 200

static void withdraw(struct coll_task *task)
{
	enum coll_status status = task->status;
	struct coll_peer *peer = task->xfer.peer;

	coll_task_stop(task);
	if (status == COLL_OFFERED)
		peer->transport->ops->revoke(peer);
	if (status == COLL_SENDING || status == COLL_GRANTED)
		peer->transport->ops->withdraw(&task->xfer);
}

static void withdraw_all(struct coll_group *group)
{
	struct coll_task *task;

	coll_group_foreach_task(group, task, at)
	{
		coll_unexpected_drop(group, &task->early);
		if (task->staging)
			coll_pool_put(&group->engine->pool, task->staging, task->len);
		if (coll_task_awaits_peer(task))
			withdraw(task);
	}
	coll_list_foreach_safe (&group->engine->deferred, struct coll_task, due, waiter) {
		if (due->run->group == group)
			coll_list_remove(&due->waiter);
	}
	group->ready = NULL;
	group->ready_end = &group->ready;
	group->paused = NULL;
}

static void fail_request(struct coll_group *group, struct coll_request *request)
{
	struct coll_error error;
	struct coll_text text = coll_explain(&error, group, &group->fault);

	coll_text_add(&text, "; in %s, collective %u of group %08x",
		      coll_kind_name(request->schedule->call.kind), group->seq, group->label);
	for (size_t i = 0; i < COLL_MAX_DEPTH && request->runs[i]; i++)
		coll_unexpected_drop(group, &request->runs[i]->early);
	coll_request_report(group, request, &error);
	coll_request_free(group->engine, request);
}

static void fail_requests(struct coll_group *group)
{
	for (; group->active_count; group->active_count--)
		fail_request(group, coll_group_request(group, group->seq));
	while (!coll_list_empty(&group->queue))
		fail_request(group, coll_list_pop(&group->queue, struct coll_request, queued));
}

/* A member may stop polling once its calls have failed. */
static bool is_held(const struct coll_group *group)
{
	return (coll_fault_is_untold(&group->fault) || coll_group_has_unsent(group)) &&
	       coll_now_ms() < group->held_until_ms;
}

void coll_group_unwind(struct coll_group *group)
{
	struct coll_error error;

	if (group->is_computing)
		return;
	if (group->state == COLL_GROUP_BREAKING) {
		group->state = COLL_GROUP_BROKEN;
		group->held_until_ms = coll_now_ms() + HOLD_MS;
		COLL_WARN(FI_LOG_EP_DATA, "rank %u: group %08x is broken: %s",
			  coll_group_rank(group), group->label,
			  coll_explain(&error, group, &group->fault).start);
		withdraw_all(group);
		coll_unexpected_drop_all(group);
		for (uint32_t rank = 0; rank < coll_group_size(group); rank++)
			coll_group_forget_notices(group, rank);
		coll_group_tell(group, &group->fault, group->fault_seq, group->found_here);
		group->told = true;
	}
	if (!is_held(group))
		fail_requests(group);
}
