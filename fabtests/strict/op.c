/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The life of a strict provider's operation. Each waits a seeded number of rounds before it
 * touches its buffer, which reorders both messages and completions.
 */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "strict.h"

#define MOST_DELAY 4

static struct strict_queue *queue_of(const struct strict_op *op)
{
	return op->entry.flags & FI_SEND ? &op->ep->tx : &op->ep->rx;
}

/* What the provider keeps in the caller's context, all of which it owns meanwhile. */
static struct fi_context2 stamp_of(struct strict_op *op)
{
	return (struct fi_context2){ { op, op, op, op, op, op, op, op } };
}

static bool owns_context(const struct strict_op *op)
{
	return op->wants_completion && op->ep->domain->settings.profile->mode & FI_CONTEXT2;
}

static uint64_t checksum_of(const struct strict_op *op)
{
	return XXH3_64bits(op->entry.buf, op->entry.len);
}

void strict_op_start(struct strict_op *op)
{
	if (owns_context(op))
		*(struct fi_context2 *) op->entry.op_context = stamp_of(op);
	if (op->entry.flags & FI_SEND)
		op->checksum = checksum_of(op);
	op->delay = strict_random(op->ep->domain) % MOST_DELAY;
	queue_of(op)->pending++;
	DL_APPEND(op->ep->ops, op);
}

void strict_op_release(struct strict_op *op)
{
	struct fi_context2 stamp = stamp_of(op);

	if (!op->ep)
		return;
	strict_require(!owns_context(op) || !memcmp(op->entry.op_context, &stamp, sizeof(stamp)),
		       "a context was written before its completion was read");
	DL_DELETE(op->ep->ops, op);
	op->ep = NULL;
}

void strict_op_finish(struct strict_op *op, int error)
{
	struct strict_queue *queue = queue_of(op);

	strict_require(!(op->entry.flags & FI_SEND) || op->checksum == checksum_of(op),
		       "a buffer was written while it was being sent");
	strict_require(!op->iov || op->iov->iov_base == op->entry.buf,
		       "a vector was changed before its operation ended");
	op->state = STRICT_FINISHED;
	op->entry.err = op->entry.prov_errno = error;
	queue->pending--;
	if (queue->cntr)
		atomic_fetch_add(error ? &queue->cntr->errors : &queue->cntr->successes, 1);
	if (!op->wants_completion)
		strict_op_release(op);
	if (op->wants_completion || error)
		DL_APPEND2(queue->cq->finished, op, cq_prev, cq_next);
	else
		free(op);
}

static bool matches(const struct strict_op *op, const struct strict_header *header)
{
	if (op->directed && memcmp(&op->peer, &header->source, sizeof(op->peer)) != 0)
		return false;
	return (op->entry.flags & header->kind) && !((op->entry.tag ^ header->tag) & ~op->ignore);
}

static void match(struct strict_op *op)
{
	struct strict_message *message = op->ep->unexpected;

	while (message && !matches(op, &message->header))
		message = message->next;
	if (!message)
		return;
	DL_DELETE(op->ep->unexpected, message);
	op->ep->unexpected_count--;
	op->message = message;
	op->state = STRICT_BEGUN;
}

static void deliver(struct strict_op *op)
{
	struct strict_message *message = op->message;
	int error = 0;

	if (message->header.length > op->entry.len) {
		op->entry.olen = message->header.length - op->entry.len;
		error = FI_ETRUNC;
	} else {
		op->entry.len = message->header.length;
	}
	if (op->entry.len && strict_cuts())
		op->entry.len /= 2;
	op->entry.tag = message->header.tag;
	op->entry.data = message->header.data;
	op->entry.flags |= message->header.has_data ? FI_REMOTE_CQ_DATA : 0;
	if (strict_fails(op->ep->domain))
		error = FI_EIO;
	else if (op->entry.len)
		memcpy(op->entry.buf, message->payload, op->entry.len);
	free(message);
	op->message = NULL;
	strict_op_finish(op, error);
}

static void step(struct strict_op *op)
{
	bool receives = op->entry.flags & FI_RECV;
	int ret;

	if (receives && op->state == STRICT_POSTED)
		match(op);
	if (op->state == STRICT_FINISHED || (receives && op->state == STRICT_POSTED))
		return;
	if (op->delay) {
		op->delay--;
	} else if (receives) {
		deliver(op);
	} else {
		ret = strict_wire_send(op);
		if (ret != -FI_EAGAIN)
			strict_op_finish(op, -ret);
	}
}

static bool reports_to(const struct strict_queue *queue, const void *reader)
{
	return !reader || reader == queue->cq || reader == queue->cntr;
}

void strict_progress(struct strict_domain *domain, const void *reader)
{
	struct strict_op *op, *next;
	struct strict_ep *ep;

	DL_FOREACH (domain->endpoints, ep) {
		if (!ep->enabled || !(reports_to(&ep->tx, reader) || reports_to(&ep->rx, reader)))
			continue;
		strict_require(!ep->stranded || !reader, "a region was closed while in use");
		if (ep->stranded)
			continue;
		strict_wire_receive(ep);
		DL_FOREACH_SAFE (ep->ops, op, next) {
			step(op);
		}
	}
}
