/* SPDX-License-Identifier: BSD-2-Clause */
/* A CQ's life. Its calls are in collective/cq.c or passthrough/plain.c, by its domain. */
#include "provider/objects/cq.h"

#include "provider/collective/cq.h"
#include "provider/collective/cq_queue.h"
#include "provider/objects/extensions.h"
#include "provider/passthrough/plain.h"
#include "provider/progress/poller.h"
#include "provider/progress/waitset.h"

#define FIRST_RING_SIZE 32

static bool cq_ready(struct coll_poller *poller)
{
	struct coll_cq *cq = coll_container(poller, struct coll_cq, poller);

	return cq->head != cq->tail || atomic_exchange(&cq->kicked, false);
}

static int cq_close(struct fid *fid)
{
	struct coll_cq *cq = coll_wrapper(fid, coll_cq);
	int ret = coll_object_close(&cq->object);

	if (ret)
		return ret;
	coll_poller_close(&cq->poller);
	coll_cq_discard(cq);
	free(cq->lent_error);
	free(cq->ring);
	free(cq);
	return 0;
}

static int cq_control(struct fid *fid, int command, void *arg)
{
	return coll_waiter_control(&coll_wrapper(fid, coll_cq)->poller.waiter, fid, command, arg);
}

static struct fi_ops cq_fid_ops = {
	COLL_FID_OPS,
	.close = cq_close,
	.bind = coll_object_bind,
	.control = cq_control,
	.ops_open = coll_object_ops_open,
};

static size_t entry_size(enum fi_cq_format format)
{
	static const size_t sizes[] = { [FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
					[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
					[FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
					[FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry) };

	return (size_t) format < coll_countof(sizes) ? sizes[format] : 0;
}

/* Left to choose, the layer prefers a descriptor, which it can wait on together with its own. */
static int open_lower(struct coll_cq *cq, struct coll_domain *domain, struct fi_cq_attr *attr,
		      void *context)
{
	if (!domain->collective)
		return fi_cq_open(domain->lower, attr, &cq->lower, context);
	if (attr->format == FI_CQ_FORMAT_UNSPEC)
		attr->format = FI_CQ_FORMAT_CONTEXT;
	cq->entry_size = entry_size(attr->format);
	if (!cq->entry_size)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_CQ, "unknown CQ format %d", attr->format);
	if (attr->wait_obj == FI_WAIT_UNSPEC) {
		attr->wait_obj = FI_WAIT_FD;
		if (!fi_cq_open(domain->lower, attr, &cq->lower, context))
			return 0;
		attr->wait_obj = FI_WAIT_UNSPEC;
	}
	return fi_cq_open(domain->lower, attr, &cq->lower, context);
}

int coll_cq_open(struct fid_domain *fid, struct fi_cq_attr *attr, struct fid_cq **opened,
		 void *context)
{
	struct coll_domain *domain = coll_wrapper(fid, coll_domain);
	struct coll_waitset *waitset;
	struct fi_cq_attr lower_attr;
	struct coll_cq *cq;
	int ret;

	if (!attr || !opened)
		return COLL_REFUSE_NULL(FI_LOG_CQ);
	lower_attr = *attr;
	if (coll_waitset_lower(attr->wait_obj, &lower_attr.wait_set, &waitset))
		return -FI_EINVAL;
	cq = calloc(1, sizeof(*cq));
	ret = cq ? open_lower(cq, domain, &lower_attr, context) : -FI_ENOMEM;
	if (ret) {
		free(cq);
		return ret;
	}
	coll_object_init(&cq->object, FI_CLASS_CQ, &cq_fid_ops, context, &cq->lower->fid,
			 &domain->object);
	cq->fid.ops = domain->collective ? &coll_cq_ops : &coll_plain_cq_ops;
	cq->has_sources = domain->info->caps & FI_SOURCE;
	cq->poller.ready = cq_ready;
	cq->mask = FIRST_RING_SIZE / 2 - 1;
	ret = coll_poller_open(&cq->poller, domain, lower_attr.wait_obj, &cq->lower->fid, waitset);
	if (!ret && !coll_cq_grow(cq))
		ret = -FI_ENOMEM;
	if (ret) {
		cq_close(&cq->fid.fid);
		return ret;
	}
	attr->format = lower_attr.format;
	*opened = &cq->fid;
	return 0;
}
