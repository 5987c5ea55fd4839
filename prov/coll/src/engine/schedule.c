/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out, and caches, what a call's arguments mean: kernel, algorithm, windows and buffers. */
#include "engine/schedule.h"

#include "algo/kinds.h"
#include "base/hash.h"
#include "transport/transport.h"

/* More than the algorithms that one collective takes in turn as its count grows. */
#define CHAIN_LENGTH 8
/*
 * Odd, so that distinct numbers give distinct keys. No count of renewals reaches the shared ones.
 */
#define KEY_STEP 0xc2b2ae3d27d4eb4fULL
#define SHARED_KEYS (1ULL << 63)

_Static_assert(COLL_KIND_COUNT <= 16, "a call's key has four bits for its kind");

int coll_schedules_init(struct coll_schedules *cache)
{
	cache->plans = coll_plan_cache_create();
	return cache->plans ? 0 : -FI_ENOMEM;
}

static void cut_chain(struct coll_schedules *cache, struct coll_schedule **link, size_t kept)
{
	for (; *link && kept; kept--)
		link = &(*link)->next;
	while (*link) {
		struct coll_schedule *schedule = *link;

		*link = schedule->next;
		coll_schedule_release(cache, schedule);
	}
}

void coll_schedules_cleanup(struct coll_schedules *cache)
{
	for (size_t i = 0; i < coll_countof(cache->chains); i++)
		cut_chain(cache, &cache->chains[i], 0);
	coll_plan_cache_destroy(cache->plans);
	free(cache->user_ops.ops);
	free(cache->user_ops.stage);
}

void coll_chooser_renew(struct coll_chooser *chooser, struct coll_schedules *cache)
{
	cache->last_chooser_key += KEY_STEP;
	chooser->key = cache->last_chooser_key;
}

void coll_chooser_share(struct coll_chooser *chooser)
{
	const struct coll_shape *shape = &chooser->shape;
	uint64_t flags = (shape->node_count == 1) | shape->oversubscribed << 1 |
			 shape->reproducible << 2 | shape->nics << 3;

	for (size_t kind = 0; kind < COLL_KIND_COUNT; kind++) {
		if (chooser->forced[kind])
			return;
	}
	if (!shape->nodes && !shape->levels)
		chooser->key = KEY_STEP * (SHARED_KEYS | flags << 56 |
					   (uint64_t) shape->size << 28 | shape->rank);
}

static int find_reduction(const struct coll_what *what, const struct coll_user_op *user_op,
			  uint32_t members, struct coll_reduction *reduction)
{
	if (!coll_kind_is(what->kind, COLL_KIND_REDUCES)) {
		*reduction = (struct coll_reduction){
			.element_size = what->kind == FI_COLL_BARRIER
						? 1
						: coll_datatype_size(what->datatype),
			.commutative = true,
		};
		return reduction->element_size ? 0 : -FI_EOPNOTSUPP;
	}
	if (user_op) {
		coll_reduction_init_user(reduction, NULL, NULL, user_op->element_size,
					 user_op->commutative);
		return 0;
	}
	if ((what->kind == FI_COLL_SCAN || what->kind == FI_COLL_EXSCAN) && what->op == FI_COLL_AVG)
		return -FI_EOPNOTSUPP;
	return coll_reduction_init(reduction, what->datatype, what->op, members);
}

int coll_element_size(const struct coll_what *what, size_t *size)
{
	struct coll_reduction reduction;
	int ret = find_reduction(what, NULL, 1, &reduction);

	if (!ret)
		*size = reduction.element_size;
	return ret;
}

static uint32_t input_blocks(enum fi_coll_kind kind, const struct coll_shape *shape, bool is_root)
{
	if (kind == FI_COLL_BROADCAST || kind == FI_COLL_BARRIER)
		return 0;
	if (!coll_kind_is(kind, COLL_KIND_WIDE_INPUT))
		return 1;
	return is_root || !coll_kind_is(kind, COLL_KIND_ROOTED) ? shape->size : 0;
}

static uint32_t result_blocks(enum fi_coll_kind kind, const struct coll_shape *shape, bool is_root)
{
	if (kind == FI_COLL_BARRIER || (kind == FI_COLL_EXSCAN && !shape->rank))
		return 0;
	if ((kind == FI_COLL_REDUCE || kind == FI_COLL_GATHER || kind == FI_COLL_GATHERV) &&
	    !is_root)
		return 0;
	return coll_kind_is(kind, COLL_KIND_WIDE_RESULT) ? shape->size : 1;
}

static void lay_out_buffers(struct coll_schedule *schedule, const struct coll_shape *shape)
{
	enum fi_coll_kind kind = schedule->call.kind;
	bool is_root = shape->rank == schedule->call.root;

	schedule->input_blocks = input_blocks(kind, shape, is_root);
	schedule->result_blocks = result_blocks(kind, shape, is_root);
	if (schedule->input_blocks != schedule->result_blocks)
		schedule->in_place_block =
			(int32_t) shape->rank *
			(schedule->input_blocks < schedule->result_blocks ? 1 : -1);
	schedule->may_be_in_place = !coll_kind_is(kind, COLL_KIND_NEVER_IN_PLACE);
	schedule->sends_result = kind == FI_COLL_BROADCAST && is_root;
	schedule->vector = coll_kind_is(kind, COLL_KIND_VECTOR);
	schedule->pairwise =
		coll_kind_is(kind, COLL_KIND_RAGGED) && coll_kind_is(kind, COLL_KIND_UNSIZED);
}

static void choose(struct coll_schedule *schedule, const struct coll_chooser *chooser,
		   const struct coll_rules *rules, size_t largest_count)
{
	struct coll_choice *choice = &schedule->choice;
	size_t element_size = schedule->call.element_size;

	coll_algo_choose(&chooser->shape, rules, chooser->forced[schedule->call.kind],
			 &schedule->call, choice);
	schedule->min_count = choice->min_count;
	schedule->max_count = MIN(choice->max_count, largest_count);
	schedule->window = schedule->element_size *
			   (choice->one_window ? MAX(schedule->max_count, 1) : choice->window);
	schedule->whole_elements = powerof2(element_size) && element_size < COLL_PIECE_ALIGN;
	schedule->element_shift = __builtin_ctzll(element_size);
	schedule->signature =
		coll_hash(&schedule->call_key, sizeof(schedule->call_key), choice->index);
}

static void widen_short_floats(struct coll_schedule *schedule, const struct coll_what *what,
			       uint32_t members)
{
	schedule->conversion = coll_conversion_for(what->datatype, what->op, members);
	if (!schedule->conversion.widen)
		return;
	coll_reduction_init(&schedule->reduction, FI_FLOAT, what->op, members);
	schedule->widening = __builtin_ctzll(sizeof(float) / schedule->element_size);
	schedule->call.element_size = sizeof(float);
	schedule->call.staged = true;
}

int coll_schedule_make(struct coll_schedules *cache, const struct coll_chooser *chooser,
		       const struct coll_what *what, size_t count, struct coll_schedule **made)
{
	const struct coll_user_op *user_op = coll_user_op_find(&cache->user_ops, what->op);
	uint32_t size = chooser->shape.size;
	size_t blocks = coll_kind_is(what->kind, COLL_KIND_VECTOR | COLL_KIND_RAGGED) ? 1 : size;
	struct coll_schedule *schedule, **chain;
	struct coll_reduction reduction;

	if (find_reduction(what, user_op, size, &reduction))
		return COLL_REFUSE(FI_EOPNOTSUPP, FI_LOG_EP_DATA,
				   "%s does not support datatype %u with operation %u",
				   coll_kind_name(what->kind), what->datatype, what->op);
	if (count > PTRDIFF_MAX / reduction.element_size / blocks)
		return COLL_REFUSE(FI_EMSGSIZE, FI_LOG_EP_DATA,
				   "%s of %zu elements is larger than any buffer",
				   coll_kind_name(what->kind), count);
	schedule = coll_pool_get(cache->pool, sizeof(*schedule));
	if (!schedule)
		return -FI_ENOMEM;
	chain = coll_schedule_chain(cache, chooser->key, coll_call_key(what, user_op));
	*schedule = (struct coll_schedule){ .next = *chain,
					    .chooser_key = chooser->key,
					    .call_key = coll_call_key(what, user_op),
					    .refs = 1,
					    .max_elements = PTRDIFF_MAX / reduction.element_size,
					    .element_size = reduction.element_size,
					    .reduction = reduction,
					    .call = { .kind = what->kind,
						      .root = what->root,
						      .count = count,
						      .element_size = reduction.element_size,
						      .commutative = reduction.commutative } };
	if (coll_kind_is(what->kind, COLL_KIND_REDUCES))
		widen_short_floats(schedule, what, size);
	lay_out_buffers(schedule, &chooser->shape);
	choose(schedule, chooser, cache->rules, schedule->max_elements / blocks);
	schedule->is_deferred =
		cache->defers_user_ops && user_op && coll_kind_is(what->kind, COLL_KIND_REDUCES);
	schedule->whole_elements &= !schedule->is_deferred;
	*made = *chain = schedule;
	cut_chain(cache, chain, CHAIN_LENGTH);
	return 0;
}

int coll_schedule_plan(struct coll_schedules *cache, const struct coll_chooser *chooser,
		       struct coll_schedule *schedule, bool in_place)
{
	schedule->call.in_place = in_place && !schedule->widening;
	return coll_algo_plan(cache->plans, &chooser->shape, &schedule->call, &schedule->choice,
			      &schedule->plans[in_place]);
}

void coll_schedule_free(struct coll_schedules *cache, struct coll_schedule *schedule)
{
	for (size_t i = 0; i < coll_countof(schedule->plans); i++) {
		if (schedule->plans[i])
			coll_plan_release(schedule->plans[i]);
	}
	coll_pool_put(cache->pool, schedule, sizeof(*schedule));
}
