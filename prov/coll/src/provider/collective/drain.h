/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads lower CQs, where joins' messages mix with the caller's. The domain is entered. */
#ifndef COLL_PROVIDER_DRAIN_H
#define COLL_PROVIDER_DRAIN_H

#include "provider/objects/state.h"

/* Takes joins' out of entries that were read. Returns how many are left. */
size_t coll_cq_filter(struct coll_cq *cq, char *entries, fi_addr_t *sources, size_t count);
/* Moves the lower CQ's entries to the context or to the queue. Returns whether there were any. */
bool coll_cq_drain(struct coll_cq *cq);
/* The same for both of an endpoint's CQs. */
bool coll_drain_cqs(struct coll_collective_ep *endpoint);
bool coll_poll_bootstrap(struct coll_collective_ep *endpoint, bool lower_too);
bool coll_drive_joins(struct coll_collective_ep *endpoint);

/* Returns what the lower read did. Joins' entries are taken out, and `kept` are left. */
static COLL_HOT ssize_t coll_cq_read_lower(struct coll_cq *cq, void *entries, size_t count,
					   fi_addr_t *sources, size_t *kept)
{
	ssize_t ret = sources ? fi_cq_readfrom(cq->lower, entries, count, sources)
			      : fi_cq_read(cq->lower, entries, count);

	*kept = ret > 0 ? coll_cq_filter(cq, entries, sources, ret) : 0;
	return ret;
}

static COLL_HOT bool coll_has_join_work(const struct coll_collective_ep *endpoint)
{
	return coll_context_busy(&endpoint->ctx) || !coll_list_empty(&endpoint->port.backlog) ||
	       endpoint->feeds_gates;
}

#endif
