/* SPDX-License-Identifier: BSD-2-Clause */
/* Sleeping on a CQ, a counter or a progress thread, and being woken by other threads. */
#include "provider/progress/poller.h"

#include "provider/collective/drain.h"
#include "provider/objects/lock.h"
#include "provider/progress/waitset.h"

static struct coll_poller *poller_of_waiter(struct coll_waiter *waiter)
{
	return coll_container(waiter, struct coll_poller, waiter);
}

/* Counts a descriptor; with `add`, only if it could be put in the set. */
static bool count_fd(struct coll_poller *poller, int fd, bool add)
{
	return fd >= 0 && (!add || coll_waiter_watch(&poller->waiter, fd));
}

static size_t count_transports(struct coll_poller *poller, bool add)
{
	size_t count = 0;

	for (size_t i = 0; i < poller->endpoints.count; i++) {
		struct coll_collective_ep *endpoint = poller->endpoints.items[i];
		struct coll_transport **transports = endpoint->ctx.engine.transports;

		for (int kind = 0; kind < COLL_TRANSPORT_KINDS; kind++)
			count += transports[kind] &&
				 count_fd(poller, transports[kind]->wait_fd, add);
		count += coll_fork_is_guarding(&endpoint->nearby.listener) &&
			 count_fd(poller, endpoint->nearby.listener.fd, add);
	}
	return count;
}

/*
 * Transports are opened by joins, long after the waiter. Returns whether it can sleep on them all.
 */
static bool watch_transports(struct coll_poller *poller)
{
	size_t count = count_transports(poller, false);

	if (poller->watched != count)
		poller->watched = count_transports(poller, true);
	return poller->watched == count;
}

static int poller_arm(struct coll_waiter *waiter)
{
	struct coll_poller *poller = poller_of_waiter(waiter);
	bool locked = coll_domain_enter(poller->domain);
	int limit_ms = watch_transports(poller) ? -1 : COLL_SLICE_MS;

	for (size_t i = 0; i < poller->endpoints.count; i++) {
		struct coll_collective_ep *endpoint = poller->endpoints.items[i];

		coll_poll_bootstrap(endpoint, false);
		/* A caller that has connected is about to write, which wakes nobody. */
		if (endpoint->nearby.caller_count)
			limit_ms = coll_shorter_wait(limit_ms, COLL_SLICE_MS);
		limit_ms = coll_shorter_wait(limit_ms, coll_engine_arm(&endpoint->ctx.engine));
		if (!waiter->exported && coll_engine_busy(&endpoint->ctx.engine))
			limit_ms = coll_shorter_wait(limit_ms, COLL_SLICE_MS);
		if (coll_has_join_work(endpoint))
			limit_ms = coll_drive_joins(endpoint)
					   ? 0
					   : coll_shorter_wait(limit_ms, COLL_SLICE_MS);
	}
	/* Arming may have silenced a doorbell that another sleeper counts on. */
	if (!limit_ms)
		coll_domain_stir(poller->domain);
	if (poller->ready(poller))
		limit_ms = 0;
	if (limit_ms && coll_list_empty(&poller->armed))
		coll_list_append(&poller->domain->armed, &poller->armed);
	/* The lower object may be what ends the sleep. */
	poller->skips = UINT32_MAX / 2;
	poller->sleepers++;
	coll_domain_leave(poller->domain, locked);
	return limit_ms;
}

/* A lone sleeper need not be kicked for what it is about to do itself. fi_trywait stays counted. */
static void poller_awake(struct coll_waiter *waiter)
{
	struct coll_poller *poller = poller_of_waiter(waiter);
	bool locked = coll_domain_enter(poller->domain);

	if (!--poller->sleepers)
		coll_list_remove(&poller->armed);
	coll_domain_leave(poller->domain, locked);
}

int coll_poller_open(struct coll_poller *poller, struct coll_domain *domain,
		     enum fi_wait_obj wait_obj, struct fid *lower, struct coll_waitset *waitset)
{
	int ret;

	poller->domain = domain;
	poller->waiter.arm = poller_arm;
	poller->waiter.awake = poller_awake;
	coll_list_init(&poller->armed);
	ret = coll_waiter_open(&poller->waiter, domain->collective ? wait_obj : FI_WAIT_NONE,
			       domain->fabric->lower, domain->fabric->descriptors_wake, lower);
	if (!ret && waitset)
		ret = coll_waitset_enter(waitset, domain->collective ? &poller->waiter : NULL);
	if (ret)
		coll_waiter_close(&poller->waiter);
	else
		poller->waitset = waitset;
	return ret;
}

void coll_poller_close(struct coll_poller *poller)
{
	bool locked;

	if (poller->waitset)
		coll_waitset_leave(poller->waitset, &poller->waiter);
	locked = coll_domain_enter(poller->domain);
	coll_list_remove(&poller->armed);
	coll_domain_leave(poller->domain, locked);
	coll_waiter_close(&poller->waiter);
}

struct coll_poller *coll_poller_of(struct fid *fid)
{
	if (fid->fclass == FI_CLASS_CQ)
		return &coll_wrapper(fid, coll_cq)->poller;
	return fid->fclass == FI_CLASS_CNTR ? &coll_wrapper(fid, coll_cntr)->poller : NULL;
}
