/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A group keeps its finished requests as spares, in a list for each kind of collective. A later
 * call with the same schedule takes one, with its tasks still bound and laid out.
 */
#ifndef COLL_SPARE_H
#define COLL_SPARE_H

#include "engine/run.h"

#define COLL_SPARE_BYTES (128 * COLL_KIB)
#define COLL_SPARE_SCRATCH (4 * COLL_KIB)

/* Puts a request for this call first among the spares: an old one, or a new one with no plan. */
int coll_spares_provide(struct coll_group *group, const struct coll_what *what, uint64_t call_key,
			size_t count);
/* For the first spare. */
int coll_spare_set_plan(struct coll_group *group, struct coll_request *request, bool in_place);
/* Moves a kind's first spare among those that the caller does not see; and all of those back. */
void coll_spare_hide(struct coll_group *group, enum fi_coll_kind kind, coll_complete_fn complete);
void coll_spares_unhide(struct coll_group *group);
void coll_spares_free(struct coll_group *group);

static COLL_HOT void coll_spare_take(struct coll_group *group, struct coll_request *first)
{
	first->stats->spares = first->next_spare;
	group->spare_bytes -= first->memory;
}

/* When they take too much all are freed, since nothing else would remove those of no more use. */
static COLL_HOT void coll_spare_keep(struct coll_group *group, struct coll_request *request)
{
	if (coll_unlikely(request->depth > 1)) {
		coll_request_free(group->engine, request);
		return;
	}
	if (coll_unlikely(request->runs[0]->scratch_size > COLL_SPARE_SCRATCH))
		coll_run_release_scratch(&group->engine->pool, request->runs[0]);
	request->next_spare = request->stats->spares;
	request->stats->spares = request;
	group->spare_bytes += request->memory;
	if (coll_unlikely(group->spare_bytes > COLL_SPARE_BYTES))
		coll_spares_free(group);
}

#endif
