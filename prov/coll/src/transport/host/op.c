/* SPDX-License-Identifier: BSD-2-Clause */
/* Hands operations to the host, which hands them back from any thread. */
#include "transport/host/op.h"

static void done(struct ofi_coll_transfer *transfer, int error)
{
	struct coll_host_op *op = coll_container(transfer, struct coll_host_op, transfer);
	struct coll_host *host = op->host;

	op->error = error;
	atomic_store_explicit(&op->ended, true, memory_order_release);
	op->next_ended = atomic_load_explicit(&host->ended, memory_order_relaxed);
	while (!atomic_compare_exchange_weak(&host->ended, &op->next_ended, op))
		;
}

struct coll_host_op *coll_host_op_create(struct coll_host *host, enum coll_host_purpose purpose,
					 struct coll_host_peer *peer, size_t room)
{
	struct coll_host_op *op = coll_pool_get(host->pool, sizeof(*op));

	if (!op)
		return NULL;
	*op = (struct coll_host_op){ .transfer.done = done,
				     .host = host,
				     .purpose = purpose,
				     .peer = peer,
				     .buf = room ? coll_pool_get(host->pool, room) : NULL,
				     .room = room };
	coll_list_init(&op->entry);
	coll_list_init(&op->xfers);
	if (op->buf || !room)
		return op;
	coll_pool_put(host->pool, op, sizeof(*op));
	return NULL;
}

void coll_host_op_free(struct coll_host_op *op)
{
	struct coll_host *host = op->host;

	host->base.unsent -= op->is_notice;
	coll_list_remove(&op->entry);
	if (op->room)
		coll_pool_put(host->pool, op->buf, op->room);
	coll_pool_put(host->pool, op, sizeof(*op));
}

void coll_host_op_carry(struct coll_host_op *op, struct coll_xfer *xfer)
{
	coll_list_append(&op->xfers, &xfer->entry);
	xfer->held = op;
}

void coll_host_op_post(struct coll_host_op *op)
{
	struct coll_host *host = op->host;
	int rank = op->peer ? (int) (op->peer - host->peers) : OFI_COLL_ANY_RANK, ret;

	coll_list_remove(&op->entry);
	coll_list_append(&host->posted, &op->entry);
	atomic_store_explicit(&op->ended, false, memory_order_relaxed);
	if (op->purpose == COLL_HOST_FRAME || op->purpose == COLL_HOST_DIRECT_SEND)
		ret = host->calls.send(host->context, rank, op->tag, op->buf, op->len,
				       &op->transfer);
	else
		ret = host->calls.receive(host->context, rank, op->tag, op->buf, op->len,
					  &op->transfer);
	if (ret)
		done(&op->transfer, ret);
}

int coll_host_op_send(struct coll_host_op *op, struct coll_xfer *xfer)
{
	coll_host_op_post(op);
	if (atomic_load_explicit(&op->ended, memory_order_acquire))
		return op->error;
	coll_host_op_carry(op, xfer);
	return COLL_SEND_PENDING;
}

void coll_host_op_cancel(struct coll_host_op *op)
{
	op->withdrawn = true;
	if (!atomic_load_explicit(&op->ended, memory_order_acquire))
		op->host->calls.cancel(op->host->context, &op->transfer);
}

struct coll_host_op *coll_host_take_ended(struct coll_host *host)
{
	struct coll_host_op *oldest = NULL, *next;

	if (!atomic_load_explicit(&host->ended, memory_order_relaxed))
		return NULL;
	for (struct coll_host_op *op = atomic_exchange(&host->ended, NULL); op; op = next) {
		next = op->next_ended;
		op->next_ended = oldest;
		oldest = op;
	}
	return oldest;
}
