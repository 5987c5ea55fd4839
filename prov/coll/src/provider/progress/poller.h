/* SPDX-License-Identifier: BSD-2-Clause */
/* What reading a CQ or a counter does for the endpoints bound to it. */
#ifndef COLL_POLLER_H
#define COLL_POLLER_H

#include <sched.h>

#include "provider/collective/drain.h"
#include "provider/collective/tally.h"
#include "provider/objects/lock.h"
#include "provider/objects/state.h"

/* While a collective waits, the lower object gets one read in this many. */
#define COLL_SKIPS_LOCAL 512
#define COLL_SKIPS_REMOTE 16

/* What the endpoints are waiting for. */
struct coll_survey {
	bool busy, joining, remote, oversubscribed;
	uint64_t now_ms;
};

int coll_poller_open(struct coll_poller *poller, struct coll_domain *domain,
		     enum fi_wait_obj wait_obj, struct fid *lower, struct coll_waitset *waitset);
void coll_poller_close(struct coll_poller *poller);
/* NULL unless the fid is a CQ or a counter. */
struct coll_poller *coll_poller_of(struct fid *fid);

/* The rest need the domain entered. This one returns whether anything happened. */
static COLL_HOT bool coll_poller_drive(struct coll_poller *poller)
{
	bool moved = false;

	for (size_t i = 0; i < poller->endpoints.count; i++) {
		struct coll_collective_ep *endpoint = poller->endpoints.items[i];

		moved |= coll_engine_progress(&endpoint->ctx.engine);
		if (coll_unlikely(coll_has_join_work(endpoint))) {
			moved |= coll_drive_joins(endpoint);
			coll_cntr_feed_gates(endpoint);
		}
	}
	if (moved) {
		poller->patience.polls = 0;
		coll_domain_stir(poller->domain);
	}
	return moved;
}

static COLL_HOT struct coll_survey coll_poller_survey(const struct coll_poller *poller)
{
	struct coll_survey survey = { 0 };

	for (size_t i = 0; i < poller->endpoints.count; i++) {
		const struct coll_collective_ep *endpoint = poller->endpoints.items[i];
		const struct coll_engine *engine = &endpoint->ctx.engine;

		survey.joining |= coll_context_joining(&endpoint->ctx);
		survey.busy |= coll_engine_busy(engine);
		survey.remote |= engine->remote_outstanding;
		survey.oversubscribed |= engine->oversubscribed;
		survey.now_ms = MAX(survey.now_ms, engine->tick_ms);
	}
	return survey;
}

static COLL_HOT bool coll_poller_lower_due(struct coll_poller *poller,
					   const struct coll_survey *survey)
{
	if (survey->busy && poller->polled_ms == survey->now_ms &&
	    ++poller->skips < (survey->remote ? COLL_SKIPS_REMOTE : COLL_SKIPS_LOCAL))
		return false;
	poller->skips = 0;
	poller->polled_ms = survey->now_ms;
	return true;
}

/* Whether a caller that found nothing should give up the CPU, once it has left the domain. */
static COLL_HOT bool coll_poller_should_yield(struct coll_poller *poller,
					      const struct coll_survey *survey)
{
	return survey->joining ||
	       (survey->busy && coll_patience_is_spent(&poller->patience, survey->oversubscribed));
}

#endif
