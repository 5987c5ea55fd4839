/* SPDX-License-Identifier: BSD-2-Clause */
/* An endpoint's collective side: what it is bound to, and where its completions go. */
#include <sched.h>

#include "provider/collective/bootstrap.h"
#include "provider/objects/state.h"

/* How long a closing endpoint waits for word of its broken groups to leave. */
#define LINGER_MS 400
#define GROUP_ADDR_BASE (0xc0ULL << 56)

static void complete(struct coll_engine *engine, void *context, bool wants_completion,
		     const struct coll_fault *fault)
{
	struct coll_endpoint *endpoint = coll_container(engine, struct coll_endpoint, ctx.engine);
	struct coll_cq *cq = endpoint->cqs[COLL_TX];

	cq->reserved--;
	if (coll_unlikely(endpoint->cntrs[COLL_TX]))
		coll_cntr_count_collective(endpoint->cntrs[COLL_TX], fault);
	if (coll_unlikely(!endpoint->enabled || cq == endpoint->own_cq))
		return;
	if (coll_unlikely(fault)) {
		coll_cq_push_fault(cq, context, fault);
	} else if (coll_likely(wants_completion)) {
		struct coll_cq_entry *entry = &cq->ring[cq->tail++ & cq->mask];

		*(struct fi_cq_tagged_entry *) entry =
			(struct fi_cq_tagged_entry){ .op_context = context,
						     .flags = FI_COLLECTIVE };
		entry->err = 0;
		entry->src_addr = FI_ADDR_NOTAVAIL;
	}
}

int coll_endpoint_open(struct coll_domain *domain, struct fi_info *lower_info,
		       struct coll_endpoint **opened)
{
	static _Atomic uint32_t endpoints;
	struct coll_endpoint *endpoint = calloc(1, sizeof(*endpoint));
	int ret;

	if (endpoint)
		endpoint->info = coll_dupinfo(lower_info);
	if (!endpoint || !endpoint->info) {
		free(endpoint);
		return -FI_ENOMEM;
	}
	endpoint->domain = domain;
	endpoint->addr_base = GROUP_ADDR_BASE | (fi_addr_t) (++endpoints & 0xffffff) << 32;
	endpoint->ctx.engine.complete = complete;
	endpoint->ctx.join_ended = coll_mc_join_ended;
	coll_bootstrap_init(endpoint);
	ret = coll_context_init(&endpoint->ctx);
	if (ret)
		coll_endpoint_close(endpoint);
	else
		*opened = endpoint;
	return ret;
}

int coll_endpoint_check_bind(const struct coll_endpoint *endpoint, struct fid *fid)
{
	struct coll_source *source = coll_source_of(fid);

	if (fid->fclass == FI_CLASS_SRX_CTX || fid->fclass == FI_CLASS_STX_CTX)
		return COLL_REFUSE(FI_ENOSYS, FI_LOG_EP_CTRL,
				   "an endpoint with FI_COLLECTIVE cannot share contexts");
	if ((source && source->domain != endpoint->domain) ||
	    (fid->fclass == FI_CLASS_AV && coll_wrapper(fid, coll_av)->domain != endpoint->domain))
		return COLL_REFUSE(FI_EDOMAIN, FI_LOG_EP_CTRL, "that object is of another domain");
	if (endpoint->enabled && (source || fid->fclass == FI_CLASS_AV))
		return COLL_REFUSE(FI_EOPBADSTATE, FI_LOG_EP_CTRL,
				   "the endpoint is already enabled");
	if (fid->fclass == FI_CLASS_EQ && endpoint->eq && &endpoint->eq->fid.fid != fid)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL, "the endpoint already has an EQ");
	return 0;
}

int coll_endpoint_bind(struct coll_endpoint *endpoint, struct fid *fid, uint64_t flags)
{
	static const uint64_t direction_flags[] = { [COLL_TX] = FI_SEND, [COLL_RX] = FI_RECV };
	struct coll_source *source = coll_source_of(fid);

	if (fid->fclass == FI_CLASS_AV)
		endpoint->av = coll_wrapper(fid, coll_av);
	if (fid->fclass == FI_CLASS_EQ) {
		struct coll_eq *eq = coll_wrapper(fid, coll_eq);

		if (coll_eq_attach(eq, &eq->endpoints, endpoint))
			return -FI_ENOMEM;
		endpoint->eq = eq;
	}
	for (int i = 0; i < COLL_DIRECTIONS; i++) {
		if (fid->fclass == FI_CLASS_CQ && flags & direction_flags[i])
			endpoint->cqs[i] = coll_wrapper(fid, coll_cq);
		if (fid->fclass == FI_CLASS_CNTR && flags & direction_flags[i])
			endpoint->cntrs[i] = coll_wrapper(fid, coll_cntr);
	}
	if (fid->fclass == FI_CLASS_CQ && flags & FI_SEND)
		endpoint->selective = flags & FI_SELECTIVE_COMPLETION;
	return source ? coll_refs_add(&endpoint->sources, source) : 0;
}

static int bind_own_cq(struct coll_ep *ep)
{
	struct coll_endpoint *endpoint = ep->endpoint;
	uint64_t flags =
		(endpoint->cqs[COLL_TX] ? 0 : FI_SEND) | (endpoint->cqs[COLL_RX] ? 0 : FI_RECV);
	struct fi_cq_attr attr = { 0 };
	struct fid_cq *cq;
	int ret;

	if (!flags)
		return 0;
	if (!endpoint->own_cq) {
		ret = coll_cq_open(&endpoint->domain->fid, &attr, &cq, NULL);
		if (ret)
			return ret;
		endpoint->own_cq = coll_wrapper(cq, coll_cq);
	}
	flags |= FI_SELECTIVE_COMPLETION;
	ret = fi_ep_bind(ep->lower, &endpoint->own_cq->lower->fid, flags);
	return ret ? ret : coll_endpoint_bind(endpoint, &endpoint->own_cq->fid.fid, flags);
}

static int start(struct coll_ep *ep)
{
	struct coll_endpoint *endpoint = ep->endpoint;

	endpoint->ctx.directory = &endpoint->av->directory;
	endpoint->ctx.may_sleep = endpoint->domain->auto_progress;
	for (size_t i = 0; i < endpoint->sources.count; i++) {
		struct coll_source *source = endpoint->sources.items[i];

		endpoint->ctx.may_sleep |= source->waiter.epoll_fd >= 0;
		if (coll_refs_add(&source->endpoints, endpoint))
			return -FI_ENOMEM;
	}
	return coll_bootstrap_enable(endpoint, ep->lower);
}

int coll_endpoint_enable(struct coll_ep *ep)
{
	struct coll_endpoint *endpoint = ep->endpoint;
	bool locked;
	int ret;

	if (endpoint->enabled)
		return 0;
	if (!endpoint->av)
		return COLL_REFUSE(FI_ENOAV, FI_LOG_EP_CTRL, "the endpoint has no AV");
	if (!endpoint->sources.count)
		return COLL_REFUSE(FI_ENOCQ, FI_LOG_EP_CTRL, "the endpoint has no CQ or counter");
	ret = bind_own_cq(ep);
	if (ret)
		return ret;
	locked = coll_domain_enter(endpoint->domain);
	ret = fi_enable(ep->lower);
	if (!ret)
		ret = start(ep);
	if (!ret && endpoint->domain->auto_progress)
		ret = coll_driver_start(endpoint);
	endpoint->enabled = !ret;
	coll_domain_leave(endpoint->domain, locked);
	return ret;
}

bool coll_endpoint_drain(struct coll_endpoint *endpoint)
{
	bool moved = coll_cq_drain(endpoint->cqs[COLL_TX]);

	if (endpoint->cqs[COLL_RX] != endpoint->cqs[COLL_TX])
		moved |= coll_cq_drain(endpoint->cqs[COLL_RX]);
	/* Nobody reads it, so what the caller's operations leave there must not pile up. */
	if (endpoint->own_cq)
		coll_cq_discard(endpoint->own_cq);
	return moved;
}

bool coll_endpoint_drive_joins(struct coll_endpoint *endpoint)
{
	bool moved = coll_endpoint_drain(endpoint);

	/* Another endpoint's thread may get here, by a shared CQ, after the lower one has closed.
	 */
	if (!endpoint->port.closing && !coll_list_empty(&endpoint->port.backlog))
		moved |= coll_port_retry(&endpoint->port);
	return coll_context_progress(&endpoint->ctx) || moved;
}

static void linger(struct coll_endpoint *endpoint)
{
	uint64_t deadline_ms = coll_now_ms() + LINGER_MS;
	struct coll_context *ctx = &endpoint->ctx;

	while ((ctx->unsent || coll_engine_has_unsent(&ctx->engine)) &&
	       coll_now_ms() < deadline_ms) {
		coll_engine_progress(&ctx->engine);
		coll_endpoint_drive_joins(endpoint);
		sched_yield();
	}
}

/* Pending operations are dropped without completions, as fi_endpoint(3) has it. */
void coll_endpoint_quiesce(struct coll_endpoint *endpoint)
{
	struct coll_context *ctx = &endpoint->ctx;
	bool locked;

	coll_driver_stop(endpoint);
	if (endpoint->eq)
		coll_eq_detach(endpoint->eq, &endpoint->eq->endpoints, endpoint);
	locked = coll_domain_enter(endpoint->domain);
	endpoint->enabled = false;
	while (!coll_list_empty(&ctx->groups))
		coll_mc_orphan(coll_list_first(&ctx->groups, struct coll_membership, entry));
	linger(endpoint);
	coll_port_quiesce(&endpoint->port);
	coll_domain_leave(endpoint->domain, locked);
}

void coll_endpoint_close(struct coll_endpoint *endpoint)
{
	bool locked = coll_domain_enter(endpoint->domain);

	/* The layer's last completions must go while they can still be told from the caller's. */
	if (endpoint->port.ep)
		coll_endpoint_drain(endpoint);
	for (size_t i = 0; i < endpoint->sources.count; i++) {
		struct coll_source *source = endpoint->sources.items[i];

		coll_refs_remove(&source->endpoints, endpoint);
		source->watched = 0;
	}
	coll_context_cleanup(&endpoint->ctx);
	coll_port_cleanup(&endpoint->port);
	coll_domain_leave(endpoint->domain, locked);
	if (endpoint->own_cq)
		fi_close(&endpoint->own_cq->fid.fid);
	free(endpoint->sources.items);
	coll_freeinfo(endpoint->info);
	free(endpoint);
}
