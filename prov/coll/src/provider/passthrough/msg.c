/* SPDX-License-Identifier: BSD-2-Clause */
/* Messages pass through. */
#include "provider/passthrough/msg.h"

#include "provider/passthrough/lower.h"
#include "provider/passthrough/trigger.h"

static ssize_t msg_recv(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t src_addr,
			void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(coll_op_flags(ep, COLL_RX), context,
				lower->msg->recv(lower, buf, len, desc, src_addr, context));
}

static ssize_t msg_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t src_addr, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(coll_op_flags(ep, COLL_RX), context,
				lower->msg->recvv(lower, iov, desc, count, src_addr, context));
}

static ssize_t msg_recvmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(flags, msg->context, lower->msg->recvmsg(lower, msg, flags));
}

static ssize_t msg_send(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			fi_addr_t dest_addr, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(coll_op_flags(ep, COLL_TX), context,
				lower->msg->send(lower, buf, len, desc, dest_addr, context));
}

static ssize_t msg_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t dest_addr, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(coll_op_flags(ep, COLL_TX), context,
				lower->msg->sendv(lower, iov, desc, count, dest_addr, context));
}

static ssize_t msg_sendmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(flags, msg->context, lower->msg->sendmsg(lower, msg, flags));
}

static ssize_t msg_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t dest_addr)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return lower->msg->inject(lower, buf, len, dest_addr);
}

static ssize_t msg_senddata(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			    uint64_t data, fi_addr_t dest_addr, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(
		coll_op_flags(ep, COLL_TX), context,
		lower->msg->senddata(lower, buf, len, desc, data, dest_addr, context));
}

static ssize_t msg_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
			      fi_addr_t dest_addr)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return lower->msg->injectdata(lower, buf, len, data, dest_addr);
}

struct fi_ops_msg coll_msg_ops = {
	.size = sizeof(struct fi_ops_msg),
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
