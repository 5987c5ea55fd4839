/* SPDX-License-Identifier: BSD-2-Clause */
/* The domain and its lock. */
#include "provider/objects/domain.h"

#include "provider/collective/ext.h"
#include "provider/collective/query.h"
#include "provider/discovery/info.h"
#include "provider/objects/av.h"
#include "provider/objects/cntr.h"
#include "provider/objects/cq.h"
#include "provider/objects/ep.h"
#include "provider/passthrough/mr.h"
#include "provider/passthrough/trigger.h"
#include "provider/progress/pollset.h"

static int domain_close(struct fid *fid)
{
	struct coll_domain *domain = coll_wrapper(fid, coll_domain);
	int ret = coll_object_close(&domain->object);

	if (ret)
		return ret;
	if (domain->eq)
		domain->eq->object.users--;
	coll_deferred_cleanup(domain);
	pthread_mutex_destroy(&domain->lock);
	coll_freeinfo(domain->info);
	free(domain);
	return 0;
}

/*
 * Joins can use a domain's EQ whatever the lower provider makes of one: most refuse it, and net and
 * tcp divert their own connections' events to it. So it is passed on only if flags need that.
 */
static int bind_lower(struct coll_domain *domain, struct fid *other, uint64_t flags)
{
	if (!domain->collective || flags)
		return coll_object_bind(&domain->fid.fid, other, flags);
	if (domain->eq)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_DOMAIN, "the domain already has an EQ");
	return coll_object_check(other, FI_CLASS_EQ) ? 0 : -FI_EINVAL;
}

static int domain_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct coll_domain *domain = coll_wrapper(fid, coll_domain);
	int ret = bind_lower(domain, other, flags);

	if (!ret && other->fclass == FI_CLASS_EQ && !domain->eq) {
		domain->eq = coll_wrapper(other, coll_eq);
		domain->eq->object.users++;
	}
	return ret;
}

static int domain_control(struct fid *fid, int command, void *arg)
{
	if (command == FI_QUEUE_WORK || command == FI_CANCEL_WORK || command == FI_FLUSH_WORK)
		return coll_deferred_work(coll_wrapper(fid, coll_domain), command, arg);
	return coll_object_control(fid, command, arg);
}

static int open_ep(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
		   void *context)
{
	return coll_ep_open(domain, info, ep, 0, context);
}

static int open_scalable_ep(struct fid_domain *fid, struct fi_info *info, struct fid_ep **sep,
			    void *context)
{
	struct coll_domain *domain = coll_wrapper(fid, coll_domain);
	struct fid_ep *lower = NULL;
	struct fi_info *lower_info;
	int ret;

	if (!info || !sep)
		return COLL_REFUSE_NULL(FI_LOG_DOMAIN);
	lower_info = coll_info_lower(info, domain->collective);
	if (!lower_info)
		return -FI_ENOMEM;
	ret = fi_scalable_ep(domain->lower, lower_info, &lower, context);
	ret = coll_ep_wrap(&domain->object, domain, ret, lower, sep, context);
	if (ret) {
		coll_freeinfo(lower_info);
		return ret;
	}
	coll_wrapper(*sep, coll_ep)->lower_info = lower_info;
	coll_ep_note_flags(*sep, info->tx_attr, info->rx_attr);
	return 0;
}

/* A shared transmit context is laid out as the start of an endpoint. */
static int open_stx(struct fid_domain *fid, struct fi_tx_attr *attr, struct fid_stx **stx,
		    void *context)
{
	struct coll_domain *domain = coll_wrapper(fid, coll_domain);
	struct fid_stx *lower = NULL;
	struct fi_tx_attr copy;
	int ret =
		fi_stx_context(domain->lower, COLL_CONTEXT_ATTR_LOWER(attr, copy), &lower, context);

	return coll_ep_wrap(&domain->object, domain, ret, (struct fid_ep *) lower,
			    (struct fid_ep **) stx, context);
}

static int open_srx(struct fid_domain *fid, struct fi_rx_attr *attr, struct fid_ep **srx,
		    void *context)
{
	struct coll_domain *domain = coll_wrapper(fid, coll_domain);
	struct fid_ep *lower = NULL;
	struct fi_rx_attr copy;
	int ret =
		fi_srx_context(domain->lower, COLL_CONTEXT_ATTR_LOWER(attr, copy), &lower, context);

	ret = coll_ep_wrap(&domain->object, domain, ret, lower, srx, context);
	if (!ret)
		coll_ep_note_flags(*srx, NULL, attr);
	return ret;
}

static int query_atomic(struct fid_domain *fid, enum fi_datatype datatype, enum fi_op op,
			struct fi_atomic_attr *attr, uint64_t flags)
{
	return fi_query_atomic(coll_wrapper(fid, coll_domain)->lower, datatype, op, attr, flags);
}

static struct fi_ops domain_fid_ops = {
	COLL_FID_OPS,
	.close = domain_close,
	.bind = domain_bind,
	.control = domain_control,
	.ops_open = coll_ext_open,
};

static struct fi_ops_domain domain_ops = {
	.size = offsetof(struct fi_ops_domain, endpoint2) + sizeof(void *),
	.av_open = coll_av_open,
	.cq_open = coll_cq_open,
	.endpoint = open_ep,
	.scalable_ep = open_scalable_ep,
	.cntr_open = coll_cntr_open,
	.poll_open = coll_pollset_open,
	.stx_ctx = open_stx,
	.srx_ctx = open_srx,
	.query_atomic = query_atomic,
	.query_collective = coll_query_collective,
	.endpoint2 = coll_ep_open,
};

/*
 * ofi_rxd repeats a lost acknowledgement only when it is called, and a member that has finished
 * need make no more calls. So the layer's thread runs there even if nobody asked for it.
 */
static bool is_lossy(const struct fi_info *info)
{
	return info->ep_attr && info->ep_attr->protocol == FI_PROTO_RXD;
}

/* Joins are control operations, and collectives are data transfers. */
static bool needs_thread(const struct fi_info *info)
{
	return info->domain_attr->data_progress == FI_PROGRESS_AUTO ||
	       info->domain_attr->control_progress == FI_PROGRESS_AUTO || is_lossy(info);
}

/* Opening a domain is no test of this: ofi_rxd objects only when it opens an endpoint. */
static bool lower_has_auto_progress(const struct coll_domain *domain)
{
	struct fi_info *found = NULL;
	bool has = !coll_lower_getinfo(domain->fabric->fid.api_version, NULL, NULL, 0, domain->info,
				       &found);

	coll_freeinfo(found);
	return has;
}

static int open_lower(struct coll_domain *domain, uint64_t flags, void *context)
{
	domain->drives_lower = domain->auto_progress &&
			       (is_lossy(domain->info) || !lower_has_auto_progress(domain));
	if (domain->drives_lower)
		coll_info_make_manual(domain->info);
	return coll_info_join_tag(domain->info, domain->collective, &domain->join_tag)
		       ?: fi_domain2(domain->fabric->lower, domain->info, &domain->lower, flags,
				     context);
}

int coll_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **opened,
		     uint64_t flags, void *context)
{
	struct coll_domain *domain;
	int ret;

	if (!info || !info->domain_attr || !opened)
		return COLL_REFUSE_NULL(FI_LOG_DOMAIN);
	domain = calloc(1, sizeof(*domain));
	if (!domain)
		return -FI_ENOMEM;
	domain->fabric = coll_wrapper(fabric, coll_fabric);
	domain->collective = info->caps & FI_COLLECTIVE;
	domain->auto_progress = domain->collective && needs_thread(info);
	domain->always_locks =
		domain->auto_progress ||
		(domain->collective && info->domain_attr->threading != FI_THREAD_DOMAIN);
	domain->locking = domain->always_locks;
	domain->info = coll_info_lower(info, domain->collective);
	ret = domain->info ? open_lower(domain, flags, context) : -FI_ENOMEM;
	if (ret) {
		coll_freeinfo(domain->info);
		free(domain);
		return ret;
	}
	coll_object_init(&domain->object, FI_CLASS_DOMAIN, &domain_fid_ops, context,
			 &domain->lower->fid, &domain->fabric->object);
	pthread_mutex_init(&domain->lock, NULL);
	coll_list_init(&domain->armed);
	domain->fid.ops = &domain_ops;
	domain->fid.mr = &coll_mr_ops;
	*opened = &domain->fid;
	return 0;
}
