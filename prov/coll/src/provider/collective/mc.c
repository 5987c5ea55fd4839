/* SPDX-License-Identifier: BSD-2-Clause */
/* A group's fid: the call that makes it, and its close. */
#include "provider/collective/mc.h"

#include "group/join.h"
#include "group/shrink.h"
#include "group/split.h"
#include "provider/objects/eq.h"
#include "provider/objects/lock.h"

#define JOIN_FLAGS (FI_COLLECTIVE | FI_SEND | FI_RECV | FI_COLL_REPRODUCIBLE)

static struct coll_mc *mc_of(struct coll_membership *membership)
{
	return coll_container(membership, struct coll_mc, membership);
}

struct coll_mc *coll_mc_check(struct fid_mc *fid)
{
	if (!coll_object_check((struct fid *) fid, FI_CLASS_MC))
		return NULL;
	if (coll_wrapper(fid, coll_mc)->endpoint)
		return coll_wrapper(fid, coll_mc);
	COLL_WARN(FI_LOG_EP_CTRL, "the group's endpoint is closed");
	return NULL;
}

void coll_mc_join_ended(struct coll_membership *membership, const struct coll_error *error)
{
	struct coll_mc *mc = mc_of(membership);
	fi_addr_t addr = mc->endpoint->addr_base | membership->group.handle;

	if (error)
		mc->error = *error;
	/* Only a shrink that started again has a new one. */
	if (mc->fid.fi_addr != addr)
		mc->fid.fi_addr = addr;
	mc->endpoint->domain->joins--;
	coll_eq_post(mc->endpoint->eq, mc);
}

void coll_mc_orphan(struct coll_membership *membership)
{
	struct coll_mc *mc = mc_of(membership);
	struct coll_collective_ep *endpoint = mc->endpoint;
	bool joining = membership->join || membership->split;

	coll_context_close_group(membership);
	/* With no join the lock may not be held, and an EQ's thread may be reading the count. */
	if (joining)
		endpoint->domain->joins--;
	coll_domain_stir(endpoint->domain);
	coll_eq_retract(endpoint->eq, mc);
	mc->endpoint = NULL;
}

int coll_mc_close(struct fid *fid)
{
	struct coll_mc *mc = coll_wrapper(fid, coll_mc);

	if (mc->endpoint) {
		struct coll_domain *domain = mc->endpoint->domain;
		bool locked = coll_domain_enter(domain);

		coll_mc_orphan(&mc->membership);
		coll_domain_leave(domain, locked);
	}
	return coll_object_destroy(fid);
}

/* Takes the lock, which from now until the join ends is always needed. */
static struct coll_mc *begin_join(struct coll_collective_ep *endpoint, struct fi_ops *ops,
				  void *context)
{
	struct coll_mc *mc = calloc(1, sizeof(*mc));

	if (!mc)
		return NULL;
	coll_object_init(&mc->object, FI_CLASS_MC, ops, context, NULL, NULL);
	coll_list_init(&mc->event);
	mc->endpoint = endpoint;
	pthread_mutex_lock(&endpoint->domain->lock);
	return mc;
}

static int launch_join(struct coll_mc *mc, int ret, struct fid_mc **opened)
{
	struct coll_collective_ep *endpoint = mc->endpoint;

	if (!ret) {
		mc->fid.fi_addr = endpoint->addr_base | mc->membership.group.handle;
		*opened = &mc->fid;
		endpoint->domain->joins++;
		coll_context_progress(&endpoint->ctx);
		coll_domain_stir(endpoint->domain);
	}
	coll_domain_unlock(endpoint->domain);
	if (ret)
		free(mc);
	else
		coll_waiter_kick(&endpoint->eq->waiter);
	return ret;
}

static bool is_known_address(struct coll_collective_ep *endpoint, fi_addr_t addr)
{
	if (addr == FI_ADDR_NOTAVAIL || coll_find_membership(endpoint, addr))
		return true;
	coll_list_foreach (&endpoint->av->sets, struct coll_av_set, set, entry) {
		if (set->addr == addr)
			return true;
	}
	return false;
}

static int check_join(const struct coll_collective_ep *endpoint, const struct fid_av_set *set,
		      uint64_t flags)
{
	if (!endpoint)
		return COLL_REFUSE(FI_EOPNOTSUPP, FI_LOG_EP_CTRL,
				   "the endpoint lacks FI_COLLECTIVE");
	if (flags & ~JOIN_FLAGS)
		return COLL_REFUSE(FI_EBADFLAGS, FI_LOG_EP_CTRL, "unknown flags for a join");
	if (!endpoint->eq)
		return COLL_REFUSE(FI_ENOEQ, FI_LOG_EP_CTRL, "a join needs an EQ on the endpoint");
	if (!endpoint->enabled)
		return COLL_REFUSE(FI_EOPBADSTATE, FI_LOG_EP_CTRL, "the endpoint is not enabled");
	if (!coll_object_check((const struct fid *) set, FI_CLASS_AV_SET))
		return -FI_EINVAL;
	if (coll_wrapper(set, coll_av_set)->av != endpoint->av)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL,
				   "the set is not of the endpoint's AV");
	return 0;
}

int coll_mc_join(struct coll_ep *ep, const struct fi_collective_addr *addr, uint64_t flags,
		 struct fi_ops *ops, struct fid_mc **opened, void *context)
{
	int ret = addr && opened ? check_join(ep->collective, addr->set, flags)
				 : COLL_REFUSE_NULL(FI_LOG_EP_CTRL);
	const struct coll_av_set *set;
	struct coll_mc *mc;

	if (ret)
		return ret;
	set = coll_wrapper(addr->set, coll_av_set);
	mc = begin_join(ep->collective, ops, context);
	if (!mc)
		return -FI_ENOMEM;
	if (is_known_address(ep->collective, addr->coll_addr))
		ret = coll_join_set(&mc->membership, &ep->collective->ctx, &set->set, set->key,
				    set->key_size, flags & FI_COLL_REPRODUCIBLE);
	else
		ret = COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL,
				  "coll_addr is not a set's, a group's or FI_ADDR_NOTAVAIL");
	return launch_join(mc, ret, opened);
}

static int check_parent(const struct coll_mc *parent, uint64_t flags, struct fid_mc **opened)
{
	if (!parent || !opened)
		return parent ? COLL_REFUSE_NULL(FI_LOG_EP_CTRL) : -FI_EINVAL;
	if (flags)
		return COLL_REFUSE(FI_EBADFLAGS, FI_LOG_EP_CTRL, "this call takes no flags");
	if (!parent->membership.joined)
		return COLL_REFUSE(FI_EOPBADSTATE, FI_LOG_EP_CTRL, "the group was never joined");
	return 0;
}

int coll_mc_shrink(struct fid_mc *fid, uint64_t flags, struct fid_mc **opened, void *context)
{
	struct coll_mc *parent = coll_mc_check(fid), *mc;
	int ret = check_parent(parent, flags, opened);

	if (ret)
		return ret;
	mc = begin_join(parent->endpoint, parent->fid.fid.ops, context);
	if (!mc)
		return -FI_ENOMEM;
	return launch_join(mc, coll_shrink(&mc->membership, &parent->membership), opened);
}

/*
 * A duplicate has no colour. Its event is posted within the core's call, so *opened is set before.
 * The core is called even without memory, to tell the other members.
 */
static int derive(struct coll_mc *parent, const int *color, int key, struct fid_mc **opened,
		  void *context)
{
	struct coll_collective_ep *endpoint = parent->endpoint;
	struct coll_mc *mc = begin_join(endpoint, parent->fid.fid.ops, context);
	struct coll_membership *child = mc ? &mc->membership : NULL;
	int ret;

	if (!mc)
		pthread_mutex_lock(&endpoint->domain->lock);
	*opened = mc ? &mc->fid : NULL;
	endpoint->domain->joins++;
	ret = color ? coll_split(child, &parent->membership, *color, key)
		    : coll_duplicate(child, &parent->membership);
	if (ret) {
		endpoint->domain->joins--;
		*opened = NULL;
		free(mc);
		/* A caller that retries without reading its CQ must not wait for ever. */
		coll_engine_progress(&endpoint->ctx.engine);
	} else if (child && child->split) {
		mc->fid.fi_addr = endpoint->addr_base | child->group.handle;
		coll_context_progress(&endpoint->ctx);
	}
	coll_domain_stir(endpoint->domain);
	coll_domain_unlock(endpoint->domain);
	coll_waiter_kick(&endpoint->eq->waiter);
	return ret;
}

int coll_mc_duplicate(struct fid_mc *fid, uint64_t flags, struct fid_mc **opened, void *context)
{
	struct coll_mc *parent = coll_mc_check(fid);

	return check_parent(parent, flags, opened) ?: derive(parent, NULL, 0, opened, context);
}

int coll_mc_split(struct fid_mc *fid, int color, int key, uint64_t flags, struct fid_mc **opened,
		  void *context)
{
	struct coll_mc *parent = coll_mc_check(fid);

	if (color < 0 && color != FI_COLL_NO_COLOR)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL, "the colour %d is negative", color);
	return check_parent(parent, flags, opened) ?: derive(parent, &color, key, opened, context);
}
