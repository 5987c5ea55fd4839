/* SPDX-License-Identifier: BSD-2-Clause */
/* A counter's life. Its calls are in collective/cntr.c or passthrough/plain.c, by its domain. */
#include "provider/objects/cntr.h"

#include "provider/collective/cntr.h"
#include "provider/objects/extensions.h"
#include "provider/passthrough/plain.h"
#include "provider/progress/poller.h"
#include "provider/progress/waitset.h"

static bool cntr_ready(struct coll_poller *poller)
{
	return coll_container(poller, struct coll_cntr, poller)->changed;
}

static int cntr_close(struct fid *fid)
{
	struct coll_cntr *cntr = coll_wrapper(fid, coll_cntr);
	int ret = coll_object_close(&cntr->object);

	if (!ret) {
		if (cntr->gate)
			fi_close(&cntr->gate->fid);
		coll_poller_close(&cntr->poller);
		free(cntr);
	}
	return ret;
}

static int cntr_control(struct fid *fid, int command, void *arg)
{
	return coll_waiter_control(&coll_wrapper(fid, coll_cntr)->poller.waiter, fid, command, arg);
}

static struct fi_ops cntr_fid_ops = {
	COLL_FID_OPS,
	.close = cntr_close,
	.bind = coll_object_bind,
	.control = cntr_control,
	.ops_open = coll_object_ops_open,
};

static int open_lower(struct coll_cntr *cntr, struct coll_domain *domain, struct fi_cntr_attr *attr,
		      void *context)
{
	if (domain->collective && attr->wait_obj == FI_WAIT_UNSPEC) {
		attr->wait_obj = FI_WAIT_FD;
		if (!fi_cntr_open(domain->lower, attr, &cntr->lower, context))
			return 0;
		attr->wait_obj = FI_WAIT_UNSPEC;
	}
	return fi_cntr_open(domain->lower, attr, &cntr->lower, context);
}

int coll_cntr_open(struct fid_domain *fid, struct fi_cntr_attr *attr, struct fid_cntr **opened,
		   void *context)
{
	struct coll_domain *domain = coll_wrapper(fid, coll_domain);
	struct fi_cntr_attr lower_attr;
	struct coll_waitset *waitset;
	struct coll_cntr *cntr;
	int ret;

	if (!attr || !opened)
		return COLL_REFUSE_NULL(FI_LOG_CNTR);
	lower_attr = *attr;
	if (coll_waitset_lower(attr->wait_obj, &lower_attr.wait_set, &waitset))
		return -FI_EINVAL;
	cntr = calloc(1, sizeof(*cntr));
	ret = cntr ? open_lower(cntr, domain, &lower_attr, context) : -FI_ENOMEM;
	if (ret) {
		free(cntr);
		return ret;
	}
	coll_object_init(&cntr->object, FI_CLASS_CNTR, &cntr_fid_ops, context, &cntr->lower->fid,
			 &domain->object);
	cntr->fid.ops = domain->collective ? &coll_cntr_ops : &coll_plain_cntr_ops;
	cntr->poller.ready = cntr_ready;
	ret = coll_poller_open(&cntr->poller, domain, lower_attr.wait_obj, &cntr->lower->fid,
			       waitset);
	if (ret)
		cntr_close(&cntr->fid.fid);
	else
		*opened = &cntr->fid;
	return ret;
}
