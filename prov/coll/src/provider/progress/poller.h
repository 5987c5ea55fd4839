/* SPDX-License-Identifier: BSD-2-Clause */
/* What reading a CQ or a counter does for the endpoints bound to it. The domain is entered. */
#ifndef COLL_SOURCE_H
#define COLL_SOURCE_H

#include <sched.h>

#include "provider/objects/state.h"

/* While a collective waits, the lower object gets one read in this many. */
#define COLL_SKIPS_LOCAL 512
#define COLL_SKIPS_REMOTE 16

/* What the endpoints are waiting for. */
struct coll_drive {
	bool busy, joining, remote, oversubscribed;
	uint64_t now_ms;
};

/* Returns whether anything happened. */
static COLL_HOT bool coll_source_drive(struct coll_source *source)
{
	bool moved = false;

	for (size_t i = 0; i < source->endpoints.count; i++) {
		struct coll_endpoint *endpoint = source->endpoints.items[i];

		moved |= coll_engine_progress(&endpoint->ctx.engine);
		if (coll_unlikely(coll_endpoint_has_join_work(endpoint)))
			moved |= coll_endpoint_drive_joins(endpoint);
	}
	if (moved) {
		source->patience.polls = 0;
		coll_domain_stir(source->domain);
	}
	return moved;
}

static COLL_HOT struct coll_drive coll_source_survey(const struct coll_source *source)
{
	struct coll_drive drive = { 0 };

	for (size_t i = 0; i < source->endpoints.count; i++) {
		const struct coll_endpoint *endpoint = source->endpoints.items[i];
		const struct coll_engine *engine = &endpoint->ctx.engine;

		drive.joining |= coll_context_joining(&endpoint->ctx);
		drive.busy |= coll_engine_busy(engine);
		drive.remote |= engine->remote_outstanding;
		drive.oversubscribed |= engine->oversubscribed;
		drive.now_ms = MAX(drive.now_ms, engine->tick_ms);
	}
	return drive;
}

static COLL_HOT bool coll_source_lower_due(struct coll_source *source,
					   const struct coll_drive *drive)
{
	if (drive->busy && source->polled_ms == drive->now_ms &&
	    ++source->skips < (drive->remote ? COLL_SKIPS_REMOTE : COLL_SKIPS_LOCAL))
		return false;
	source->skips = 0;
	source->polled_ms = drive->now_ms;
	return true;
}

/* Whether a caller that found nothing should give up the CPU, once it has left the domain. */
static COLL_HOT bool coll_source_should_yield(struct coll_source *source,
					      const struct coll_drive *drive)
{
	return drive->joining ||
	       (drive->busy && coll_patience_is_spent(&source->patience, drive->oversubscribed));
}

#endif
