/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of fi_collective(3). */
#include "provider/collective/calls.h"

#include "provider/collective/post.h"
#include "provider/passthrough/lower.h"

static COLL_HOT ssize_t post(struct fid_ep *ep, const struct coll_args *args)
{
	return coll_ep_post(ep, args, NULL);
}

static ssize_t barrier2(struct fid_ep *ep, fi_addr_t coll_addr, uint64_t flags, void *context)
{
	return post(ep, &(struct coll_args){ .kind = FI_COLL_BARRIER,
					     .coll_addr = coll_addr,
					     .flags = flags,
					     .context = context });
}

/* The endpoint's other flags are about data, of which a barrier has none. */
static ssize_t barrier(struct fid_ep *ep, fi_addr_t coll_addr, void *context)
{
	const uint64_t relevant = FI_COMPLETION | FI_TRANSMIT_COMPLETE | FI_FENCE;

	return barrier2(ep, coll_addr, coll_op_flags(ep, COLL_TX) & relevant, context);
}

static ssize_t broadcast(struct fid_ep *ep, void *buf, size_t count, void *desc,
			 fi_addr_t coll_addr, fi_addr_t root_addr, enum fi_datatype datatype,
			 uint64_t flags, void *context)
{
	return post(ep, &(struct coll_args){ FI_COLL_BROADCAST, datatype, 0, true, coll_addr,
					     root_addr, NULL, buf, count, flags, context });
}

static ssize_t alltoall(struct fid_ep *ep, const void *buf, size_t count, void *desc, void *result,
			void *result_desc, fi_addr_t coll_addr, enum fi_datatype datatype,
			uint64_t flags, void *context)
{
	return post(ep, &(struct coll_args){ FI_COLL_ALLTOALL, datatype, 0, false, coll_addr, 0,
					     buf, result, count, flags, context });
}

static ssize_t allreduce(struct fid_ep *ep, const void *buf, size_t count, void *desc, void *result,
			 void *result_desc, fi_addr_t coll_addr, enum fi_datatype datatype,
			 enum fi_op op, uint64_t flags, void *context)
{
	return post(ep, &(struct coll_args){ FI_COLL_ALLREDUCE, datatype, op, false, coll_addr, 0,
					     buf, result, count, flags, context });
}

static ssize_t allgather(struct fid_ep *ep, const void *buf, size_t count, void *desc, void *result,
			 void *result_desc, fi_addr_t coll_addr, enum fi_datatype datatype,
			 uint64_t flags, void *context)
{
	return post(ep, &(struct coll_args){ FI_COLL_ALLGATHER, datatype, 0, false, coll_addr, 0,
					     buf, result, count, flags, context });
}

static ssize_t reduce_scatter(struct fid_ep *ep, const void *buf, size_t count, void *desc,
			      void *result, void *result_desc, fi_addr_t coll_addr,
			      enum fi_datatype datatype, enum fi_op op, uint64_t flags,
			      void *context)
{
	return post(ep, &(struct coll_args){ FI_COLL_REDUCE_SCATTER, datatype, op, false, coll_addr,
					     0, buf, result, count, flags, context });
}

static ssize_t reduce(struct fid_ep *ep, const void *buf, size_t count, void *desc, void *result,
		      void *result_desc, fi_addr_t coll_addr, fi_addr_t root_addr,
		      enum fi_datatype datatype, enum fi_op op, uint64_t flags, void *context)
{
	return post(ep, &(struct coll_args){ FI_COLL_REDUCE, datatype, op, true, coll_addr,
					     root_addr, buf, result, count, flags, context });
}

static ssize_t scatter(struct fid_ep *ep, const void *buf, size_t count, void *desc, void *result,
		       void *result_desc, fi_addr_t coll_addr, fi_addr_t root_addr,
		       enum fi_datatype datatype, uint64_t flags, void *context)
{
	return post(ep, &(struct coll_args){ FI_COLL_SCATTER, datatype, 0, true, coll_addr,
					     root_addr, buf, result, count, flags, context });
}

static ssize_t gather(struct fid_ep *ep, const void *buf, size_t count, void *desc, void *result,
		      void *result_desc, fi_addr_t coll_addr, fi_addr_t root_addr,
		      enum fi_datatype datatype, uint64_t flags, void *context)
{
	return post(ep, &(struct coll_args){ FI_COLL_GATHER, datatype, 0, true, coll_addr,
					     root_addr, buf, result, count, flags, context });
}

static ssize_t message(struct fid_ep *ep, const struct fi_msg_collective *msg,
		       struct fi_ioc *results, void **result_desc, size_t result_count,
		       uint64_t flags)
{
	return COLL_REFUSE(FI_ENOSYS, FI_LOG_EP_DATA, "libfabric defines no message form");
}

struct fi_ops_collective coll_collective_ops = {
	.size = sizeof(struct fi_ops_collective),
	.barrier = barrier,
	.broadcast = broadcast,
	.alltoall = alltoall,
	.allreduce = allreduce,
	.allgather = allgather,
	.reduce_scatter = reduce_scatter,
	.reduce = reduce,
	.scatter = scatter,
	.gather = gather,
	.msg = message,
	.barrier2 = barrier2,
};
