/* SPDX-License-Identifier: BSD-2-Clause */
/* Sleeping on a CQ, a counter or a progress thread, and being woken by other threads. */
#include "provider/objects/state.h"

static struct coll_source *source_of_waiter(struct coll_waiter *waiter)
{
	return coll_container(waiter, struct coll_source, waiter);
}

void coll_domain_wake(struct coll_domain *domain)
{
	while (!coll_list_empty(&domain->armed))
		coll_waiter_kick(&coll_list_pop(&domain->armed, struct coll_source, armed)->waiter);
}

/* Counts the transports that have a descriptor; with `add`, those that could be put in the set. */
static size_t count_transports(struct coll_source *source, bool add)
{
	size_t count = 0;

	for (size_t i = 0; i < source->endpoints.count * COLL_TRANSPORT_KINDS; i++) {
		struct coll_endpoint *endpoint = source->endpoints.items[i / COLL_TRANSPORT_KINDS];
		struct coll_transport *transport =
			endpoint->ctx.engine.transports[i % COLL_TRANSPORT_KINDS];

		count += transport && transport->wait_fd >= 0 &&
			 (!add || coll_waiter_watch(&source->waiter, transport->wait_fd));
	}
	return count;
}

/* Links are opened by joins, long after the waiter. Returns whether it can sleep on them all. */
static bool watch_transports(struct coll_source *source)
{
	size_t count = count_transports(source, false);

	if (source->watched != count)
		source->watched = count_transports(source, true);
	return source->watched == count;
}

static int source_arm(struct coll_waiter *waiter)
{
	struct coll_source *source = source_of_waiter(waiter);
	bool locked = coll_domain_enter(source->domain);
	int limit_ms = watch_transports(source) ? -1 : COLL_SLICE_MS;

	for (size_t i = 0; i < source->endpoints.count; i++) {
		struct coll_endpoint *endpoint = source->endpoints.items[i];

		limit_ms = coll_shorter_wait(limit_ms, coll_engine_arm(&endpoint->ctx.engine));
		if (!waiter->exported && coll_engine_busy(&endpoint->ctx.engine))
			limit_ms = coll_shorter_wait(limit_ms, COLL_SLICE_MS);
		if (coll_endpoint_has_join_work(endpoint))
			limit_ms = coll_endpoint_drive_joins(endpoint)
					   ? 0
					   : coll_shorter_wait(limit_ms, COLL_SLICE_MS);
	}
	/* Arming may have silenced a doorbell that another sleeper counts on. */
	if (!limit_ms)
		coll_domain_stir(source->domain);
	if (source->ready(source))
		limit_ms = 0;
	if (limit_ms && coll_list_empty(&source->armed))
		coll_list_append(&source->domain->armed, &source->armed);
	/* The lower object may be what ends the sleep. */
	source->skips = UINT32_MAX / 2;
	source->sleepers++;
	coll_domain_leave(source->domain, locked);
	return limit_ms;
}

/* A lone sleeper need not be kicked for what it is about to do itself. fi_trywait stays counted. */
static void source_awake(struct coll_waiter *waiter)
{
	struct coll_source *source = source_of_waiter(waiter);
	bool locked = coll_domain_enter(source->domain);

	if (!--source->sleepers)
		coll_list_remove(&source->armed);
	coll_domain_leave(source->domain, locked);
}

int coll_source_open(struct coll_source *source, struct coll_domain *domain,
		     enum fi_wait_obj wait_obj, struct fid *lower, struct coll_waitset *waitset)
{
	int ret;

	source->domain = domain;
	source->waiter.arm = source_arm;
	source->waiter.awake = source_awake;
	coll_list_init(&source->armed);
	ret = coll_waiter_open(&source->waiter, domain->collective ? wait_obj : FI_WAIT_NONE,
			       domain->fabric->lower, lower);
	if (!ret && waitset)
		ret = coll_waitset_enter(waitset, domain->collective ? &source->waiter : NULL);
	if (ret)
		coll_waiter_close(&source->waiter);
	else
		source->waitset = waitset;
	return ret;
}

void coll_source_close(struct coll_source *source)
{
	bool locked;

	if (source->waitset)
		coll_waitset_leave(source->waitset, &source->waiter);
	locked = coll_domain_enter(source->domain);
	coll_list_remove(&source->armed);
	coll_domain_leave(source->domain, locked);
	coll_waiter_close(&source->waiter);
}

struct coll_source *coll_source_of(struct fid *fid)
{
	if (fid->fclass == FI_CLASS_CQ)
		return &coll_wrapper(fid, coll_cq)->source;
	return fid->fclass == FI_CLASS_CNTR ? &coll_wrapper(fid, coll_cntr)->source : NULL;
}
