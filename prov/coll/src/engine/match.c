/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks each incoming message, and finds the task that it is for. */
#include "engine/internal.h"

static COLL_COLD void reject(struct coll_team *team, const struct coll_msg *msg,
			     enum coll_cause cause)
{
	bool was_whole = !coll_team_is_broken(team);

	coll_msg_drop(msg);
	coll_team_blame(team, cause, coll_hdr_sender(msg->hdr));
	/* Its sender is still in that collective, and must not wait to reach ours. */
	if (was_whole && (int32_t) (msg->hdr->seq - team->fault_seq) < 0)
		team->fault_seq = msg->hdr->seq;
}

static COLL_HOT void combine(const struct coll_task *task, char *dst, const char *operand,
			     const char *data, size_t count)
{
	bool data_left = task->item->flags & COLL_MESSAGE_LEFT;

	task->kernel(dst, data_left ? data : operand, data_left ? operand : data, count,
		     &task->run->op->recipe->reduction);
}

static COLL_COLD void combine_staged(struct coll_task *task)
{
	combine(task, task->staged_for, task->operand, task->xfer.buf,
		task->xfer.len / task->run->op->recipe->reduction.element_size);
	coll_pool_put(&task->run->team->engine->pool, task->xfer.buf, task->xfer.len);
	task->staged_for = NULL;
}

static COLL_HOT void absorb(struct coll_task *task, size_t offset, const char *data, size_t len)
{
	struct coll_run *run = task->run;
	char *dst = (char *) ((uintptr_t) task->xfer.buf + offset);

	if (task->kernel && coll_likely(!task->staged_for && len))
		combine(task, dst, task->operand + offset, data,
			len >> run->op->recipe->element_shift);
	else if (dst != data)
		coll_task_copy(task, dst, data, len);
	run->team->moves++;
	task->missing -= len;
	if (task->missing)
		return;
	if (coll_unlikely(task->staged_for && task->kernel))
		combine_staged(task);
	coll_task_finish(run, task);
	coll_team_schedule(run->team);
}

void coll_engine_received(struct coll_xfer *xfer, size_t offset, const void *data, size_t len)
{
	struct coll_task *task = coll_task_of(xfer);

	if (coll_unlikely(task->status == COLL_HELD))
		coll_engine_returned(xfer, 0);
	else
		absorb(task, offset, data, len);
}

static COLL_HOT bool fits(const struct coll_task *task, const struct coll_msg *msg)
{
	size_t end = (size_t) msg->offset + msg->len;

	/* A receive that a link holds is filled by that link alone. */
	if (task->status != COLL_POSTED && (task->status != COLL_GRANTED || task->xfer.held))
		return false;
	return end <= task->xfer.len && msg->len <= task->missing &&
	       !(msg->offset % COLL_PIECE_ALIGN) &&
	       (end == task->xfer.len || !(msg->len % COLL_PIECE_ALIGN));
}

static COLL_HOT void match_task(struct coll_team *team, struct coll_task *task,
				const struct coll_msg *msg)
{
	if (coll_unlikely(task->status == COLL_IDLE))
		coll_stash_keep(team, &task->early, msg);
	else if (coll_unlikely(coll_hdr_kind(msg->hdr) != COLL_MSG_DATA))
		coll_task_hear(task, msg);
	else if (coll_unlikely(!fits(task, msg)))
		reject(team, msg, COLL_CAUSE_MALFORMED);
	else if (msg->loan)
		msg->loan->lender->link->ops->redeem(msg, &task->xfer);
	else
		absorb(task, msg->offset, msg->data, msg->len);
}

/* An ASK may cross its GO, and then come at any time after. A DONE answers it. */
static COLL_COLD void match_past(struct coll_team *team, const struct coll_msg *msg)
{
	uint32_t kind = coll_hdr_kind(msg->hdr);

	if (kind == COLL_MSG_DATA || kind == COLL_MSG_GO)
		reject(team, msg, COLL_CAUSE_MISMATCH);
	else if (kind == COLL_MSG_ASK)
		coll_team_notify(team, coll_hdr_sender(msg->hdr), COLL_MSG_DONE, msg->hdr, NULL);
}

static COLL_HOT void match_window(struct coll_team *team, const struct coll_msg *msg, bool for_send)
{
	const struct coll_hdr *hdr = msg->hdr;
	int32_t ahead = (int32_t) ((coll_hdr_window(hdr) - (uint32_t) team->oldest)
				   << (32 - COLL_WINDOW_BITS)) >>
			(32 - COLL_WINDOW_BITS);
	uint64_t window = team->oldest + ahead;
	struct coll_run *run = team->runs[window % COLL_MAX_DEPTH];
	uint32_t item;

	if (coll_unlikely(ahead >= 0 && window >= team->next_window)) {
		if (window < team->op->windows)
			coll_stash_keep(team, &team->early, msg);
		else
			reject(team, msg, COLL_CAUSE_MALFORMED);
		return;
	}
	if (coll_unlikely(ahead < 0 || !run)) {
		match_past(team, msg);
		return;
	}
	item = coll_plan_find(team->op->plan, for_send, coll_hdr_sender(hdr),
			      coll_hdr_ordinal(hdr));
	if (coll_likely(item != COLL_NO_ITEM))
		match_task(team, &run->tasks[item], msg);
	else
		reject(team, msg, COLL_CAUSE_MALFORMED);
}

/* The signature comes first, because a different count picks different items. */
static COLL_HOT void match_collective(struct coll_team *team, const struct coll_msg *msg)
{
	const struct coll_hdr *hdr = msg->hdr;
	uint32_t sender = coll_hdr_sender(hdr);
	bool for_send = coll_hdr_kind(hdr) >= COLL_MSG_GO;
	int32_t ahead = (int32_t) (hdr->seq - team->seq);

	if (coll_unlikely(!ahead && team->engine->express == team))
		coll_express_leave(team);
	if (coll_likely(!ahead && team->next_window)) {
		if (coll_likely(hdr->signature == coll_op_signature(team->op, for_send, sender)))
			match_window(team, msg, for_send);
		else
			reject(team, msg, COLL_CAUSE_MISMATCH);
	} else if (ahead < 0) {
		match_past(team, msg);
	} else {
		coll_stash_for_later(team, msg);
	}
}

static COLL_COLD void deliver_unusual(struct coll_team *team, const struct coll_msg *msg)
{
	uint32_t kind = coll_hdr_kind(msg->hdr), sender = coll_hdr_sender(msg->hdr);

	if (team->state == COLL_TEAM_JOINING) {
		coll_stash_keep(team, &team->early, msg);
	} else if (sender >= team->shape.size || !team->members[sender].peer) {
		COLL_WARN(FI_LOG_EP_DATA, "dropped a message from rank %u, which is no peer",
			  sender);
		coll_msg_drop(msg);
	} else if (kind > COLL_MSG_ALIVE || (kind != COLL_MSG_DATA && msg->loan)) {
		reject(team, msg, COLL_CAUSE_MALFORMED);
	} else if (kind == COLL_MSG_BREAK) {
		coll_team_hear_break(team, msg);
	} else if (kind == COLL_MSG_ALIVE) {
		team->members[sender].answered = true;
	} else if (kind == COLL_MSG_PROBE) {
		/* A member that missed the news of a fault gets it now. */
		if (team->told)
			coll_team_notify(team, sender, COLL_MSG_BREAK, NULL, &team->fault);
		coll_team_notify(team, sender, COLL_MSG_ALIVE, NULL, NULL);
	} else if (coll_team_is_broken(team)) {
		coll_msg_drop(msg);
	} else {
		match_collective(team, msg);
	}
}

static COLL_HOT void deliver(struct coll_team *team, const struct coll_msg *msg)
{
	const struct coll_hdr *hdr = msg->hdr;
	uint32_t sender = coll_hdr_sender(hdr);

	if (coll_unlikely(team->state != COLL_TEAM_READY || sender >= team->shape.size ||
			  !team->members[sender].peer || coll_hdr_kind(hdr) != COLL_MSG_DATA))
		deliver_unusual(team, msg);
	else
		match_collective(team, msg);
}

void coll_team_deliver(struct coll_team *team, const struct coll_msg *msg)
{
	deliver(team, msg);
}

bool coll_engine_deliver(struct coll_link_user *user, const struct coll_msg *msg)
{
	struct coll_engine *engine = coll_engine_of(user);
	struct coll_team *team = coll_engine_team(engine, msg->hdr->handle);
	uint32_t sender = coll_hdr_sender(msg->hdr);

	if (coll_unlikely(!team)) {
		coll_msg_drop(msg);
		return false;
	}
	/* A peer that is ahead has reached our collective too, which is all that credit needs. */
	if (coll_likely(sender < team->shape.size && coll_hdr_kind(msg->hdr) <= COLL_MSG_GO))
		team->members[sender].reached =
			(int32_t) (msg->hdr->seq - team->seq) < 0 ? msg->hdr->seq : team->seq;
	deliver(team, msg);
	return !coll_list_empty(&engine->runnable);
}
