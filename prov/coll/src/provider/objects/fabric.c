/* SPDX-License-Identifier: BSD-2-Clause */
/* The fabric. */
#include "provider/objects/fabric.h"

#include "provider/discovery/info.h"
#include "provider/objects/domain.h"
#include "provider/objects/eq.h"
#include "provider/objects/extensions.h"
#include "provider/progress/poller.h"
#include "provider/progress/waitset.h"
#include "transport/ofi/compat.h"

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
		       void *context)
{
	return coll_domain_open(fabric, info, domain, 0, context);
}

static int open_passive_ep(struct fid_fabric *fabric, struct fi_info *info, struct fid_pep **pep,
			   void *context)
{
	return COLL_REFUSE(FI_ENOSYS, FI_LOG_FABRIC, "only FI_EP_RDM is offered");
}

static int trywait_one(struct coll_fabric *fabric, struct fid *fid)
{
	struct coll_object *object = coll_object_check(fid, 0);
	struct coll_poller *poller;

	if (!object)
		return -FI_EINVAL;
	if (fid->fclass == FI_CLASS_EQ)
		return coll_waiter_trywait(&coll_wrapper(fid, coll_eq)->waiter);
	if (fid->fclass == FI_CLASS_WAIT)
		return coll_waiter_trywait(coll_waitset_waiter(fid));
	poller = coll_poller_of(fid);
	if (!poller)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_FABRIC, "that object cannot be waited on");
	return poller->domain->collective ? coll_waiter_trywait(&poller->waiter)
					  : fi_trywait(fabric->lower, &object->lower, 1);
}

static int fabric_trywait(struct fid_fabric *fid, struct fid **fids, int count)
{
	int ret = 0;

	if (count && !fids)
		return COLL_REFUSE_NULL(FI_LOG_FABRIC);
	for (int i = 0; i < count && !ret; i++)
		ret = trywait_one(coll_wrapper(fid, coll_fabric), fids[i]);
	return ret;
}

static struct fi_ops fabric_fid_ops = {
	COLL_FID_OPS,
	.close = coll_object_destroy,
	.bind = coll_object_bind,
	.control = coll_object_control,
	.ops_open = coll_object_ops_open,
};

static struct fi_ops_fabric fabric_ops = {
	.size = offsetof(struct fi_ops_fabric, domain2) + sizeof(void *),
	.domain = open_domain,
	.passive_ep = open_passive_ep,
	.eq_open = coll_eq_open,
	.wait_open = coll_waitset_open,
	.trywait = fabric_trywait,
	.domain2 = coll_domain_open,
};

int coll_fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **opened, void *context)
{
	struct fi_fabric_attr lower_attr = *attr;
	size_t name_size = strlen(attr->prov_name) + 1;
	struct coll_fabric *fabric;
	int ret = -FI_ENOMEM;

	if (!opened)
		return COLL_REFUSE_NULL(FI_LOG_FABRIC);
	fabric = calloc(1, sizeof(*fabric));
	lower_attr.prov_name = malloc(name_size);
	lower_attr.prov_version = 0;
	lower_attr.fabric = NULL;
	if (fabric && lower_attr.prov_name) {
		coll_name_strip(memcpy(lower_attr.prov_name, attr->prov_name, name_size), ";");
		ret = fi_fabric(&lower_attr, &fabric->lower, context);
	}
	free(lower_attr.prov_name);
	if (ret) {
		free(fabric);
		return ret;
	}
	coll_object_init(&fabric->object, FI_CLASS_FABRIC, &fabric_fid_ops, context,
			 &fabric->lower->fid, NULL);
	fabric->fid.ops = &fabric_ops;
	fabric->descriptors_wake = coll_descriptors_wake(attr->prov_name);
	*opened = &fabric->fid;
	return 0;
}
