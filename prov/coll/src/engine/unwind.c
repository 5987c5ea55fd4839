/* SPDX-License-Identifier: BSD-2-Clause */
/* The end of a broken group's work. */
#include "engine/unwind.h"

#include "engine/run.h"
#include "engine/task.h"
#include "engine/unexpected.h"

static void forget_notices(struct coll_group *group, const struct coll_member *member)
{
	if (member->peer && member->peer->transport->unsent)
		member->peer->transport->ops->forget(member->peer, member->handle, group->path);
}

/* A member taken for failed is told too, in case it is alive, but nobody waits for that. */
static void tell_members(struct coll_group *group)
{
	uint32_t size = coll_group_size(group), cursor = 0, rank;

	for (rank = 0; rank < size; rank++)
		forget_notices(group, &group->members[rank]);
	while (coll_fault_next_hearer(size, coll_group_rank(group), group->found_here, &cursor,
				      &rank)) {
		if (group->members[rank].peer)
			coll_group_notify(group, rank, COLL_MSG_BREAK, NULL, &group->fault);
		if (group->members[rank].failed)
			forget_notices(group, &group->members[rank]);
	}
	group->told = true;
}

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
	group->ready = NULL;
	group->ready_end = &group->ready;
	group->paused = NULL;
}

static void fail_request(struct coll_group *group, struct coll_request *request)
{
	for (size_t i = 0; i < COLL_MAX_DEPTH && request->runs[i]; i++)
		coll_unexpected_drop(group, &request->runs[i]->early);
	coll_request_report(group, request, &group->fault);
	coll_request_free(group->engine, request);
}

static void fail_requests(struct coll_group *group)
{
	for (; group->active_count; group->active_count--)
		fail_request(group, coll_group_request(group, group->seq));
	while (!coll_list_empty(&group->queue))
		fail_request(group, coll_list_pop(&group->queue, struct coll_request, queued));
}

void coll_group_unwind(struct coll_group *group)
{
	char text[COLL_FAULT_TEXT];

	if (group->state == COLL_GROUP_BREAKING) {
		group->state = COLL_GROUP_BROKEN;
		coll_fault_text(&group->fault, text);
		COLL_WARN(FI_LOG_EP_DATA, "rank %u: group %u is broken: %s", coll_group_rank(group),
			  group->handle, text);
		withdraw_all(group);
		coll_unexpected_drop_all(group);
		tell_members(group);
	}
	fail_requests(group);
}
