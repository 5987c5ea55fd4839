/* SPDX-License-Identifier: BSD-2-Clause */
/* A header leads straight to its group, request, run and task. */
#include "engine/match.h"

#include "engine/duplicate.h"
#include "engine/rendezvous.h"
#include "engine/stall.h"
#include "engine/task.h"
#include "engine/unexpected.h"

static COLL_COLD void reject(struct coll_group *group, const struct coll_msg *msg)
{
	coll_group_blame(group, msg->hdr->seq, COLL_CAUSE_MALFORMED, coll_hdr_sender(msg->hdr));
}

static COLL_HOT bool fits(const struct coll_task *task, const struct coll_msg *msg)
{
	size_t end = (size_t) msg->offset + msg->len;

	/* A receive that a transport holds is filled by that transport alone. */
	if (task->status != COLL_POSTED && (task->status != COLL_GRANTED || task->xfer.held))
		return false;
	return end <= task->len && msg->len <= task->missing && !(msg->offset % COLL_PIECE_ALIGN) &&
	       (end == task->len || !(msg->len % COLL_PIECE_ALIGN));
}

/* Returns whether that leaves the executor something to do. */
static COLL_HOT bool take_data(struct coll_task *task, size_t offset, const char *data, size_t len)
{
	struct coll_run *run = task->run;

	if (!coll_task_absorb(task, offset, data, len))
		return false;
	if (task->status == COLL_POSTED)
		coll_credit_owe(task->member, task->len);
	coll_task_finish(task);
	if (run->unfinished && !run->group->ready)
		return false;
	coll_group_make_runnable(run->group);
	return true;
}

static COLL_HOT void match_task(struct coll_group *group, struct coll_task *task,
				const struct coll_msg *msg)
{
	if (coll_unlikely(task->status == COLL_IDLE)) {
		coll_unexpected_keep(group, &task->early, msg);
	} else if (coll_unlikely(coll_hdr_kind(msg->hdr) != COLL_MSG_DATA)) {
		coll_task_hear(task, msg);
	} else if (coll_unlikely(!fits(task, msg))) {
		reject(group, msg);
	} else {
		take_data(task, msg->offset, msg->data, msg->len);
	}
}

/* An RTS may cross its CTS, and then come at any time after. */
static COLL_COLD void match_past(struct coll_group *group, const struct coll_msg *msg)
{
	uint32_t kind = coll_hdr_kind(msg->hdr);

	if (kind == COLL_MSG_RTS)
		coll_group_notify(group, coll_hdr_sender(msg->hdr), COLL_MSG_LATE, *msg->hdr, NULL,
				  0);
	else if (kind != COLL_MSG_LATE)
		coll_group_mismatch(group, msg->hdr->seq, coll_hdr_sender(msg->hdr), NULL);
}

/* The run that is at the message's window, or NULL if the message has been dealt with. */
static struct coll_run *find_run(struct coll_group *group, const struct coll_request *request,
				 const struct coll_msg *msg)
{
	const uint64_t lap = 1 << COLL_WINDOW_BITS;

	for (uint32_t i = 0; i < request->started_runs; i++) {
		struct coll_run *run = request->runs[i];
		uint64_t ahead = (coll_hdr_window(msg->hdr) - run->window) % lap;

		if (!ahead)
			return run;
		if (ahead > lap / 8 * 7 || ahead % request->depth)
			continue;
		if (run->window + ahead < request->windows)
			coll_unexpected_keep(group, &run->early, msg);
		else
			reject(group, msg);
		return NULL;
	}
	match_past(group, msg);
	return NULL;
}

static COLL_COLD void reject_signature(struct coll_group *group, const struct coll_request *request,
				       const struct coll_hdr *hdr, bool for_send)
{
	uint32_t sender = coll_hdr_sender(hdr);
	size_t lengths[] = {
		coll_unsign(coll_request_signature(request, for_send, sender) - request->signature),
		coll_unsign(hdr->signature - request->signature),
	};

	coll_group_mismatch(group, hdr->seq, sender, request->schedule->pairwise ? lengths : NULL);
}

/* The signature comes first, because a different count picks different items. */
static COLL_HOT void match_request(struct coll_group *group, const struct coll_request *request,
				   const struct coll_msg *msg)
{
	const struct coll_hdr *hdr = msg->hdr;
	uint32_t sender = coll_hdr_sender(hdr), item;
	bool for_send = coll_hdr_kind(hdr) >= COLL_MSG_CTS;
	struct coll_run *run = request->runs[0];

	if (coll_unlikely(hdr->signature != coll_request_signature(request, for_send, sender))) {
		reject_signature(group, request, hdr, for_send);
		return;
	}
	if (coll_unlikely(run->window != coll_hdr_window(hdr)))
		run = find_run(group, request, msg);
	if (coll_unlikely(!run))
		return;
	item = coll_plan_find(request->plan, for_send, sender, coll_hdr_ordinal(hdr));
	if (coll_likely(item != COLL_NO_ITEM))
		match_task(group, &run->tasks[item], msg);
	else
		reject(group, msg);
}

static COLL_HOT void match_collective(struct coll_group *group, const struct coll_msg *msg)
{
	uint32_t seq = msg->hdr->seq;

	if (coll_likely(seq - group->seq < group->active_count))
		match_request(group, coll_group_request(group, seq), msg);
	else if (coll_seq_before(seq, group->seq))
		match_past(group, msg);
	else
		coll_unexpected_keep(group, coll_unexpected_bucket(group, seq), msg);
}

void coll_match_again(struct coll_group *group, const struct coll_msg *msg)
{
	if (!coll_group_is_broken(group))
		match_collective(group, msg);
}

static COLL_HOT bool is_from_peer(const struct coll_group *group, const struct coll_hdr *hdr)
{
	return coll_hdr_sender(hdr) < coll_group_size(group) &&
	       group->members[coll_hdr_sender(hdr)].peer;
}

static void hear_of_split(struct coll_engine *engine, const struct coll_hdr *hdr)
{
	if (coll_hdr_kind(hdr) == COLL_MSG_BREAK && hdr->label == COLL_LABEL_SPLIT)
		engine->hooks->split_failed(engine, hdr);
}

/* Returns false if the message is left for a collective. */
static COLL_COLD bool take_unusual(struct coll_group *group, const struct coll_msg *msg)
{
	uint32_t kind = coll_hdr_kind(msg->hdr), sender = coll_hdr_sender(msg->hdr);

	if (group->state == COLL_GROUP_JOINING) {
		coll_unexpected_keep(group, &group->early, msg);
	} else if (!is_from_peer(group, msg->hdr)) {
		COLL_WARN(FI_LOG_EP_DATA, "dropped a message from rank %u, which is no peer",
			  sender);
	} else if (kind > COLL_MSG_ALIVE) {
		coll_group_blame(group, group->seq, COLL_CAUSE_MALFORMED, sender);
	} else if (kind == COLL_MSG_BREAK) {
		hear_of_split(group->engine, msg->hdr);
		coll_group_hear_break(group, msg);
	} else if (kind == COLL_MSG_ALIVE) {
		coll_stall_hear(group, msg);
	} else {
		return coll_group_is_broken(group);
	}
	return true;
}

static COLL_COLD void keep_for_duplicate(struct coll_engine *engine, const struct coll_msg *msg)
{
	struct coll_group *keeper = coll_duplicate_keeper(engine, msg->hdr->handle, msg->hdr->path);

	if (msg->hdr->handle == COLL_ASIDE_HANDLE && engine->deliver_aside)
		engine->deliver_aside(engine, msg);
	hear_of_split(engine, msg->hdr);
	if (!keeper || coll_group_is_broken(keeper))
		return;
	/* Credit does not bound word of closes. A member that misses it finds out by a probe. */
	if (coll_hdr_kind(msg->hdr) != COLL_MSG_BREAK || coll_is_named(msg->hdr->handle) ||
	    coll_duplicate_lead(keeper, msg->hdr->path) <= 2 * COLL_MOST_DUPLICATES_AHEAD)
		coll_unexpected_keep(keeper, &keeper->early, msg);
}

static __attribute__((noinline)) bool look_up(struct coll_engine *engine,
					      const struct coll_msg *msg)
{
	const struct coll_hdr *hdr = msg->hdr;
	struct coll_group *group = coll_engine_group_at(engine, hdr->handle, hdr->path);

	if (coll_unlikely(coll_hdr_kind(hdr) == COLL_MSG_PROBE)) {
		coll_stall_answer(engine, group, msg);
	} else if (coll_unlikely(!group)) {
		keep_for_duplicate(engine, msg);
	} else if (coll_likely(group->state == COLL_GROUP_READY && is_from_peer(group, hdr) &&
			       coll_hdr_kind(hdr) <= COLL_MSG_LATE) ||
		   !take_unusual(group, msg)) {
		if (!msg->offset)
			coll_credit_receive(group, &group->members[coll_hdr_sender(hdr)], hdr);
		match_collective(group, msg);
	}
	return !coll_list_empty(&engine->runnable);
}

struct coll_peer *coll_match_sender(struct coll_transport_user *user, const struct coll_hdr *hdr)
{
	struct coll_group *group =
		coll_engine_group_at(coll_engine_of(user), hdr->handle, hdr->path);

	return group && is_from_peer(group, hdr) ? group->members[coll_hdr_sender(hdr)].peer : NULL;
}

bool coll_match_is_over(struct coll_transport_user *user, const struct coll_hdr *hdr)
{
	struct coll_engine *engine = coll_engine_of(user);
	struct coll_group *group = coll_engine_group_at(engine, hdr->handle, hdr->path)
					   ?: coll_duplicate_keeper(engine, hdr->handle, hdr->path);

	return !group || group->state == COLL_GROUP_BROKEN;
}

/* Most messages are all that the peer's oldest waiter expects, and need no looking up. */
bool coll_match_deliver(struct coll_transport_user *user, const struct coll_msg *msg)
{
	struct coll_task *task;

	if (!msg->peer || !coll_peer_has_waiters(msg->peer))
		return look_up(coll_engine_of(user), msg);
	task = coll_list_first(&msg->peer->waiters, struct coll_task, waiter);
	if (task->status != COLL_POSTED || memcmp(&task->hdr, msg->hdr, sizeof(task->hdr)) != 0 ||
	    msg->offset || msg->len != task->len || msg->len != task->missing)
		return look_up(coll_engine_of(user), msg);
	return take_data(task, 0, msg->data, msg->len);
}

void coll_match_early(struct coll_group *keeper, const struct coll_msg *msg)
{
	look_up(keeper->engine, msg);
}
