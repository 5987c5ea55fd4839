/* SPDX-License-Identifier: BSD-2-Clause */
/* RTS, CTS and pulls, from both sides. */
#include "engine/rendezvous.h"

#include <stdalign.h>

#include "base/heap.h"
#include "engine/task.h"

/* What a reduction pulls at a time, so that it is still in the cache when it is combined. */
#define PULL_STEP (128 * COLL_KIB)

static const struct coll_transport_ops *ops_of(const struct coll_task *task)
{
	return task->xfer.peer->transport->ops;
}

/* For a message from this task to its peer. */
static struct coll_hdr header_of(const struct coll_task *task, enum coll_msg_kind kind,
				 uint32_t credit)
{
	struct coll_hdr hdr = task->hdr;

	hdr.handle = task->member->handle;
	hdr.from = coll_hdr_from(kind, credit, coll_group_rank(task->run->group));
	return hdr;
}

static uint32_t repay(const struct coll_task *task)
{
	return coll_credit_repay(task->run->group, task->member);
}

static void notify(struct coll_task *task, enum coll_msg_kind kind, const void *payload, size_t len)
{
	struct coll_hdr hdr = header_of(task, kind, repay(task));
	int ret = ops_of(task)->notify(task->xfer.peer, &hdr, payload, len);
	if (ret)
		coll_task_fail(task, ret);
}

static void prepare_xfer(struct coll_task *task)
{
	struct coll_xfer *xfer = &task->xfer;

	coll_list_init(&xfer->entry);
	xfer->len = task->len;
	xfer->packers = coll_is_packed(xfer->buf) ? task->run->request->packers : NULL;
	xfer->indirect = xfer->packers || (task->kernel && task->operand == xfer->buf);
	xfer->cookie = 0;
	xfer->moved = 0;
	xfer->in_flight = 0;
	xfer->held = NULL;
}

static void take_status(struct coll_task *task, int status)
{
	if (status == COLL_SEND_PENDING) {
		coll_task_wait(task, COLL_SENDING);
	} else if (status && task->item->kind != COLL_SEND && !task->missing) {
		/* A sender that has left needs no word that its buffer was pulled. */
		coll_task_finish(task);
	} else if (status) {
		coll_task_stop(task);
		coll_task_fail(task, status);
	} else {
		task->run->group->moves++;
		coll_task_finish(task);
	}
}

/* Its caller is then sure to poll, and has not made a lone call that must start by itself. */
static bool follows_other_request(const struct coll_task *task)
{
	const struct coll_peer *peer = task->xfer.peer;

	return coll_peer_has_waiters(peer) &&
	       coll_list_first(&peer->waiters, struct coll_task, waiter)->run->request !=
		       task->run->request;
}

/* Every piece has the header, but only the first counts for its credit. */
static void transmit(struct coll_task *task, enum coll_msg_kind kind)
{
	task->xfer.hdr =
		header_of(task, kind, task->xfer.moved || task->xfer.cookie ? 0 : repay(task));
	task->xfer.must_arrive = task->run->request->must_arrive;
	task->xfer.may_wait = follows_other_request(task);
	take_status(task, ops_of(task)->send(&task->xfer));
}

static void transmit_on_credit(struct coll_task *task)
{
	coll_credit_spend(task->member, task->len);
	transmit(task, COLL_MSG_DATA);
}

void coll_task_send_rts(struct coll_task *task)
{
	coll_task_wait(task, COLL_RTS_SENT);
	notify(task, COLL_MSG_RTS, NULL, 0);
}

/* With a place, the buffer lies in the heap. */
static void offer(struct coll_task *task, const struct coll_heap_place *place)
{
	struct coll_offer offer = ops_of(task)->offer(task->xfer.peer, task->xfer.buf);

	if (place)
		offer = (struct coll_offer){ place->offset, offer.generation, place->inode,
					     place->fd };
	task->offered_heap = place;
	coll_task_wait(task, COLL_OFFERED);
	notify(task, COLL_MSG_RTS, &offer, sizeof(offer));
}

static struct coll_protocol_case case_of(const struct coll_task *task)
{
	const struct coll_request *request = task->run->request;
	const struct coll_group *group = task->run->group;
	const struct coll_xfer *xfer = &task->xfer;

	return (struct coll_protocol_case){
		.len = xfer->len,
		.footprint = request->weight,
		.ranks = coll_group_size(group),
		.fanout = xfer->fanout,
		.sender_is_busy = !request->plan->only_sends,
		.far = xfer->peer->far,
		.oversubscribed = group->engine->oversubscribed,
	};
}

/* Returns false if the message is to be copied, and has then set how. */
static bool try_to_offer(struct coll_task *task)
{
	const struct coll_protocol_rule *rule = &task->run->group->engine->protocol;
	struct coll_protocol_case message = case_of(task);
	struct coll_xfer *xfer = &task->xfer;
	struct coll_heap_place place;
	enum coll_protocol protocol;

	if (xfer->peer->views && coll_protocol_views(rule, &message) &&
	    coll_heap_find(xfer->buf, xfer->len, &place)) {
		offer(task, &place);
		return true;
	}
	protocol = coll_protocol_choose(rule, &message);
	xfer->streamed = protocol == COLL_PROTOCOL_STREAM;
	if (protocol != COLL_PROTOCOL_PULL || !xfer->peer->pulls || xfer->packers)
		return false;
	offer(task, NULL);
	return true;
}

/* Sends of the same data get the same number, which no other data has. */
static uint64_t content_of(const struct coll_task *task)
{
	struct coll_run *run = task->run;
	struct coll_engine *engine = run->group->engine;

	if (!run->content) {
		run->content = engine->last_content + 1;
		engine->last_content += run->task_count;
	}
	return run->content + task->item->first_twin;
}

void coll_task_send(struct coll_task *task)
{
	struct coll_xfer *xfer = &task->xfer;

	prepare_xfer(task);
	xfer->fanout = MAX(task->item->fanout, 1);
	xfer->content = xfer->fanout > 1 ? content_of(task) : 0;
	xfer->streamed = false;
	if (ops_of(task)->pull && xfer->len > xfer->peer->transport->put_max && try_to_offer(task))
		return;
	if (xfer->len > xfer->peer->transport->eager_max)
		coll_task_wait(task, COLL_NEEDS_RTS);
	else if (coll_credit_suffices(task->run->group, task->member, xfer->len))
		transmit_on_credit(task);
	else
		coll_task_send_rts(task);
}

static void clear_to_send(struct coll_task *task, struct coll_cts cts)
{
	coll_task_wait(task, COLL_GRANTED);
	notify(task, COLL_MSG_CTS, &cts, sizeof(cts));
}

void coll_task_grant(struct coll_task *task, bool asked)
{
	struct coll_xfer *xfer = &task->xfer;

	prepare_xfer(task);
	xfer->hdr = header_of(task, COLL_MSG_CTS, 0);
	if (xfer->len <= xfer->peer->transport->eager_max || ops_of(task)->expect(xfer, asked))
		clear_to_send(task, (struct coll_cts){ .cookie = xfer->cookie });
}

static int pull_in_steps(struct coll_task *task, const struct coll_offer *offer, char *bounce)
{
	struct coll_xfer *xfer = &task->xfer;

	while (task->missing) {
		size_t offset = xfer->len - task->missing, missing = task->missing;
		size_t len = task->kernel || bounce ? MIN(missing, PULL_STEP) : missing;
		char *to = bounce ?: xfer->buf + offset;
		int ret = ops_of(task)->pull(xfer->peer, offer, offset, to, len);

		if (ret)
			return ret;
		coll_task_absorb(task, offset, to, len);
		if (task->missing == missing)
			return -FI_ENOMEM;
	}
	return 0;
}

static int copy_offer(struct coll_task *task, const struct coll_offer *offer)
{
	struct coll_pool *pool = &task->run->group->engine->pool;
	char *bounce = task->xfer.indirect ? coll_pool_get(pool, PULL_STEP) : NULL;
	int ret;

	if (task->xfer.indirect && !bounce)
		return COLL_REFUSE(FI_ENOMEM, FI_LOG_EP_DATA,
				   "single copy is not used for a message: out of memory");
	ret = pull_in_steps(task, offer, bounce);
	if (bounce)
		coll_pool_put(pool, bounce, PULL_STEP);
	return ret;
}

/*
 * What has been combined cannot be undone, and another group's abort voids this offer too. So the
 * last bytes wait for the verdict. If the sender then sends those, it had not let go of the rest.
 */
static int view_offer(struct coll_task *task, const struct coll_offer *offer)
{
	size_t body = (task->len - 1) & -COLL_PIECE_ALIGN, rest = task->len - body;
	alignas(COLL_PIECE_ALIGN) char last[COLL_PIECE_ALIGN];
	const char *data;
	int ret = ops_of(task)->view(task->xfer.peer, offer, task->len, &data);

	if (ret)
		return ret;
	coll_task_absorb(task, 0, data, body);
	if (task->missing != rest)
		return -FI_ENOMEM;
	memcpy(last, data + body, rest);
	if (!ops_of(task)->offer_stands(task->xfer.peer, offer))
		return -FI_ECANCELED;
	return coll_task_absorb(task, body, last, rest) ? 0 : -FI_ENOMEM;
}

/* Whatever is not pulled is sent instead. The receive lasts until its sender is sure to know. */
static void pull(struct coll_task *task, const struct coll_offer *offer)
{
	struct coll_xfer *xfer = &task->xfer;
	int ret;

	prepare_xfer(task);
	ret = offer->heap_inode && task->len && ops_of(task)->view ? view_offer(task, offer)
								   : copy_offer(task, offer);
	if (ret) {
		clear_to_send(task, (struct coll_cts){ .pulled = xfer->len - task->missing,
						       .cannot_pull = ret == -FI_EOPNOTSUPP });
		return;
	}
	xfer->len = 0;
	xfer->fanout = 1;
	transmit(task, COLL_MSG_PULLED);
}

static void hear_rts(struct coll_task *task, const struct coll_msg *msg)
{
	struct coll_offer offer;

	if (!msg->len) {
		coll_task_grant(task, true);
	} else if (msg->len == sizeof(offer) && ops_of(task)->pull && task->missing == task->len) {
		memcpy(&offer, msg->data, sizeof(offer));
		pull(task, &offer);
	} else {
		coll_task_blame_peer(task, COLL_CAUSE_MALFORMED);
	}
}

static void hear_cts(struct coll_task *task, const struct coll_msg *msg)
{
	struct coll_xfer *xfer = &task->xfer;
	struct coll_cts cts = { .pulled = UINT32_MAX };

	if (msg->len == sizeof(cts))
		memcpy(&cts, msg->data, sizeof(cts));
	if (cts.pulled && (task->status != COLL_OFFERED || cts.pulled >= xfer->len ||
			   cts.pulled % COLL_PIECE_ALIGN)) {
		coll_task_blame_peer(task, COLL_CAUSE_MALFORMED);
		return;
	}
	coll_credit_clear_inherited(task->member);
	xfer->cookie = cts.cookie;
	xfer->moved = cts.pulled;
	if (cts.cannot_pull)
		*(task->offered_heap ? &xfer->peer->views : &xfer->peer->pulls) = false;
	task->run->group->moves++;
	transmit(task, COLL_MSG_DATA);
}

void coll_task_hear(struct coll_task *task, const struct coll_msg *msg)
{
	bool awaits_cts = task->status >= COLL_NEEDS_RTS && task->status <= COLL_OFFERED;
	uint32_t kind = coll_hdr_kind(msg->hdr);

	/* An RTS may cross a CTS that was sent unasked, and be answered as late. */
	if (kind == COLL_MSG_RTS && task->status == COLL_POSTED)
		hear_rts(task, msg);
	else if (kind == COLL_MSG_CTS && awaits_cts)
		hear_cts(task, msg);
	else if (kind == COLL_MSG_PULLED && task->status == COLL_OFFERED)
		take_status(task, 0);
	else if (kind == COLL_MSG_LATE && awaits_cts)
		coll_group_mismatch(task->run->group, task->run->request->seq, task->item->peer,
				    NULL);
	else if (kind == COLL_MSG_CTS || kind == COLL_MSG_PULLED)
		coll_task_blame_peer(task, COLL_CAUSE_MALFORMED);
	coll_group_make_runnable(task->run->group);
}

void coll_xfer_returned(struct coll_xfer *xfer, int status)
{
	struct coll_task *task = coll_task_of(xfer);

	take_status(task, status);
	coll_group_make_runnable(task->run->group);
}

void coll_xfer_received(struct coll_xfer *xfer, const void *data)
{
	struct coll_task *task = coll_task_of(xfer);

	if (coll_task_absorb(task, 0, data, xfer->len))
		coll_xfer_returned(xfer, 0);
}

/* An RTS that crossed its CTS is not needed, and its peer may since have finished and left. */
static bool depends_on(const struct coll_task *task, const struct coll_peer *peer,
		       struct coll_hdr lost)
{
	enum coll_msg_kind kind = coll_hdr_kind(&lost);
	struct coll_hdr sent;

	if (task->status != (kind == COLL_MSG_RTS ? COLL_RTS_SENT : COLL_GRANTED) ||
	    task->xfer.peer != peer)
		return false;
	sent = header_of(task, kind, 0);
	lost.from = coll_hdr_from(kind, 0, coll_hdr_sender(&lost));
	return !memcmp(&sent, &lost, sizeof(sent));
}

void coll_notice_lost(struct coll_transport_user *user, struct coll_peer *peer,
		      const struct coll_hdr *hdr, int err)
{
	uint32_t kind = coll_hdr_kind(hdr);
	struct coll_task *task;

	if (kind != COLL_MSG_RTS && kind != COLL_MSG_CTS)
		return;
	coll_list_foreach (&coll_engine_of(user)->busy, struct coll_group, group, busy) {
		coll_group_foreach_task(group, task, at)
		{
			if (depends_on(task, peer, *hdr))
				coll_task_fail(task, err);
		}
	}
}
