/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Transfers that a link cannot finish at once. A send that has no credit, or is too large for it,
 * waits for the receiver's GO, which says that the receive is posted. It prompts that with an ASK,
 * unless the GO comes unprompted.
 */
#include "engine/internal.h"

static void fail(struct coll_task *task, int err)
{
	coll_team_fail(task->run->team, err, task->item->peer);
}

void coll_task_ask(struct coll_task *task)
{
	struct coll_hdr hdr = coll_task_header(task->run, task->item, COLL_MSG_ASK);
	struct coll_peer *peer = task->xfer.peer;
	int ret = peer->link->ops->notify(peer, &hdr, NULL, 0);

	task->status = COLL_ASKED;
	if (ret)
		fail(task, ret);
}

static void take_send_status(struct coll_task *task, int status)
{
	const struct coll_link *link = task->xfer.peer->link;

	if (!status) {
		task->run->team->moves++;
		coll_task_finish(task->run, task);
	} else if (status == COLL_SEND_PENDING) {
		task->status = COLL_SENDING;
	} else if (status == COLL_SEND_NEEDS_GO) {
		task->status = COLL_UNASKED;
		if (!link->grants_unasked || task->xfer.len <= link->eager_max)
			coll_task_ask(task);
	} else {
		task->status = COLL_FINISHED;
		fail(task, status);
	}
}

static void prepare_xfer(struct coll_task *task)
{
	struct coll_xfer *xfer = &task->xfer;

	coll_list_init(&xfer->entry);
	xfer->revocable = task->run->op->timeout_ms;
	xfer->moved = 0;
	xfer->in_flight = 0;
	xfer->held = NULL;
}

static enum coll_origin origin_of(const struct coll_recipe *recipe, const struct coll_item *item)
{
	if (recipe->watched_bytes && recipe->habit->reuse.likely &&
	    item->src.buffer == recipe->watched_buffer)
		return COLL_ORIGIN_REUSED;
	return item->src.buffer == COLL_INPUT ? COLL_ORIGIN_INPUT : COLL_ORIGIN_PLAN;
}

void coll_task_send(struct coll_task *task, char *buf, size_t len, bool cleared)
{
	const struct coll_item *item = task->item;
	struct coll_xfer *xfer = &task->xfer;
	struct coll_run *run = task->run;
	struct coll_engine *engine = run->team->engine;
	const struct coll_recipe *recipe = run->op->recipe;

	/* Each item of each run gets a number of its own. */
	if (!run->content) {
		run->content = engine->last_content + 1;
		engine->last_content += run->op->plan->item_count;
	}
	prepare_xfer(task);
	xfer->buf = buf;
	xfer->len = len;
	xfer->peer = run->team->members[item->peer].peer;
	xfer->cleared = cleared;
	xfer->cookie = 0;
	xfer->fanout = MAX(item->fanout, 1);
	xfer->content = run->content + item->first_twin;
	xfer->origin = origin_of(recipe, item);
	xfer->trade = recipe->trade + xfer->origin;
	xfer->verbatim = !recipe->reduction.combine;
	xfer->strains_cache = recipe->strains_cache;
	xfer->idle_sender = run->op->plan->only_sends;
	take_send_status(task, xfer->peer->link->ops->send(xfer));
}

void coll_task_grant(struct coll_task *task, bool asked)
{
	struct coll_xfer *xfer = &task->xfer;
	int ret;

	prepare_xfer(task);
	xfer->hdr = coll_task_header(task->run, task->item, COLL_MSG_GO);
	ret = xfer->peer->link->ops->grant(xfer, asked);
	if (ret == -FI_EAGAIN && !asked)
		return;
	task->status = COLL_GRANTED;
	if (ret)
		fail(task, ret);
}

static void hear_go(struct coll_task *task, const struct coll_msg *msg)
{
	struct coll_xfer *xfer = &task->xfer;

	memcpy(&xfer->cookie, msg->data, sizeof(xfer->cookie));
	xfer->cleared = true;
	task->run->team->moves++;
	take_send_status(task, xfer->peer->link->ops->send(xfer));
}

/* Runs the team afterwards, in case the task has finished. */
void coll_task_hear(struct coll_task *task, const struct coll_msg *msg)
{
	bool awaits_go = task->status == COLL_UNASKED || task->status == COLL_ASKED;
	struct coll_team *team = task->run->team;
	uint32_t kind = coll_hdr_kind(msg->hdr);

	if (kind == COLL_MSG_ASK && task->status == COLL_POSTED)
		coll_task_grant(task, true);
	else if (kind == COLL_MSG_GO && awaits_go && msg->len == sizeof(task->xfer.cookie))
		hear_go(task, msg);
	else if (kind == COLL_MSG_GO)
		coll_team_blame(team, COLL_CAUSE_MALFORMED, task->item->peer);
	else if (kind == COLL_MSG_DONE && awaits_go)
		coll_team_blame(team, COLL_CAUSE_MISMATCH, task->item->peer);
	coll_team_schedule(team);
}

void coll_engine_returned(struct coll_xfer *xfer, int status)
{
	struct coll_task *task = coll_task_of(xfer);
	struct coll_team *team = task->run->team;

	if (task->status == COLL_HELD) {
		task->status = COLL_FINISHED;
		team->held--;
	} else {
		take_send_status(task, status);
	}
	coll_team_schedule(team);
}

/* An ASK that crossed its GO is not needed, and its peer may since have finished and left. */
static bool depends_on(const struct coll_task *task, const struct coll_peer *peer,
		       const struct coll_hdr *hdr)
{
	enum coll_msg_kind kind = coll_hdr_kind(hdr);
	struct coll_hdr sent;

	if (task->status != (kind == COLL_MSG_ASK ? COLL_ASKED : COLL_GRANTED) ||
	    task->xfer.peer != peer)
		return false;
	sent = coll_task_header(task->run, task->item, kind);
	return !memcmp(&sent, hdr, sizeof(sent));
}

/* Only a handshake that a task still waits on is missed. */
void coll_engine_lost(struct coll_link_user *user, struct coll_peer *peer,
		      const struct coll_hdr *hdr, int err)
{
	uint32_t kind = coll_hdr_kind(hdr);
	struct coll_task *task;

	if (kind != COLL_MSG_ASK && kind != COLL_MSG_GO)
		return;
	coll_list_foreach (&coll_engine_of(user)->busy, struct coll_team, team, busy) {
		for (size_t cursor = 0; (task = coll_team_next_task(team, &cursor));) {
			if (depends_on(task, peer, hdr))
				fail(task, err);
		}
	}
}
