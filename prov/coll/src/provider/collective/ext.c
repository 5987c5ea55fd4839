/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of fi_ext_coll.h. */
#include "provider/collective/ext.h"

#include "base/heap.h"
#include "engine/failure.h"
#include "engine/group.h"
#include "provider/collective/mc.h"
#include "provider/collective/post.h"
#include "provider/objects/extensions.h"
#include "provider/objects/lock.h"

static const struct coll_blocks one_block;

static struct coll_blocks each_rank(const size_t *counts, const size_t *offsets)
{
	return (struct coll_blocks){ counts, offsets };
}

static bool is_ep(struct fid_ep *ep)
{
	return coll_object_check((struct fid *) ep, FI_CLASS_EP);
}

static COLL_HOT ssize_t post_varying(struct fid_ep *ep, struct coll_args args,
				     struct coll_blocks inputs, struct coll_blocks results)
{
	const struct coll_blocks sides[] = { [COLL_INPUT] = inputs, [COLL_RESULT] = results };

	return is_ep(ep) ? coll_ep_post(ep, &args, sides) : -FI_EINVAL;
}

static ssize_t allgatherv(struct fid_ep *ep, const void *buf, size_t count, void *result,
			  const size_t *counts, const size_t *offsets, fi_addr_t coll_addr,
			  enum fi_datatype datatype, uint64_t flags, void *context)
{
	return post_varying(ep,
			    (struct coll_args){ FI_COLL_ALLGATHERV, datatype, 0, false, coll_addr,
						0, buf, result, count, flags, context },
			    one_block, each_rank(counts, offsets));
}

static ssize_t gatherv(struct fid_ep *ep, const void *buf, size_t count, void *result,
		       const size_t *counts, const size_t *offsets, fi_addr_t coll_addr,
		       fi_addr_t root_addr, enum fi_datatype datatype, uint64_t flags,
		       void *context)
{
	return post_varying(ep,
			    (struct coll_args){ FI_COLL_GATHERV, datatype, 0, true, coll_addr,
						root_addr, buf, result, count, flags, context },
			    one_block, each_rank(counts, offsets));
}

static ssize_t scatterv(struct fid_ep *ep, const void *buf, const size_t *counts,
			const size_t *offsets, void *result, size_t count, fi_addr_t coll_addr,
			fi_addr_t root_addr, enum fi_datatype datatype, uint64_t flags,
			void *context)
{
	return post_varying(ep,
			    (struct coll_args){ FI_COLL_SCATTERV, datatype, 0, true, coll_addr,
						root_addr, buf, result, count, flags, context },
			    each_rank(counts, offsets), one_block);
}

static ssize_t alltoallv(struct fid_ep *ep, const void *buf, const size_t *counts,
			 const size_t *offsets, void *result, const size_t *result_counts,
			 const size_t *result_offsets, fi_addr_t coll_addr,
			 enum fi_datatype datatype, uint64_t flags, void *context)
{
	return post_varying(ep,
			    (struct coll_args){ FI_COLL_ALLTOALLV, datatype, 0, false, coll_addr, 0,
						buf, result, 0, flags, context },
			    each_rank(counts, offsets), each_rank(result_counts, result_offsets));
}

static ssize_t reduce_scatterv(struct fid_ep *ep, const void *buf, const size_t *counts,
			       void *result, fi_addr_t coll_addr, enum fi_datatype datatype,
			       enum fi_op op, uint64_t flags, void *context)
{
	return post_varying(ep,
			    (struct coll_args){ FI_COLL_REDUCE_SCATTERV, datatype, op, false,
						coll_addr, 0, buf, result, 0, flags, context },
			    each_rank(counts, NULL), one_block);
}

static ssize_t scan(struct fid_ep *ep, const void *buf, size_t count, void *result,
		    fi_addr_t coll_addr, enum fi_datatype datatype, enum fi_op op, uint64_t flags,
		    void *context)
{
	struct coll_args args = { FI_COLL_SCAN, datatype, op,	 false, coll_addr, 0,
				  buf,		result,	  count, flags, context };

	return is_ep(ep) ? coll_ep_post(ep, &args, NULL) : -FI_EINVAL;
}

static ssize_t exscan(struct fid_ep *ep, const void *buf, size_t count, void *result,
		      fi_addr_t coll_addr, enum fi_datatype datatype, enum fi_op op, uint64_t flags,
		      void *context)
{
	struct coll_args args = { FI_COLL_EXSCAN, datatype, op,	   false,  coll_addr, 0, buf,
				  result,	  count,    flags, context };

	return is_ep(ep) ? coll_ep_post(ep, &args, NULL) : -FI_EINVAL;
}

/* What a call on a group or an endpoint holds while it works. */
struct visit {
	struct coll_collective_ep *endpoint;
	struct coll_group *group;
	bool locked;
};

static int enter_ep(struct visit *visit, struct fid_ep *ep)
{
	if (!is_ep(ep))
		return -FI_EINVAL;
	visit->endpoint = coll_wrapper(ep, coll_ep)->collective;
	if (!visit->endpoint)
		return COLL_REFUSE(FI_EOPNOTSUPP, FI_LOG_EP_CTRL,
				   "the endpoint lacks FI_COLLECTIVE");
	visit->locked = coll_domain_enter(visit->endpoint->domain);
	return 0;
}

static int enter_group(struct visit *visit, struct fid_mc *fid, bool arguments_given,
		       enum fi_coll_kind kind)
{
	struct coll_mc *mc = coll_mc_check(fid);

	if (!mc)
		return -FI_EINVAL;
	if (!arguments_given)
		return COLL_REFUSE_NULL(FI_LOG_EP_CTRL);
	if ((unsigned int) kind >= COLL_KIND_COUNT)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL, "unknown collective %d", kind);
	visit->endpoint = mc->endpoint;
	visit->group = &mc->membership.group;
	visit->locked = coll_domain_enter(mc->endpoint->domain);
	return 0;
}

static int leave(const struct visit *visit, int ret)
{
	coll_domain_leave(visit->endpoint->domain, visit->locked);
	return ret;
}

static int group_size(struct fid_mc *fid, size_t *size)
{
	struct visit visit;
	int ret = enter_group(&visit, fid, size, 0);

	if (ret)
		return ret;
	*size = coll_group_size(visit.group);
	return leave(&visit, 0);
}

static int group_rank(struct fid_mc *fid, size_t *rank)
{
	struct visit visit;
	int ret = enter_group(&visit, fid, rank, 0);

	if (ret)
		return ret;
	*rank = coll_group_rank(visit.group);
	return leave(&visit, 0);
}

static int op_create(struct fid_ep *ep, fi_coll_user_fn fn, size_t element_size, uint64_t flags,
		     void *context, enum fi_op *op)
{
	struct coll_user_op user_op = { fn, context, element_size, flags & FI_COLL_COMMUTATIVE };
	struct visit visit;
	int ret;

	if (!fn || !op)
		return COLL_REFUSE_NULL(FI_LOG_EP_CTRL);
	if (flags & ~FI_COLL_COMMUTATIVE)
		return COLL_REFUSE(FI_EBADFLAGS, FI_LOG_EP_CTRL, "unknown flags for an operation");
	if (!element_size || element_size > COLL_MAX_ELEMENT_SIZE)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL, "an element has 1 to %d bytes",
				   COLL_MAX_ELEMENT_SIZE);
	ret = enter_ep(&visit, ep);
	return ret ? ret
		   : leave(&visit,
			   coll_user_op_create(&visit.endpoint->ctx.engine.schedules.user_ops,
					       &user_op, op));
}

static int op_free(struct fid_ep *ep, enum fi_op op)
{
	struct visit visit;
	int ret = enter_ep(&visit, ep);

	return ret ? ret
		   : leave(&visit,
			   coll_user_op_free(&visit.endpoint->ctx.engine.schedules.user_ops, op));
}

static int set_timeout(struct fid_mc *fid, uint32_t milliseconds)
{
	struct visit visit;
	int ret = enter_group(&visit, fid, true, 0);

	if (ret)
		return ret;
	visit.group->timeout_ms = milliseconds;
	return leave(&visit, 0);
}

/* Without a lock the domain may be another thread's, which is then left to do the work. */
static int abort_group(struct fid_mc *fid)
{
	struct coll_mc *mc = coll_mc_check(fid);
	struct coll_collective_ep *endpoint;

	if (!mc)
		return -FI_EINVAL;
	if (!mc->membership.joined)
		return COLL_REFUSE(FI_EOPBADSTATE, FI_LOG_EP_CTRL, "the join has not succeeded");
	endpoint = mc->endpoint;
	coll_group_request_abort(&mc->membership.group);
	if (endpoint->domain->always_locks) {
		pthread_mutex_lock(&endpoint->domain->lock);
		coll_engine_sweep(&endpoint->ctx.engine);
		coll_domain_stir(endpoint->domain);
		coll_domain_unlock(endpoint->domain);
		return 0;
	}
	for (size_t i = 0; i < endpoint->pollers.count; i++)
		coll_waiter_kick(&((struct coll_poller *) endpoint->pollers.items[i])->waiter);
	return 0;
}

static int failed_ranks(struct fid_mc *fid, size_t *ranks, size_t *count)
{
	struct visit visit;
	int ret = enter_group(&visit, fid, count && (ranks || !*count), 0);
	size_t found = 0;

	if (ret)
		return ret;
	for (uint32_t rank = 0; rank < coll_group_size(visit.group); rank++) {
		if (visit.group->members[rank].failed && found++ < *count)
			ranks[found - 1] = rank;
	}
	ret = found > *count ? -FI_ETOOSMALL : 0;
	*count = found;
	return leave(&visit, ret);
}

static int counters(struct fid_mc *fid, enum fi_coll_kind kind, struct fi_coll_counters *out)
{
	struct visit visit;
	int ret = enter_group(&visit, fid, out, kind);

	if (ret)
		return ret;
	out->calls = visit.group->stats[kind].calls;
	out->bytes = visit.group->stats[kind].bytes;
	out->nanoseconds =
		coll_cycles_to_ns(&visit.group->engine->epoch, visit.group->stats[kind].cycles);
	return leave(&visit, 0);
}

static int algorithm(struct fid_mc *fid, enum fi_coll_kind kind, size_t index, const char **name,
		     uint64_t *calls)
{
	struct visit visit;
	int ret = enter_group(&visit, fid, name, kind);

	if (ret)
		return ret;
	if (!coll_algo_at(kind, index))
		return leave(&visit, -FI_ENODATA);
	*name = coll_algo_name(coll_algo_at(kind, index));
	if (calls)
		*calls = visit.group->stats[kind].algo_calls[index];
	return leave(&visit, 0);
}

static int force_algorithm(struct fid_mc *fid, enum fi_coll_kind kind, const char *name)
{
	struct visit visit;
	int ret = enter_group(&visit, fid, true, kind);

	if (ret)
		return ret;
	if (name && !coll_algo_find(kind, name))
		ret = COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL, "%s has no algorithm \"%s\"",
				  coll_kind_name(kind), name);
	else
		coll_group_force(visit.group, kind, name ? coll_algo_find(kind, name) : NULL);
	return leave(&visit, ret);
}

static int flight_record(struct fid_ep *ep, struct fi_coll_record *records, size_t *count)
{
	struct visit visit;
	int ret = count && (records || !*count) ? enter_ep(&visit, ep)
						: COLL_REFUSE_NULL(FI_LOG_EP_CTRL);

	if (ret)
		return ret;
	*count = coll_recorder_list(&visit.endpoint->ctx.engine.recorder, records, *count);
	return leave(&visit, 0);
}

static int mem_alloc(size_t size, void **buf)
{
	if (!buf)
		return COLL_REFUSE_NULL(FI_LOG_MR);
	*buf = coll_heap_alloc(size);
	return *buf ? 0 : -FI_ENOMEM;
}

static int mem_free(void *buf)
{
	if (!buf || coll_heap_free(buf))
		return 0;
	return COLL_REFUSE(FI_EINVAL, FI_LOG_MR, "the buffer is not from mem_alloc");
}

static struct fi_coll_ops ext_ops = {
	.size = sizeof(struct fi_coll_ops),
	.version = FI_COLL_OPS_VERSION,
	.group_size = group_size,
	.group_rank = group_rank,
	.allgatherv = allgatherv,
	.gatherv = gatherv,
	.scatterv = scatterv,
	.alltoallv = alltoallv,
	.reduce_scatterv = reduce_scatterv,
	.scan = scan,
	.exscan = exscan,
	.op_create = op_create,
	.op_free = op_free,
	.set_timeout = set_timeout,
	.abort = abort_group,
	.failed_ranks = failed_ranks,
	.shrink = coll_mc_shrink,
	.counters = counters,
	.algorithm = algorithm,
	.force_algorithm = force_algorithm,
	.duplicate = coll_mc_duplicate,
	.split = coll_mc_split,
	.flight_record = flight_record,
	.mem_alloc = mem_alloc,
	.mem_free = mem_free,
};

int coll_ext_open(struct fid *fid, const char *name, uint64_t flags, void **ops, void *context)
{
	if (!name || !ops || strcmp(name, FI_COLL_OPS) != 0)
		return coll_object_ops_open(fid, name, flags, ops, context);
	if (flags)
		return COLL_REFUSE(FI_EBADFLAGS, FI_LOG_CORE, FI_COLL_OPS " takes no flags");
	*ops = &ext_ops;
	return 0;
}

struct fi_ops coll_mc_fid_ops = {
	COLL_FID_OPS,
	.close = coll_mc_close,
	.bind = coll_object_bind,
	.control = coll_object_control,
	.ops_open = coll_ext_open,
};
