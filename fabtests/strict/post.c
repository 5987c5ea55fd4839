/* SPDX-License-Identifier: BSD-2-Clause */
/* The strict provider's send and receive calls, which all check the same terms. */
#include "strict.h"

#define REFUSE_ONE_IN 8
#define KNOWN_FLAGS                                                                        \
	(FI_COMPLETION | FI_MORE | FI_INJECT | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | \
	 FI_DELIVERY_COMPLETE | FI_REMOTE_CQ_DATA)

static atomic_long sends;

long strict_sends(void)
{
	return sends;
}

static struct strict_queue *queue_for(struct fid_ep *fid, uint64_t kind)
{
	struct strict_ep *ep = (struct strict_ep *) fid;

	return kind & FI_SEND ? &ep->tx : &ep->rx;
}

static void check_terms(struct strict_op *op, const struct fi_msg_tagged *msg, uint64_t flags)
{
	struct strict_ep *ep = op->ep;
	const struct strict_profile *profile = ep->domain->settings.profile;
	uint64_t kind = op->entry.flags;
	struct strict_op *other;

	strict_require(!ep->stranded, "a region was closed while in use");
	strict_require(ep->enabled, "the endpoint is not enabled");
	strict_require((ep->caps & kind) == kind, "the endpoint lacks the capability");
	strict_require(!(flags & FI_INJECT) ||
			       (kind & FI_SEND && op->entry.len <= profile->inject_size),
		       "inject_size was exceeded");
	strict_require(!op->has_data || profile->cq_data_size, "there is no remote CQ data");
	strict_require(!op->has_data || profile->cq_data_size == 8 || !(msg->data >> 32),
		       "cq_data_size was exceeded");
	strict_require(profile->tag_bits == 64 || !(msg->tag >> profile->tag_bits),
		       "a tag has too many bits");
	strict_require(profile->protocol != FI_PROTO_CXI || profile->tag_bits == 64 ||
			       !(msg->ignore >> profile->tag_bits),
		       "a mask has too many bits");
	strict_require(msg->iov_count <= 1, "iov_limit was exceeded");
	strict_require(op->entry.len <= ep->domain->settings.max_msg_size,
		       "max_msg_size was exceeded: %zu bytes", op->entry.len);
	if (!(flags & FI_INJECT))
		op->region =
			strict_region_for(ep, msg->desc && msg->iov_count ? *msg->desc : NULL,
					  op->entry.buf, op->entry.len, kind & (FI_SEND | FI_RECV));
	op->directed =
		(kind & FI_SEND) || ((ep->caps & FI_DIRECTED_RECV) && msg->addr != FI_ADDR_UNSPEC);
	if (op->directed)
		op->peer = strict_av_name(ep->av, msg->addr);
	if (!op->wants_completion)
		return;
	strict_require(msg->context, "an operation has no context");
	DL_SEARCH_SCALAR(ep->ops, other, entry.op_context, msg->context);
	strict_require(!other, "a context was reused before its completion was read");
}

static ssize_t admit(const struct strict_op *request, const struct strict_queue *queue,
		     bool injects)
{
	struct strict_domain *domain = request->ep->domain;
	struct strict_op *op;

	if (queue->pending >= domain->settings.depth || !(strict_random(domain) % REFUSE_ONE_IN))
		return -FI_EAGAIN;
	op = strict_fails(domain) ? NULL : malloc(sizeof(*op) + (injects ? request->entry.len : 0));
	if (!op)
		return -FI_EIO;
	*op = *request;
	if (injects && op->entry.len)
		op->entry.buf = memcpy(op->injected, request->entry.buf, op->entry.len);
	if (op->entry.flags & FI_SEND)
		sends++;
	strict_op_start(op);
	return 0;
}

static ssize_t submit(struct fid_ep *fid, uint64_t kind, const struct fi_msg_tagged *msg,
		      uint64_t flags, bool wants_completion, const struct iovec *iov)
{
	struct strict_queue *queue = queue_for(fid, kind);
	struct strict_op request = {
		.ep = (struct strict_ep *) fid,
		.entry = { .op_context = msg->context,
			   .flags = kind,
			   .len = msg->iov_count ? msg->msg_iov->iov_len : 0,
			   .buf = msg->iov_count ? msg->msg_iov->iov_base : NULL,
			   .data = msg->data,
			   .tag = msg->tag },
		.has_data = flags & FI_REMOTE_CQ_DATA,
		.iov = iov,
		.wants_completion = wants_completion,
		.ignore = msg->ignore,
	};
	ssize_t ret;

	strict_lock(request.ep->domain);
	check_terms(&request, msg, flags);
	ret = flags & ~KNOWN_FLAGS ? -FI_EBADFLAGS : admit(&request, queue, flags & FI_INJECT);
	strict_unlock(request.ep->domain);
	return ret;
}

static ssize_t post(struct fid_ep *ep, uint64_t kind, const struct fi_msg_tagged *msg,
		    uint64_t flags)
{
	return submit(ep, kind, msg, flags,
		      !queue_for(ep, kind)->selective || flags & FI_COMPLETION, NULL);
}

/* For the calls whose vector is the caller's. */
static ssize_t post_message(struct fid_ep *ep, uint64_t kind, const struct fi_msg_tagged *msg,
			    uint64_t flags)
{
	bool keeps = ((struct strict_ep *) ep)->domain->settings.profile->mode & FI_ASYNC_IOV &&
		     msg->iov_count && !(flags & FI_INJECT);

	return submit(ep, kind, msg, flags,
		      !queue_for(ep, kind)->selective || flags & FI_COMPLETION,
		      keeps ? msg->msg_iov : NULL);
}

static ssize_t inject(struct fid_ep *ep, uint64_t kind, const void *buf, size_t length,
		      fi_addr_t target, uint64_t tag, const uint64_t *data)
{
	struct iovec iov = { (void *) buf, length };
	struct fi_msg_tagged msg = { .msg_iov = &iov,
				     .iov_count = 1,
				     .addr = target,
				     .tag = tag,
				     .data = data ? *data : 0 };

	return submit(ep, kind | FI_SEND, &msg, FI_INJECT | (data ? FI_REMOTE_CQ_DATA : 0), false,
		      NULL);
}

static ssize_t send_data(struct fid_ep *ep, uint64_t kind, const void *buf, size_t length,
			 void *desc, uint64_t data, fi_addr_t target, uint64_t tag, void *context)
{
	struct iovec iov = { (void *) buf, length };
	struct fi_msg_tagged msg = { &iov, &desc, 1, target, tag, 0, context, data };

	return post(ep, kind | FI_SEND, &msg, queue_for(ep, FI_SEND)->op_flags | FI_REMOTE_CQ_DATA);
}

static ssize_t post_vector(struct fid_ep *ep, uint64_t kind, const struct iovec *iov, void **desc,
			   size_t count, fi_addr_t peer, uint64_t tag, uint64_t ignore,
			   void *context)
{
	struct fi_msg_tagged msg = { iov, desc, count, peer, tag, ignore, context, 0 };

	return post(ep, kind, &msg, queue_for(ep, kind)->op_flags);
}

static ssize_t post_untagged(struct fid_ep *ep, uint64_t direction, const struct fi_msg *msg,
			     uint64_t flags)
{
	struct fi_msg_tagged tagged = { .msg_iov = msg->msg_iov,
					.desc = msg->desc,
					.iov_count = msg->iov_count,
					.addr = msg->addr,
					.context = msg->context,
					.data = msg->data };

	return post(ep, FI_MSG | direction, &tagged, flags);
}

static ssize_t tagged_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t source, uint64_t tag, uint64_t ignore, void *context)
{
	return post_vector(ep, FI_TAGGED | FI_RECV, iov, desc, count, source, tag, ignore, context);
}

static ssize_t tagged_recv(struct fid_ep *ep, void *buf, size_t length, void *desc,
			   fi_addr_t source, uint64_t tag, uint64_t ignore, void *context)
{
	return tagged_recvv(ep, &(struct iovec){ buf, length }, &desc, 1, source, tag, ignore,
			    context);
}

static ssize_t tagged_recvmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg, uint64_t flags)
{
	return post_message(ep, FI_TAGGED | FI_RECV, msg, flags);
}

static ssize_t tagged_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t target, uint64_t tag, void *context)
{
	return post_vector(ep, FI_TAGGED | FI_SEND, iov, desc, count, target, tag, 0, context);
}

static ssize_t tagged_send(struct fid_ep *ep, const void *buf, size_t length, void *desc,
			   fi_addr_t target, uint64_t tag, void *context)
{
	return tagged_sendv(ep, &(struct iovec){ (void *) buf, length }, &desc, 1, target, tag,
			    context);
}

static ssize_t tagged_sendmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg, uint64_t flags)
{
	return post_message(ep, FI_TAGGED | FI_SEND, msg, flags);
}

static ssize_t tagged_inject(struct fid_ep *ep, const void *buf, size_t length, fi_addr_t target,
			     uint64_t tag)
{
	return inject(ep, FI_TAGGED, buf, length, target, tag, NULL);
}

static ssize_t msg_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t source, void *context)
{
	return post_vector(ep, FI_MSG | FI_RECV, iov, desc, count, source, 0, 0, context);
}

static ssize_t msg_recv(struct fid_ep *ep, void *buf, size_t length, void *desc, fi_addr_t source,
			void *context)
{
	return msg_recvv(ep, &(struct iovec){ buf, length }, &desc, 1, source, context);
}

static ssize_t msg_recvmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	return post_untagged(ep, FI_RECV, msg, flags);
}

static ssize_t msg_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t target, void *context)
{
	return post_vector(ep, FI_MSG | FI_SEND, iov, desc, count, target, 0, 0, context);
}

static ssize_t msg_send(struct fid_ep *ep, const void *buf, size_t length, void *desc,
			fi_addr_t target, void *context)
{
	return msg_sendv(ep, &(struct iovec){ (void *) buf, length }, &desc, 1, target, context);
}

static ssize_t msg_sendmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	return post_untagged(ep, FI_SEND, msg, flags);
}

static ssize_t msg_inject(struct fid_ep *ep, const void *buf, size_t length, fi_addr_t target)
{
	return inject(ep, FI_MSG, buf, length, target, 0, NULL);
}

static ssize_t tagged_senddata(struct fid_ep *ep, const void *buf, size_t length, void *desc,
			       uint64_t data, fi_addr_t target, uint64_t tag, void *context)
{
	return send_data(ep, FI_TAGGED, buf, length, desc, data, target, tag, context);
}

static ssize_t tagged_injectdata(struct fid_ep *ep, const void *buf, size_t length, uint64_t data,
				 fi_addr_t target, uint64_t tag)
{
	return inject(ep, FI_TAGGED, buf, length, target, tag, &data);
}

static ssize_t msg_senddata(struct fid_ep *ep, const void *buf, size_t length, void *desc,
			    uint64_t data, fi_addr_t target, void *context)
{
	return send_data(ep, FI_MSG, buf, length, desc, data, target, 0, context);
}

static ssize_t msg_injectdata(struct fid_ep *ep, const void *buf, size_t length, uint64_t data,
			      fi_addr_t target)
{
	return inject(ep, FI_MSG, buf, length, target, 0, &data);
}

struct fi_ops_tagged strict_tagged_ops = {
	.size = sizeof(strict_tagged_ops),
	.recv = tagged_recv,
	.recvv = tagged_recvv,
	.recvmsg = tagged_recvmsg,
	.send = tagged_send,
	.sendv = tagged_sendv,
	.sendmsg = tagged_sendmsg,
	.inject = tagged_inject,
	.senddata = tagged_senddata,
	.injectdata = tagged_injectdata,
};

struct fi_ops_msg strict_msg_ops = {
	.size = sizeof(strict_msg_ops),
	.recv = msg_recv,
	.recvv = msg_recvv,
	.recvmsg = msg_recvmsg,
	.send = msg_send,
	.sendv = msg_sendv,
	.sendmsg = msg_sendmsg,
	.inject = msg_inject,
	.senddata = msg_senddata,
	.injectdata = msg_injectdata,
};
