/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Asks the cost model for the quickest algorithm. It is asked at four sizes in each doubling, so
 * that a range of counts has one answer, whichever of them came first.
 */
#include "algo/hierarchy.h"
#include "algo/select.h"
#include "base/base.h"
#include "base/hash.h"

#define SMALLEST_BITS 2
#define STEP_BITS 2
/* A later algorithm in the catalogue has to be this much quicker. */
#define MARGIN 1.01

/* The most bytes of a class; the last also has all beyond. */
static uint64_t class_end(uint32_t class)
{
	uint32_t steps = 1 << STEP_BITS;

	return (uint64_t) (steps + class % steps) << (class / steps + SMALLEST_BITS - STEP_BITS);
}

static uint32_t class_of(uint64_t bytes)
{
	uint32_t class = 0;

	while (class < COLL_SIZE_CLASSES - 1 && class_end(class) < bytes)
		class ++;
	return class;
}

static struct coll_team team_of(const struct coll_shape *shape)
{
	const struct coll_hierarchy *nodes = shape->nodes, *levels = shape->levels;
	uint32_t flat = shape->node_count == 1 ? shape->size : 1;

	return (struct coll_team){
		.size = shape->size,
		.per_node = nodes ? nodes->levels[1].most_members : flat,
		.per_cache = levels && levels->in_rank_order
				     ? levels->levels[levels->depth].most_members
				     : 1,
		.copies = 1,
		.scattered = nodes && !nodes->in_rank_order,
	};
}

/* Windows overlap as far as the busiest resource allows, and their depth unless they form a
 * pipeline. */
static double time_of(const struct coll_shape *shape, const struct coll_rules *rules,
		      const struct coll_algo *algo, const struct coll_call *of_elements,
		      uint64_t bytes)
{
	struct coll_call call = *of_elements;
	struct coll_choice choice = { .algo = algo };
	struct coll_cost cost = { .model =
					  coll_model_for(shape, rules ? &rules->calibration : NULL),
				  .hierarchy = coll_algo_hierarchy(algo, shape),
				  .group = team_of(shape) };
	double window, windows, busiest;

	call.count = bytes;
	call.element_size = 1;
	coll_choose_window(shape, &call, &choice);
	window = (double) MIN(choice.window, bytes);
	windows = bytes ? (double) bytes / window : 1;
	cost.block_bytes = window / coll_algo_parts(algo, shape);
	cost.split = choice.split;
	algo->cost(&cost);
	busiest = MAX(cost.cpu, MAX(cost.nics, cost.memory));
	return MAX(cost.path, busiest) +
	       (windows - 1) *
		       (cost.is_pipeline ? busiest : MAX(busiest, cost.path / choice.depth));
}

static uint32_t quickest_in(const struct coll_shape *shape, const struct coll_rules *rules,
			    const struct coll_call *call, uint32_t class)
{
	uint64_t bytes = coll_kind_is(call->kind, COLL_KIND_UNSIZED) ? 0 : class_end(class);
	const struct coll_algo *algo;
	uint32_t quickest = 0;
	double least = 0;

	for (uint32_t index = 0; (algo = coll_algo_at(call->kind, index)); index++) {
		double time;

		if (coll_algo_unfit(algo, shape, call))
			continue;
		time = time_of(shape, rules, algo, call, bytes);
		if (!index || time * MARGIN < least) {
			least = time;
			quickest = index;
		}
	}
	return quickest;
}

static struct coll_choice_row *row_for(const struct coll_shape *shape,
				       const struct coll_rules *rules, const struct coll_call *call,
				       struct coll_choice_row *spare)
{
	uint64_t facts[] = { call->kind,
			     call->commutative,
			     call->staged,
			     shape->reproducible,
			     shape->size,
			     shape->node_count,
			     shape->nics,
			     shape->nodes ? shape->nodes->hash : 0,
			     shape->levels ? shape->levels->hash : 0,
			     rules ? rules->calibration_hash : 0 };
	uint64_t key = coll_hash(facts, sizeof(facts), 0) | 1;
	struct coll_choice_cache *all = shape->choices;
	struct coll_choice_row *row =
		all ? &all->entries[(key >> 1) % coll_countof(all->entries)] : spare;

	if (!all || row->key != key)
		*row = (struct coll_choice_row){ .key = key };
	return row;
}

static uint32_t ask(struct coll_choice_row *row, const struct coll_shape *shape,
		    const struct coll_rules *rules, const struct coll_call *call, uint32_t class)
{
	if (!row->quickest[class])
		row->quickest[class] = quickest_in(shape, rules, call, class) + 1;
	return row->quickest[class] - 1;
}

const struct coll_algo *coll_quickest(const struct coll_shape *shape,
				      const struct coll_rules *rules, const struct coll_call *call,
				      uint64_t bytes, struct coll_interval *same)
{
	struct coll_choice_row spare, *row = row_for(shape, rules, call, &spare);
	uint32_t first = class_of(bytes), last = first;
	uint32_t index = ask(row, shape, rules, call, first);

	if (coll_kind_is(call->kind, COLL_KIND_UNSIZED))
		return coll_algo_at(call->kind, index);
	while (first && ask(row, shape, rules, call, first - 1) == index)
		first--;
	while (last < COLL_SIZE_CLASSES - 1 && ask(row, shape, rules, call, last + 1) == index)
		last++;
	if (first)
		same->min = MAX(same->min, class_end(first - 1) + 1);
	if (last < COLL_SIZE_CLASSES - 1)
		same->max = MIN(same->max, class_end(last));
	return coll_algo_at(call->kind, index);
}

void coll_quickest_explain(const struct coll_shape *shape, const struct coll_rules *rules,
			   const struct coll_call *call, uint64_t bytes, struct coll_text *why)
{
	uint32_t chosen = quickest_in(shape, rules, call, class_of(bytes));
	const struct coll_algo *algo;

	if (bytes)
		bytes = class_end(class_of(bytes));
	for (uint32_t index = 0; (algo = coll_algo_at(call->kind, index)); index++) {
		if (!coll_algo_unfit(algo, shape, call))
			coll_text_add(why, "the cost model gives %s %.2f us%s\n", algo->name,
				      time_of(shape, rules, algo, call, bytes),
				      index == chosen ? ": it is chosen" : "");
	}
}
