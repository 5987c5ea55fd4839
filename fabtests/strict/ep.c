/* SPDX-License-Identifier: BSD-2-Clause */
/* The strict provider's endpoint: opening, binding, cancelling and closing. */
#include "strict.h"

static void bind_queue(struct strict_queue *queue, struct fid *target, uint64_t flags)
{
	if (target->fclass == FI_CLASS_CQ) {
		strict_require(!queue->cq, "two CQs were bound for one direction");
		queue->cq = (struct strict_cq *) target;
		queue->cq->users++;
		queue->selective = flags & FI_SELECTIVE_COMPLETION;
	} else {
		strict_require(!queue->cntr, "two counters were bound for one direction");
		queue->cntr = (struct strict_cntr *) target;
		queue->cntr->users++;
	}
}

static int bind_locked(struct strict_ep *ep, struct fid *target, uint64_t flags)
{
	strict_require(!ep->enabled, "an endpoint was bound after it was enabled");
	if (strict_fails(ep->domain))
		return -FI_ENOMEM;
	switch (target->fclass) {
	case FI_CLASS_AV:
		strict_require(!ep->av, "two AVs were bound");
		ep->av = (struct strict_av *) target;
		ep->av->users++;
		return 0;
	case FI_CLASS_CQ:
	case FI_CLASS_CNTR:
		if (flags & FI_SEND)
			bind_queue(&ep->tx, target, flags);
		if (flags & FI_RECV)
			bind_queue(&ep->rx, target, flags);
		return 0;
	case FI_CLASS_EQ:
		return ep->domain->settings.profile->refuses_eq ? -FI_EINVAL : 0;
	default:
		return -FI_EINVAL;
	}
}

static int ep_bind(struct fid *fid, struct fid *target, uint64_t flags)
{
	struct strict_ep *ep = (struct strict_ep *) fid;
	int ret;

	strict_require(strict_is_own(target), "another provider's object was bound");
	strict_lock(ep->domain);
	ret = bind_locked(ep, target, flags);
	strict_unlock(ep->domain);
	return ret;
}

static int ep_control(struct fid *fid, int command, void *argument)
{
	struct strict_ep *ep = (struct strict_ep *) fid;

	if (command != FI_ENABLE)
		return -FI_ENOSYS;
	if (!ep->av)
		return -FI_ENOAV;
	if (!ep->tx.cq || !ep->rx.cq)
		return -FI_ENOCQ;
	strict_lock(ep->domain);
	ep->enabled = ep->enabled || !strict_fails(ep->domain);
	strict_unlock(ep->domain);
	return ep->enabled ? 0 : -FI_ENOMEM;
}

/* As with hardware, a send or a receive that has begun goes on. */
static ssize_t ep_cancel(struct fid *fid, void *context)
{
	struct strict_ep *ep = (struct strict_ep *) fid;
	struct strict_op *op;
	ssize_t ret = -FI_ENOENT;

	strict_lock(ep->domain);
	DL_SEARCH_SCALAR(ep->ops, op, entry.op_context, context);
	if (op && op->state == STRICT_POSTED && (op->entry.flags & FI_RECV)) {
		strict_op_finish(op, FI_ECANCELED);
		ret = 0;
	}
	strict_unlock(ep->domain);
	return ret;
}

static int ep_getname(struct fid *fid, void *buf, size_t *length)
{
	struct strict_ep *ep = (struct strict_ep *) fid;

	return strict_name_write(ep->domain->settings.profile, &ep->name, buf, length);
}

static int ep_no_option(void)
{
	return -FI_ENOPROTOOPT;
}

static void unbind_queue(struct strict_queue *queue)
{
	if (queue->cq)
		queue->cq->users--;
	if (queue->cntr)
		queue->cntr->users--;
}

/* Completions that are already in a CQ stay there; all else is dropped. */
static void drop_traffic(struct strict_ep *ep)
{
	struct strict_message *message, *next_message;
	struct strict_op *op, *next;

	DL_FOREACH_SAFE (ep->ops, op, next) {
		strict_op_release(op);
		free(op->message);
		if (op->state != STRICT_FINISHED)
			free(op);
	}
	DL_FOREACH_SAFE (ep->unexpected, message, next_message) {
		free(message);
	}
}

static int ep_close(struct fid *fid)
{
	struct strict_ep *ep = (struct strict_ep *) fid;
	struct strict_region *region;

	strict_lock(ep->domain);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a list's sole item is its head */
	DL_DELETE(ep->domain->endpoints, ep);
	strict_counted.open_endpoints--;
	drop_traffic(ep);
	strict_wire_close(ep);
	DL_SEARCH_SCALAR(ep->domain->regions, region, ep, ep);
	strict_require(!region, "an endpoint was closed before a region that is bound to it");
	unbind_queue(&ep->tx);
	unbind_queue(&ep->rx);
	if (ep->av)
		ep->av->users--;
	strict_unlock(ep->domain);
	strict_close(ep->domain, fid, NULL, "an endpoint");
	return 0;
}

static struct fi_ops ep_fi_ops = STRICT_FI_OPS(ep_close, ep_bind, ep_control);

static struct fi_ops_ep ep_ops = {
	.size = sizeof(ep_ops),
	.cancel = ep_cancel,
	.getopt = (void *) ep_no_option,
	.setopt = (void *) ep_no_option,
	.tx_ctx = STRICT_NOSYS,
	.rx_ctx = STRICT_NOSYS,
	.rx_size_left = STRICT_NOSYS,
	.tx_size_left = STRICT_NOSYS,
};

static struct fi_ops_cm cm_ops = {
	.size = sizeof(cm_ops),
	.setname = STRICT_NOSYS,
	.getname = ep_getname,
	.getpeer = STRICT_NOSYS,
	.connect = STRICT_NOSYS,
	.listen = STRICT_NOSYS,
	.accept = STRICT_NOSYS,
	.reject = STRICT_NOSYS,
	.shutdown = STRICT_NOSYS,
	.join = STRICT_NOSYS,
};

int strict_ep_open(struct fid_domain *fid, struct fi_info *info, struct fid_ep **out, void *context)
{
	struct strict_domain *domain = (struct strict_domain *) fid;
	struct strict_ep *ep = strict_open(domain, sizeof(*ep), FI_CLASS_EP, &ep_fi_ops, context);
	int ret;

	if (!ep)
		return -FI_ENOMEM;
	ep->fid.ops = &ep_ops;
	ep->fid.cm = &cm_ops;
	ep->fid.msg = &strict_msg_ops;
	ep->fid.tagged = &strict_tagged_ops;
	ep->domain = domain;
	ep->caps = info->caps;
	ep->tx.op_flags = info->tx_attr->op_flags;
	ep->rx.op_flags = info->rx_attr->op_flags;
	strict_counted.open_endpoints++;
	ret = strict_wire_open(ep);
	strict_lock(domain);
	DL_APPEND(domain->endpoints, ep);
	strict_unlock(domain);
	if (ret)
		ep_close(&ep->fid.fid);
	else
		*out = &ep->fid;
	return ret;
}
