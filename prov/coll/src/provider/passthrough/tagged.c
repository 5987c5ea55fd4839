/* SPDX-License-Identifier: BSD-2-Clause */
/* Tagged messages pass through, but can neither set nor ignore the bit that marks joins'. */
#include "provider/passthrough/tagged.h"

#include "provider/collective/bootstrap.h"
#include "provider/passthrough/lower.h"
#include "provider/passthrough/trigger.h"

static ssize_t tagged_recv(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t src_addr,
			   uint64_t tag, uint64_t ignore, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	if (coll_unlikely(tag & coll_join_tag(ep)))
		return coll_refuse_tag();
	return COLL_TRIGGERABLE(coll_op_flags(ep, COLL_RX), context,
				lower->tagged->recv(lower, buf, len, desc, src_addr, tag,
						    ignore & (coll_join_tag(ep) - 1), context));
}

static ssize_t tagged_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t src_addr, uint64_t tag, uint64_t ignore, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	if (coll_unlikely(tag & coll_join_tag(ep)))
		return coll_refuse_tag();
	return COLL_TRIGGERABLE(coll_op_flags(ep, COLL_RX), context,
				lower->tagged->recvv(lower, iov, desc, count, src_addr, tag,
						     ignore & (coll_join_tag(ep) - 1), context));
}

static ssize_t tagged_recvmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg, uint64_t flags)
{
	struct fid_ep *lower = coll_lower_ep(ep);
	struct fi_msg_tagged own = *msg;

	if (coll_unlikely(msg->tag & coll_join_tag(ep)))
		return coll_refuse_tag();
	own.ignore &= coll_join_tag(ep) - 1;
	return COLL_TRIGGERABLE(flags, msg->context, lower->tagged->recvmsg(lower, &own, flags));
}

static ssize_t tagged_send(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			   fi_addr_t dest_addr, uint64_t tag, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	if (coll_unlikely(tag & coll_join_tag(ep)))
		return coll_refuse_tag();
	return COLL_TRIGGERABLE(
		coll_op_flags(ep, COLL_TX), context,
		lower->tagged->send(lower, buf, len, desc, dest_addr, tag, context));
}

static ssize_t tagged_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t dest_addr, uint64_t tag, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	if (coll_unlikely(tag & coll_join_tag(ep)))
		return coll_refuse_tag();
	return COLL_TRIGGERABLE(
		coll_op_flags(ep, COLL_TX), context,
		lower->tagged->sendv(lower, iov, desc, count, dest_addr, tag, context));
}

static ssize_t tagged_sendmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg, uint64_t flags)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	if (coll_unlikely(msg->tag & coll_join_tag(ep)))
		return coll_refuse_tag();
	return COLL_TRIGGERABLE(flags, msg->context, lower->tagged->sendmsg(lower, msg, flags));
}

static ssize_t tagged_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t dest_addr,
			     uint64_t tag)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	if (coll_unlikely(tag & coll_join_tag(ep)))
		return coll_refuse_tag();
	return lower->tagged->inject(lower, buf, len, dest_addr, tag);
}

static ssize_t tagged_senddata(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			       uint64_t data, fi_addr_t dest_addr, uint64_t tag, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	if (coll_unlikely(tag & coll_join_tag(ep)))
		return coll_refuse_tag();
	return COLL_TRIGGERABLE(
		coll_op_flags(ep, COLL_TX), context,
		lower->tagged->senddata(lower, buf, len, desc, data, dest_addr, tag, context));
}

static ssize_t tagged_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
				 fi_addr_t dest_addr, uint64_t tag)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	if (coll_unlikely(tag & coll_join_tag(ep)))
		return coll_refuse_tag();
	return lower->tagged->injectdata(lower, buf, len, data, dest_addr, tag);
}

struct fi_ops_tagged coll_tagged_ops = {
	.size = sizeof(struct fi_ops_tagged),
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
