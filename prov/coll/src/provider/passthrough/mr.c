/* SPDX-License-Identifier: BSD-2-Clause */
/* Memory regions, which are wrapped only so that they can be bound to the layer's objects. */
#include "provider/passthrough/mr.h"

#include "provider/objects/eq.h"
#include "provider/objects/extensions.h"

struct coll_mr {
	struct coll_object object;
	struct fid_mr fid;
	struct fid_mr *lower;
	struct coll_eq *eq;
};

/* Binding and enabling may settle both. */
static int copy_handles(struct coll_mr *mr, int ret)
{
	mr->fid.mem_desc = mr->lower->mem_desc;
	mr->fid.key = mr->lower->key;
	return ret;
}

static int mr_close(struct fid *fid)
{
	struct coll_mr *mr = coll_wrapper(fid, coll_mr);
	int ret = coll_object_close(&mr->object);

	if (ret)
		return ret;
	if (mr->eq)
		coll_eq_detach(mr->eq, &mr->eq->objects, &mr->object);
	free(mr);
	return 0;
}

static int mr_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	return copy_handles(coll_wrapper(fid, coll_mr), coll_object_bind(fid, other, flags));
}

static int mr_control(struct fid *fid, int command, void *arg)
{
	return copy_handles(coll_wrapper(fid, coll_mr), coll_object_control(fid, command, arg));
}

static struct fi_ops mr_fid_ops = {
	COLL_FID_OPS,
	.close = mr_close,
	.bind = mr_bind,
	.control = mr_control,
	.ops_open = coll_object_ops_open,
};

static int wrap(struct fid *fid, int ret, struct fid_mr *lower, struct fid_mr **opened)
{
	struct coll_domain *domain = coll_wrapper(fid, coll_domain);
	struct coll_mr *mr;

	if (ret)
		return ret;
	mr = opened ? calloc(1, sizeof(*mr)) : NULL;
	if (!mr) {
		fi_close(&lower->fid);
		return opened ? -FI_ENOMEM : COLL_REFUSE_NULL(FI_LOG_MR);
	}
	coll_object_init(&mr->object, FI_CLASS_MR, &mr_fid_ops, lower->fid.context, &lower->fid,
			 &domain->object);
	mr->lower = lower;
	mr->eq = domain->eq;
	if (mr->eq && coll_eq_attach(mr->eq, &mr->eq->objects, &mr->object)) {
		mr_close(&mr->fid.fid);
		return -FI_ENOMEM;
	}
	*opened = &mr->fid;
	return copy_handles(mr, 0);
}

static struct fid_domain *lower_of(struct fid *domain)
{
	return coll_wrapper(domain, coll_domain)->lower;
}

static int mr_reg(struct fid *fid, const void *buf, size_t len, uint64_t access, uint64_t offset,
		  uint64_t key, uint64_t flags, struct fid_mr **mr, void *context)
{
	struct fid_mr *lower = NULL;
	int ret = fi_mr_reg(lower_of(fid), buf, len, access & ~FI_COLLECTIVE, offset, key, flags,
			    &lower, context);

	return wrap(fid, ret, lower, mr);
}

static int mr_regv(struct fid *fid, const struct iovec *iov, size_t count, uint64_t access,
		   uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **mr, void *context)
{
	struct fid_mr *lower = NULL;
	int ret = fi_mr_regv(lower_of(fid), iov, count, access & ~FI_COLLECTIVE, offset, key, flags,
			     &lower, context);

	return wrap(fid, ret, lower, mr);
}

/* The attributes are as large as the caller's headers say, so they are passed on untouched. */
static int mr_regattr(struct fid *fid, const struct fi_mr_attr *attr, uint64_t flags,
		      struct fid_mr **mr)
{
	struct fid_mr *lower = NULL;
	int ret = attr ? fi_mr_regattr(lower_of(fid), attr, flags, &lower)
		       : COLL_REFUSE_NULL(FI_LOG_MR);

	return wrap(fid, ret, lower, mr);
}

struct fi_ops_mr coll_mr_ops = {
	.size = offsetof(struct fi_ops_mr, regattr) + sizeof(void *),
	.reg = mr_reg,
	.regv = mr_regv,
	.regattr = mr_regattr,
};
