/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds, makes and frees spare requests. */
#include "engine/spare.h"

#include "algo/kinds.h"

/* As many roots or operations as a loop may go through, and still find each. */
#define SPARES_SEARCHED 8

static int create(struct coll_group *group, const struct coll_what *what, uint64_t call_key,
		  size_t count, struct coll_request **created)
{
	struct coll_schedules *cache = &group->engine->schedules;
	struct coll_schedule *schedule =
		coll_schedule_find(cache, &group->chooser, call_key, count);
	size_t spans = coll_kind_is(what->kind, COLL_KIND_RAGGED)
			       ? 2 * (size_t) coll_group_size(group)
			       : 0;
	size_t size = sizeof(struct coll_request) + spans * sizeof(struct coll_span);
	int ret = schedule ? 0 : coll_schedule_make(cache, &group->chooser, what, count, &schedule);
	struct coll_request *request = ret ? NULL : coll_pool_get(&group->engine->pool, size);

	if (!request)
		return ret ?: -FI_ENOMEM;
	schedule->refs++;
	*request = (struct coll_request){ .schedule = schedule,
					  .reduction = &schedule->reduction,
					  .stats = &group->stats[what->kind],
					  .complete = group->engine->complete,
					  .size = size,
					  .memory = size };
	if (spans) {
		request->spans[COLL_INPUT] = request->span_storage;
		request->spans[COLL_RESULT] = request->span_storage + spans / 2;
		request->rank_spans = request->spans[coll_kind_is(what->kind, COLL_KIND_WIDE_INPUT)
							     ? COLL_INPUT
							     : COLL_RESULT];
		*request->spans[COLL_INPUT] = *request->spans[COLL_RESULT] =
			(struct coll_span){ 0 };
	}
	group->spare_bytes += size;
	*created = request;
	return 0;
}

static void free_spare(struct coll_group *group, struct coll_request **link)
{
	struct coll_request *request = *link;

	*link = request->next_spare;
	group->spare_bytes -= request->memory;
	coll_request_free(group->engine, request);
}

int coll_spares_provide(struct coll_group *group, const struct coll_what *what, uint64_t call_key,
			size_t count)
{
	struct coll_request **first = &group->stats[what->kind].spares, **link = first, *request;
	int ret = 0;

	for (int left = SPARES_SEARCHED; (request = *link) && left; left--) {
		if (coll_schedule_suits(request->schedule, &group->chooser, call_key, count))
			break;
		link = &request->next_spare;
	}
	if (request && coll_schedule_suits(request->schedule, &group->chooser, call_key, count)) {
		*link = request->next_spare;
	} else {
		if (request)
			free_spare(group, link);
		ret = create(group, what, call_key, count, &request);
	}
	if (ret)
		return ret;
	request->next_spare = *first;
	*first = request;
	return 0;
}

int coll_spare_set_plan(struct coll_group *group, struct coll_request *request, bool in_place)
{
	struct coll_schedule *schedule = request->schedule;
	struct coll_engine *engine = group->engine;

	if (!schedule->plans[in_place] &&
	    coll_schedule_plan(&engine->schedules, &group->chooser, schedule, in_place))
		return -FI_ENOMEM;
	if (request->runs[0])
		coll_run_free(&engine->pool, request->runs[0]);
	request->runs[0] = NULL;
	request->plan = schedule->plans[in_place];
	group->spare_bytes -= request->memory;
	request->memory = request->size + coll_run_size(request->plan->item_count) +
			  (request->plan->scratch_lanes ? COLL_SPARE_SCRATCH : 0);
	group->spare_bytes += request->memory;
	return 0;
}

static void move_spare(struct coll_stats *from, struct coll_stats *to, coll_complete_fn complete)
{
	struct coll_request *request = from->spares;

	from->spares = request->next_spare;
	request->next_spare = to->spares;
	request->stats = to;
	request->complete = complete;
	to->spares = request;
}

void coll_spare_hide(struct coll_group *group, enum fi_coll_kind kind, coll_complete_fn complete)
{
	move_spare(&group->stats[kind], &group->stats[COLL_KIND_COUNT], complete);
}

void coll_spares_unhide(struct coll_group *group)
{
	struct coll_stats *hidden = &group->stats[COLL_KIND_COUNT];

	while (hidden->spares)
		move_spare(hidden, &group->stats[hidden->spares->schedule->call.kind],
			   group->engine->complete);
}

void coll_spares_free(struct coll_group *group)
{
	for (size_t kind = 0; kind < coll_countof(group->stats); kind++) {
		while (group->stats[kind].spares)
			free_spare(group, &group->stats[kind].spares);
	}
}
