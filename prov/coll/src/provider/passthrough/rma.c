/* SPDX-License-Identifier: BSD-2-Clause */
/* RMA passes through. */
#include "provider/passthrough/rma.h"

#include "provider/passthrough/lower.h"
#include "provider/passthrough/trigger.h"

static ssize_t rma_read(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t src_addr,
			uint64_t addr, uint64_t key, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(
		coll_op_flags(ep, COLL_TX), context,
		lower->rma->read(lower, buf, len, desc, src_addr, addr, key, context));
}

static ssize_t rma_readv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			 fi_addr_t src_addr, uint64_t addr, uint64_t key, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(
		coll_op_flags(ep, COLL_TX), context,
		lower->rma->readv(lower, iov, desc, count, src_addr, addr, key, context));
}

static ssize_t rma_readmsg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(flags, msg->context, lower->rma->readmsg(lower, msg, flags));
}

static ssize_t rma_write(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			 fi_addr_t dest_addr, uint64_t addr, uint64_t key, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(
		coll_op_flags(ep, COLL_TX), context,
		lower->rma->write(lower, buf, len, desc, dest_addr, addr, key, context));
}

static ssize_t rma_writev(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			  fi_addr_t dest_addr, uint64_t addr, uint64_t key, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(
		coll_op_flags(ep, COLL_TX), context,
		lower->rma->writev(lower, iov, desc, count, dest_addr, addr, key, context));
}

static ssize_t rma_writemsg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(flags, msg->context, lower->rma->writemsg(lower, msg, flags));
}

static ssize_t rma_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t dest_addr,
			  uint64_t addr, uint64_t key)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return lower->rma->inject(lower, buf, len, dest_addr, addr, key);
}

static ssize_t rma_writedata(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			     uint64_t data, fi_addr_t dest_addr, uint64_t addr, uint64_t key,
			     void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(
		coll_op_flags(ep, COLL_TX), context,
		lower->rma->writedata(lower, buf, len, desc, data, dest_addr, addr, key, context));
}

static ssize_t rma_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
			      fi_addr_t dest_addr, uint64_t addr, uint64_t key)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return lower->rma->injectdata(lower, buf, len, data, dest_addr, addr, key);
}

struct fi_ops_rma coll_rma_ops = {
	.size = sizeof(struct fi_ops_rma),
	.read = rma_read,
	.readv = rma_readv,
	.readmsg = rma_readmsg,
	.write = rma_write,
	.writev = rma_writev,
	.writemsg = rma_writemsg,
	.inject = rma_inject,
	.writedata = rma_writedata,
	.injectdata = rma_injectdata,
};
