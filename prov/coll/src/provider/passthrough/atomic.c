/* SPDX-License-Identifier: BSD-2-Clause */
/* Atomics pass through. */
#include "provider/passthrough/atomic.h"

#include "provider/passthrough/lower.h"
#include "provider/passthrough/trigger.h"

static ssize_t atomic_write(struct fid_ep *ep, const void *buf, size_t count, void *desc,
			    fi_addr_t dest_addr, uint64_t addr, uint64_t key,
			    enum fi_datatype datatype, enum fi_op op, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(coll_op_flags(ep, COLL_TX), context,
				lower->atomic->write(lower, buf, count, desc, dest_addr, addr, key,
						     datatype, op, context));
}

static ssize_t atomic_writev(struct fid_ep *ep, const struct fi_ioc *iov, void **desc, size_t count,
			     fi_addr_t dest_addr, uint64_t addr, uint64_t key,
			     enum fi_datatype datatype, enum fi_op op, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(coll_op_flags(ep, COLL_TX), context,
				lower->atomic->writev(lower, iov, desc, count, dest_addr, addr, key,
						      datatype, op, context));
}

static ssize_t atomic_writemsg(struct fid_ep *ep, const struct fi_msg_atomic *msg, uint64_t flags)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(flags, msg->context, lower->atomic->writemsg(lower, msg, flags));
}

static ssize_t atomic_inject(struct fid_ep *ep, const void *buf, size_t count, fi_addr_t dest_addr,
			     uint64_t addr, uint64_t key, enum fi_datatype datatype, enum fi_op op)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return lower->atomic->inject(lower, buf, count, dest_addr, addr, key, datatype, op);
}

static ssize_t atomic_readwrite(struct fid_ep *ep, const void *buf, size_t count, void *desc,
				void *result, void *result_desc, fi_addr_t dest_addr, uint64_t addr,
				uint64_t key, enum fi_datatype datatype, enum fi_op op,
				void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(coll_op_flags(ep, COLL_TX), context,
				lower->atomic->readwrite(lower, buf, count, desc, result,
							 result_desc, dest_addr, addr, key,
							 datatype, op, context));
}

static ssize_t atomic_readwritev(struct fid_ep *ep, const struct fi_ioc *iov, void **desc,
				 size_t count, struct fi_ioc *resultv, void **result_desc,
				 size_t result_count, fi_addr_t dest_addr, uint64_t addr,
				 uint64_t key, enum fi_datatype datatype, enum fi_op op,
				 void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(coll_op_flags(ep, COLL_TX), context,
				lower->atomic->readwritev(lower, iov, desc, count, resultv,
							  result_desc, result_count, dest_addr,
							  addr, key, datatype, op, context));
}

static ssize_t atomic_readwritemsg(struct fid_ep *ep, const struct fi_msg_atomic *msg,
				   struct fi_ioc *resultv, void **result_desc, size_t result_count,
				   uint64_t flags)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(
		flags, msg->context,
		lower->atomic->readwritemsg(lower, msg, resultv, result_desc, result_count, flags));
}

static ssize_t atomic_compwrite(struct fid_ep *ep, const void *buf, size_t count, void *desc,
				const void *compare, void *compare_desc, void *result,
				void *result_desc, fi_addr_t dest_addr, uint64_t addr, uint64_t key,
				enum fi_datatype datatype, enum fi_op op, void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(
		coll_op_flags(ep, COLL_TX), context,
		lower->atomic->compwrite(lower, buf, count, desc, compare, compare_desc, result,
					 result_desc, dest_addr, addr, key, datatype, op, context));
}

static ssize_t atomic_compwritev(struct fid_ep *ep, const struct fi_ioc *iov, void **desc,
				 size_t count, const struct fi_ioc *comparev, void **compare_desc,
				 size_t compare_count, struct fi_ioc *resultv, void **result_desc,
				 size_t result_count, fi_addr_t dest_addr, uint64_t addr,
				 uint64_t key, enum fi_datatype datatype, enum fi_op op,
				 void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(coll_op_flags(ep, COLL_TX), context,
				lower->atomic->compwritev(lower, iov, desc, count, comparev,
							  compare_desc, compare_count, resultv,
							  result_desc, result_count, dest_addr,
							  addr, key, datatype, op, context));
}

static ssize_t atomic_compwritemsg(struct fid_ep *ep, const struct fi_msg_atomic *msg,
				   const struct fi_ioc *comparev, void **compare_desc,
				   size_t compare_count, struct fi_ioc *resultv, void **result_desc,
				   size_t result_count, uint64_t flags)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return COLL_TRIGGERABLE(flags, msg->context,
				lower->atomic->compwritemsg(lower, msg, comparev, compare_desc,
							    compare_count, resultv, result_desc,
							    result_count, flags));
}

static int atomic_writevalid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op,
			     size_t *count)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return lower->atomic->writevalid(lower, datatype, op, count);
}

static int atomic_readwritevalid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op,
				 size_t *count)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return lower->atomic->readwritevalid(lower, datatype, op, count);
}

static int atomic_compwritevalid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op,
				 size_t *count)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	return lower->atomic->compwritevalid(lower, datatype, op, count);
}

struct fi_ops_atomic coll_atomic_ops = {
	.size = sizeof(struct fi_ops_atomic),
	.write = atomic_write,
	.writev = atomic_writev,
	.writemsg = atomic_writemsg,
	.inject = atomic_inject,
	.readwrite = atomic_readwrite,
	.readwritev = atomic_readwritev,
	.readwritemsg = atomic_readwritemsg,
	.compwrite = atomic_compwrite,
	.compwritev = atomic_compwritev,
	.compwritemsg = atomic_compwritemsg,
	.writevalid = atomic_writevalid,
	.readwritevalid = atomic_readwritevalid,
	.compwritevalid = atomic_compwritevalid,
};
