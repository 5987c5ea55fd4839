/* SPDX-License-Identifier: BSD-2-Clause */
/* An endpoint's name is the lower one's, and only a join with FI_COLLECTIVE is the layer's. */
#include "provider/passthrough/cm.h"

#include "provider/collective/ext.h"
#include "provider/collective/mc.h"
#include "provider/passthrough/lower.h"

static int cm_setname(fid_t fid, void *name, size_t len)
{
	return fi_setname(coll_object_of(fid)->lower, name, len);
}

/* Members know one another by their names' bytes, and ucx and lnx leave some of those unwritten. */
static int cm_getname(fid_t fid, void *name, size_t *len)
{
	const struct coll_collective_ep *endpoint = coll_wrapper(fid, coll_ep)->collective;

	if (!len)
		return COLL_REFUSE_NULL(FI_LOG_EP_CTRL);
	if (!endpoint || !endpoint->name_len || !name || *len < endpoint->name_len)
		return fi_getname(coll_object_of(fid)->lower, name, len);
	*len = endpoint->name_len;
	memcpy(name, endpoint->name, *len);
	return 0;
}

static int cm_getpeer(struct fid_ep *ep, void *name, size_t *len)
{
	return fi_getpeer(coll_lower_ep(ep), name, len);
}

static int cm_connect(struct fid_ep *ep, const void *name, const void *param, size_t len)
{
	return fi_connect(coll_lower_ep(ep), name, param, len);
}

static int cm_accept(struct fid_ep *ep, const void *param, size_t len)
{
	return fi_accept(coll_lower_ep(ep), param, len);
}

static int cm_shutdown(struct fid_ep *ep, uint64_t flags)
{
	return fi_shutdown(coll_lower_ep(ep), flags);
}

static int cm_join(struct fid_ep *ep, const void *addr, uint64_t flags, struct fid_mc **mc,
		   void *context)
{
	struct fid_ep *lower = coll_lower_ep(ep);

	if (flags & FI_COLLECTIVE)
		return coll_mc_join(coll_wrapper(ep, coll_ep), addr, flags, &coll_mc_fid_ops, mc,
				    context);
	return FI_CHECK_OP(lower->cm, struct fi_ops_cm, join)
		       ? fi_join(lower, addr, flags, mc, context)
		       : -FI_ENOSYS;
}

/* listen and reject are a passive endpoint's, and the layer has none. */
struct fi_ops_cm coll_cm_ops = {
	.size = sizeof(struct fi_ops_cm),
	.setname = cm_setname,
	.getname = cm_getname,
	.getpeer = cm_getpeer,
	.connect = cm_connect,
	.accept = cm_accept,
	.shutdown = cm_shutdown,
	.join = cm_join,
};
