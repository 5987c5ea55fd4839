/* SPDX-License-Identifier: BSD-2-Clause */
/* Endpoints, and all else that is laid out as one: their life, bindings and options. */
#include "provider/objects/ep.h"

#include "provider/collective/bootstrap.h"
#include "provider/collective/calls.h"
#include "provider/collective/collective_ep.h"
#include "provider/collective/ext.h"
#include "provider/discovery/info.h"
#include "provider/objects/eq.h"
#include "provider/objects/lock.h"
#include "provider/passthrough/atomic.h"
#include "provider/passthrough/cm.h"
#include "provider/passthrough/lower.h"
#include "provider/passthrough/msg.h"
#include "provider/passthrough/rma.h"
#include "provider/passthrough/tagged.h"

static void unbind_all(struct coll_ep *ep)
{
	for (size_t i = 0; i < ep->bound.count; i++) {
		struct coll_object *object = ep->bound.items[i];

		if (coll_object_fid(object)->fclass == FI_CLASS_EQ) {
			struct coll_eq *eq = coll_container(object, struct coll_eq, object);

			coll_eq_detach(eq, &eq->objects, &ep->object);
		}
		object->users--;
	}
	free(ep->bound.items);
}

static int ep_close(struct fid *fid)
{
	struct coll_ep *ep = coll_wrapper(fid, coll_ep);
	struct coll_collective_ep *endpoint = ep->is_alias ? NULL : ep->collective;
	int ret = coll_object_check_unused(&ep->object);
	bool locked;

	if (ret)
		return ret;
	if (endpoint)
		coll_collective_ep_quiesce(endpoint);
	locked = coll_domain_enter(ep->domain);
	ret = coll_object_close(&ep->object);
	coll_domain_leave(ep->domain, locked);
	if (ret)
		return ret;
	if (endpoint)
		coll_collective_ep_close(endpoint);
	unbind_all(ep);
	coll_freeinfo(ep->lower_info);
	free(ep);
	return 0;
}

/*
 * The lock keeps another endpoint's thread, which may read the same CQ, off a half-bound endpoint.
 * Some lower providers have no use for an EQ, which joins need all the same.
 */
static int bind_lower(struct coll_ep *ep, struct fid *other, uint64_t flags)
{
	bool locked = coll_domain_enter(ep->domain);
	int ret = coll_object_bind(&ep->fid.fid, other, flags & ~FI_COLLECTIVE);

	coll_domain_leave(ep->domain, locked);
	if (other->fclass != FI_CLASS_EQ ||
	    (ret && !(ep->collective && (ret == -FI_ENOSYS || ret == -FI_EINVAL))))
		return ret;
	return coll_eq_attach(coll_wrapper(other, coll_eq), &coll_wrapper(other, coll_eq)->objects,
			      &ep->object);
}

static int ep_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct coll_object *object = coll_object_check(other, 0);
	struct coll_ep *ep = coll_wrapper(fid, coll_ep);
	bool known;
	int ret;

	if (!object)
		return -FI_EINVAL;
	if (ep->collective && (ret = coll_collective_ep_check_bind(ep->collective, other)))
		return ret;
	known = coll_refs_has(&ep->bound, object);
	ret = coll_refs_add(&ep->bound, object);
	if (!ret)
		ret = bind_lower(ep, other, flags);
	if (ret && !known)
		coll_refs_remove(&ep->bound, object);
	if (ret)
		return ret;
	object->users += !known;
	return ep->collective ? coll_collective_ep_bind(ep->collective, other, flags) : 0;
}

void coll_ep_note_flags(struct fid_ep *fid, const struct fi_tx_attr *tx,
			const struct fi_rx_attr *rx)
{
	struct coll_ep *ep = coll_wrapper(fid, coll_ep);

	if (tx)
		ep->op_flags[COLL_TX] = tx->op_flags;
	if (rx)
		ep->op_flags[COLL_RX] = rx->op_flags;
}

/* The flags name their own direction. */
static void change_flags(struct coll_ep *ep, uint64_t flags)
{
	ep->op_flags[flags & FI_TRANSMIT ? COLL_TX : COLL_RX] = flags;
}

/* A context or an alias starts with its parent's flags. */
static int wrap_child(struct coll_ep *parent, int ret, struct fid_ep *lower, struct fid_ep **opened,
		      void *context)
{
	ret = coll_ep_wrap(&parent->object, parent->domain, ret, lower, opened, context);
	if (!ret)
		memcpy(coll_wrapper(*opened, coll_ep)->op_flags, parent->op_flags,
		       sizeof(parent->op_flags));
	return ret;
}

static int open_alias(struct coll_ep *ep, struct fi_alias *alias)
{
	struct fid *lower = NULL;
	int ret = fi_alias(&ep->lower->fid, &lower, alias->flags);
	struct coll_ep *copy;

	ret = wrap_child(ep, ret, (struct fid_ep *) lower, (struct fid_ep **) alias->fid,
			 ep->fid.fid.context);
	if (ret)
		return ret;
	copy = coll_wrapper(*alias->fid, coll_ep);
	copy->is_alias = true;
	copy->collective = ep->collective;
	change_flags(copy, alias->flags);
	return 0;
}

/* A domain's EQ is the default for its endpoints, by fi_domain(3). */
static int enable(struct coll_ep *ep)
{
	struct coll_eq *eq = ep->collective->eq || ep->collective->enabled ? NULL : ep->domain->eq;
	int ret = eq ? ep_bind(&ep->fid.fid, &eq->fid.fid, 0) : 0;

	return ret ? ret : coll_collective_ep_enable(ep);
}

static int ep_control(struct fid *fid, int command, void *arg)
{
	struct coll_ep *ep = coll_wrapper(fid, coll_ep);
	int ret;

	if (command == FI_ENABLE && ep->collective && !ep->is_alias)
		return enable(ep);
	if ((command == FI_ALIAS || command == FI_SETOPSFLAG) && !arg)
		return COLL_REFUSE_NULL(FI_LOG_EP_CTRL);
	if (command == FI_ALIAS)
		return open_alias(ep, arg);
	ret = coll_object_control(fid, command, arg);
	if (!ret && command == FI_SETOPSFLAG)
		change_flags(ep, *(uint64_t *) arg);
	return ret;
}

static struct fid_ep *lower_of(struct fid *fid)
{
	return coll_wrapper(fid, coll_ep)->lower;
}

static ssize_t ep_cancel(fid_t fid, void *context)
{
	return fi_cancel(&lower_of(fid)->fid, context);
}

static int ep_getopt(fid_t fid, int level, int name, void *value, size_t *len)
{
	return fi_getopt(&lower_of(fid)->fid, level, name, value, len);
}

static int ep_setopt(fid_t fid, int level, int name, const void *value, size_t len)
{
	return fi_setopt(&lower_of(fid)->fid, level, name, value, len);
}

static int ep_tx_ctx(struct fid_ep *fid, int index, struct fi_tx_attr *attr, struct fid_ep **opened,
		     void *context)
{
	struct coll_ep *ep = coll_wrapper(fid, coll_ep);
	struct fid_ep *lower = NULL;
	struct fi_tx_attr copy;
	int ret = fi_tx_context(ep->lower, index, COLL_CONTEXT_ATTR_LOWER(attr, copy), &lower,
				context);

	ret = wrap_child(ep, ret, lower, opened, context);
	if (!ret)
		coll_ep_note_flags(*opened, attr, NULL);
	return ret;
}

static int ep_rx_ctx(struct fid_ep *fid, int index, struct fi_rx_attr *attr, struct fid_ep **opened,
		     void *context)
{
	struct coll_ep *ep = coll_wrapper(fid, coll_ep);
	struct fid_ep *lower = NULL;
	struct fi_rx_attr copy;
	int ret = fi_rx_context(ep->lower, index, COLL_CONTEXT_ATTR_LOWER(attr, copy), &lower,
				context);

	ret = wrap_child(ep, ret, lower, opened, context);
	if (!ret)
		coll_ep_note_flags(*opened, NULL, attr);
	return ret;
}

static ssize_t ep_rx_size_left(struct fid_ep *ep)
{
	return coll_lower_ep(ep)->ops->rx_size_left(coll_lower_ep(ep));
}

static ssize_t ep_tx_size_left(struct fid_ep *ep)
{
	return coll_lower_ep(ep)->ops->tx_size_left(coll_lower_ep(ep));
}

static struct fi_ops ep_fid_ops = {
	COLL_FID_OPS,	       .close = ep_close,	  .bind = ep_bind,
	.control = ep_control, .ops_open = coll_ext_open,
};

static struct fi_ops_ep ep_ops = {
	.size = sizeof(struct fi_ops_ep),
	.cancel = ep_cancel,
	.getopt = ep_getopt,
	.setopt = ep_setopt,
	.tx_ctx = ep_tx_ctx,
	.rx_ctx = ep_rx_ctx,
	.rx_size_left = ep_rx_size_left,
	.tx_size_left = ep_tx_size_left,
};

int coll_ep_wrap(struct coll_object *parent, struct coll_domain *domain, int ret,
		 struct fid_ep *lower, struct fid_ep **opened, void *context)
{
	struct coll_ep *ep;

	if (ret)
		return ret;
	ep = opened ? calloc(1, sizeof(*ep)) : NULL;
	if (!ep) {
		fi_close(&lower->fid);
		return opened ? -FI_ENOMEM : COLL_REFUSE_NULL(FI_LOG_EP_CTRL);
	}
	ep->fid = (struct fid_ep){ .ops = &ep_ops,
				   .cm = &coll_cm_ops,
				   .msg = &coll_msg_ops,
				   .rma = &coll_rma_ops,
				   .tagged = &coll_tagged_ops,
				   .atomic = &coll_atomic_ops,
				   .collective = &coll_collective_ops };
	coll_object_init(&ep->object, lower->fid.fclass, &ep_fid_ops, context, &lower->fid, parent);
	ep->lower = lower;
	ep->domain = domain;
	*opened = &ep->fid;
	return 0;
}

/* Discovery kept some receives back for joins, unless the caller asked for them all. */
static int open_lower(struct coll_domain *domain, struct fi_info *info, bool collective,
		      uint64_t flags, struct fid_ep **lower, void *context)
{
	if (collective && info->rx_attr->size) {
		info->rx_attr->size += COLL_JOIN_MAILBOXES;
		if (!fi_endpoint2(domain->lower, info, lower, flags, context))
			return 0;
		info->rx_attr->size -= COLL_JOIN_MAILBOXES;
	}
	return fi_endpoint2(domain->lower, info, lower, flags, context);
}

static int check_info(const struct coll_domain *domain, const struct fi_info *info)
{
	if (!(info->caps & FI_COLLECTIVE))
		return 0;
	if (!info->tx_attr || !info->rx_attr || !info->ep_attr || !info->domain_attr ||
	    !info->fabric_attr || !info->fabric_attr->prov_name)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL, "the fi_info is not from fi_getinfo");
	if (!domain->collective)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL,
				   "an endpoint with FI_COLLECTIVE needs a domain with it");
	return 0;
}

int coll_ep_open(struct fid_domain *fid, struct fi_info *info, struct fid_ep **opened,
		 uint64_t flags, void *context)
{
	struct coll_domain *domain = coll_wrapper(fid, coll_domain);
	int ret = info && opened ? check_info(domain, info) : COLL_REFUSE_NULL(FI_LOG_EP_CTRL);
	struct coll_collective_ep *endpoint = NULL;
	struct fid_ep *lower = NULL;
	struct fi_info *lower_info;

	if (ret)
		return ret;
	lower_info = coll_info_lower(info, info->caps & FI_COLLECTIVE);
	if (!lower_info)
		return -FI_ENOMEM;
	if (domain->drives_lower && lower_info->domain_attr)
		coll_info_make_manual(lower_info);
	if (info->caps & FI_COLLECTIVE)
		ret = coll_collective_ep_open(domain, lower_info, &endpoint);
	if (!ret)
		ret = open_lower(domain, lower_info, endpoint, flags, &lower, context);
	ret = coll_ep_wrap(&domain->object, domain, ret, lower, opened, context);
	coll_freeinfo(lower_info);
	if (ret && endpoint)
		coll_collective_ep_close(endpoint);
	if (ret)
		return ret;
	coll_wrapper(*opened, coll_ep)->collective = endpoint;
	coll_ep_note_flags(*opened, info->tx_attr, info->rx_attr);
	return 0;
}
