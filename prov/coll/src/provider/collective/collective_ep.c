/* SPDX-License-Identifier: BSD-2-Clause */
/* An endpoint's collective side: what it is bound to, and where its completions go. */
#include "provider/collective/collective_ep.h"

#include <sched.h>

#include "provider/collective/bootstrap.h"
#include "provider/collective/cq_queue.h"
#include "provider/collective/drain.h"
#include "provider/collective/mc.h"
#include "provider/collective/tally.h"
#include "provider/objects/cq.h"
#include "provider/objects/eq.h"
#include "provider/objects/lock.h"
#include "provider/progress/poller.h"
#include "provider/progress/thread.h"

/* How long a closing endpoint waits for word of its broken groups to leave. */
#define LINGER_MS 400
#define GROUP_ADDR_BASE (0xc0ULL << 56)

static COLL_COLD void complete_in_error(struct coll_cq *cq, void *context,
					const struct coll_error *error)
{
	const struct coll_fault *fault = &error->fault;

	coll_cq_push(cq, context,
		     &(struct coll_cq_entry){ .flags = FI_COLLECTIVE,
					      .err = coll_fault_errno(fault),
					      .prov_errno = coll_fault_code(fault),
					      .err_data = (void *) error->text,
					      .err_data_size = strlen(error->text) + 1,
					      .src_addr = FI_ADDR_NOTAVAIL });
}

static void complete(struct coll_engine *engine, void *context, bool wants_completion,
		     const struct coll_error *error)
{
	struct coll_collective_ep *endpoint =
		coll_container(engine, struct coll_collective_ep, ctx.engine);
	struct coll_cq *cq = endpoint->cqs[COLL_TX];

	cq->reserved--;
	if (coll_unlikely(endpoint->cntrs[COLL_TX]))
		coll_cntr_count_collective(endpoint->cntrs[COLL_TX], error);
	if (coll_unlikely(!endpoint->enabled || cq == endpoint->own_cq))
		return;
	if (coll_unlikely(error))
		complete_in_error(cq, context, error);
	else if (coll_likely(wants_completion))
		coll_cq_push(cq, context, NULL);
}

int coll_collective_ep_open(struct coll_domain *domain, struct fi_info *lower_info,
			    struct coll_collective_ep **opened)
{
	static _Atomic uint32_t endpoints;
	struct coll_collective_ep *endpoint = calloc(1, sizeof(*endpoint));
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
	endpoint->poll_bootstrap = coll_poll_bootstrap;
	coll_bootstrap_init(endpoint);
	ret = coll_context_init(&endpoint->ctx);
	if (ret)
		coll_collective_ep_close(endpoint);
	else
		*opened = endpoint;
	return ret;
}

int coll_collective_ep_check_bind(const struct coll_collective_ep *endpoint, struct fid *fid)
{
	struct coll_poller *poller = coll_poller_of(fid);

	if (fid->fclass == FI_CLASS_SRX_CTX || fid->fclass == FI_CLASS_STX_CTX)
		return COLL_REFUSE(FI_ENOSYS, FI_LOG_EP_CTRL,
				   "an endpoint with FI_COLLECTIVE cannot share contexts");
	if ((poller && poller->domain != endpoint->domain) ||
	    (fid->fclass == FI_CLASS_AV && coll_wrapper(fid, coll_av)->domain != endpoint->domain))
		return COLL_REFUSE(FI_EDOMAIN, FI_LOG_EP_CTRL, "that object is of another domain");
	if (endpoint->enabled && (poller || fid->fclass == FI_CLASS_AV))
		return COLL_REFUSE(FI_EOPBADSTATE, FI_LOG_EP_CTRL,
				   "the endpoint is already enabled");
	if (fid->fclass == FI_CLASS_EQ && endpoint->eq && &endpoint->eq->fid.fid != fid)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL, "the endpoint already has an EQ");
	return 0;
}

int coll_collective_ep_bind(struct coll_collective_ep *endpoint, struct fid *fid, uint64_t flags)
{
	static const uint64_t direction_flags[] = { [COLL_TX] = FI_SEND, [COLL_RX] = FI_RECV };
	struct coll_poller *poller = coll_poller_of(fid);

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
		if (fid->fclass == FI_CLASS_CNTR && flags & direction_flags[i]) {
			endpoint->cntrs[i] = coll_wrapper(fid, coll_cntr);
			endpoint->cntrs[i]->sees_joins = true;
			endpoint->feeds_gates |= !!endpoint->cntrs[i]->gate;
		}
	}
	if (fid->fclass == FI_CLASS_CQ && flags & FI_SEND)
		endpoint->selective = flags & FI_SELECTIVE_COMPLETION;
	return poller ? coll_refs_add(&endpoint->pollers, poller) : 0;
}

static int bind_own_cq(struct coll_ep *ep)
{
	struct coll_collective_ep *endpoint = ep->collective;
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
	return ret ? ret : coll_collective_ep_bind(endpoint, &endpoint->own_cq->fid.fid, flags);
}

static int start(struct coll_ep *ep)
{
	struct coll_collective_ep *endpoint = ep->collective;

	endpoint->ctx.directory = &endpoint->av->directory;
	endpoint->ctx.may_sleep = endpoint->domain->auto_progress;
	for (size_t i = 0; i < endpoint->pollers.count; i++) {
		struct coll_poller *poller = endpoint->pollers.items[i];

		endpoint->ctx.may_sleep |= poller->waiter.epoll_fd >= 0;
		if (coll_refs_add(&poller->endpoints, endpoint))
			return -FI_ENOMEM;
	}
	return coll_bootstrap_enable(endpoint, ep->lower);
}

int coll_collective_ep_enable(struct coll_ep *ep)
{
	struct coll_collective_ep *endpoint = ep->collective;
	bool locked;
	int ret;

	if (endpoint->enabled)
		return 0;
	if (!endpoint->av)
		return COLL_REFUSE(FI_ENOAV, FI_LOG_EP_CTRL, "the endpoint has no AV");
	if (!endpoint->pollers.count)
		return COLL_REFUSE(FI_ENOCQ, FI_LOG_EP_CTRL, "the endpoint has no CQ or counter");
	ret = bind_own_cq(ep);
	if (ret)
		return ret;
	locked = coll_domain_enter(endpoint->domain);
	ret = fi_enable(ep->lower);
	if (!ret)
		ret = start(ep);
	if (!ret && endpoint->domain->auto_progress)
		ret = coll_progress_thread_start(endpoint);
	endpoint->enabled = !ret;
	coll_domain_leave(endpoint->domain, locked);
	return ret;
}

static void linger(struct coll_collective_ep *endpoint)
{
	uint64_t deadline_ms = coll_now_ms() + LINGER_MS;
	struct coll_context *ctx = &endpoint->ctx;

	/* A socket that is closed with anything unread resets its connection. */
	coll_engine_sweep(&ctx->engine);
	while ((ctx->unsent || coll_engine_has_unsent(&ctx->engine)) &&
	       coll_now_ms() < deadline_ms) {
		coll_engine_progress(&ctx->engine);
		coll_drive_joins(endpoint);
		sched_yield();
	}
}

/* Pending operations are dropped without completions, as fi_endpoint(3) has it. */
void coll_collective_ep_quiesce(struct coll_collective_ep *endpoint)
{
	struct coll_context *ctx = &endpoint->ctx;
	bool locked;

	coll_progress_thread_stop(endpoint);
	if (endpoint->eq)
		coll_eq_detach(endpoint->eq, &endpoint->eq->endpoints, endpoint);
	locked = coll_domain_enter(endpoint->domain);
	endpoint->enabled = false;
	ctx->engine.closing = true;
	coll_context_check_owner(ctx);
	while (!coll_list_empty(&ctx->groups))
		coll_mc_orphan(coll_list_first(&ctx->groups, struct coll_membership, entry));
	if (!ctx->engine.forked)
		linger(endpoint);
	coll_bootstrap_quiesce(endpoint);
	coll_domain_leave(endpoint->domain, locked);
}

void coll_collective_ep_close(struct coll_collective_ep *endpoint)
{
	bool locked = coll_domain_enter(endpoint->domain);

	/* First, since the provider's progress would look for their endpoint. */
	coll_orphans_close(&endpoint->port.orphans);
	/* The layer's last completions must go while they can still be told from the caller's. */
	if (endpoint->port.ep)
		coll_drain_cqs(endpoint);
	for (size_t i = 0; i < endpoint->pollers.count; i++) {
		struct coll_poller *poller = endpoint->pollers.items[i];

		coll_refs_remove(&poller->endpoints, endpoint);
		poller->watched = 0;
	}
	coll_context_cleanup(&endpoint->ctx);
	coll_port_cleanup(&endpoint->port);
	coll_domain_leave(endpoint->domain, locked);
	if (endpoint->own_cq)
		fi_close(&endpoint->own_cq->fid.fid);
	free(endpoint->pollers.items);
	coll_freeinfo(endpoint->info);
	free(endpoint);
}
