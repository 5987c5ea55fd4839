/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out, and caches, what a call's arguments mean: sizes, kernel, algorithm and windows. */
#include "algo/kinds.h"
#include "base/hash.h"
#include "engine/internal.h"

static bool is_scan(enum fi_coll_kind kind)
{
	return kind == FI_COLL_SCAN || kind == FI_COLL_EXSCAN;
}

static int find_reduction(const struct coll_engine *engine, struct coll_what what, uint32_t members,
			  struct coll_reduction *reduction)
{
	const struct coll_user_op *user = coll_user_op_find(engine, what.op);

	if (!coll_kind_is(what.kind, COLL_KIND_REDUCES)) {
		*reduction = (struct coll_reduction){
			.element_size = what.kind == FI_COLL_BARRIER
						? 1
						: coll_datatype_size(what.datatype),
			.commutative = true,
		};
		return reduction->element_size ? 0 : -FI_EOPNOTSUPP;
	}
	if (user) {
		coll_reduction_init_user(reduction, user->fn, user->context, user->element_size,
					 user->commutative);
		return 0;
	}
	if (is_scan(what.kind) && what.op == FI_COLL_AVG)
		return -FI_EOPNOTSUPP;
	return coll_reduction_init(reduction, what.datatype, what.op, members);
}

int coll_element_size(const struct coll_engine *engine, struct coll_what what, size_t *size)
{
	struct coll_reduction reduction;
	int ret = find_reduction(engine, what, 1, &reduction);

	if (!ret)
		*size = reduction.element_size;
	return ret;
}

static size_t input_blocks(enum fi_coll_kind kind, const struct coll_shape *shape, bool is_root)
{
	if (kind == FI_COLL_BROADCAST)
		return 0;
	if (!coll_kind_is(kind, COLL_KIND_WIDE_INPUT))
		return 1;
	return is_root || !coll_kind_is(kind, COLL_KIND_ROOTED) ? shape->size : 0;
}

static size_t result_blocks(enum fi_coll_kind kind, const struct coll_shape *shape, bool is_root)
{
	if ((kind == FI_COLL_REDUCE || kind == FI_COLL_GATHER) && !is_root)
		return 0;
	if (kind == FI_COLL_EXSCAN && !shape->rank)
		return 0;
	return coll_kind_is(kind, COLL_KIND_WIDE_RESULT) ? shape->size : 1;
}

/* Where blocks vary, each call's spans say how they lie. */
static void lay_out_buffers(struct coll_recipe *recipe, const struct coll_shape *shape)
{
	enum fi_coll_kind kind = recipe->what.kind;
	size_t block = recipe->varies || kind == FI_COLL_BARRIER ? 0 : recipe->bytes;
	size_t own_block = shape->rank * block;
	bool is_root = shape->rank == recipe->what.root;

	recipe->input_bytes = input_blocks(kind, shape, is_root) * block;
	recipe->result_bytes = result_blocks(kind, shape, is_root) * block;
	recipe->may_be_in_place = !coll_kind_is(kind, COLL_KIND_NEVER_IN_PLACE);
	if (recipe->input_bytes != recipe->result_bytes)
		recipe->in_place_delta =
			recipe->input_bytes < recipe->result_bytes ? own_block : -own_block;
}

static void compare_with_cache(struct coll_recipe *recipe, size_t cache_size)
{
	size_t footprint = recipe->input_bytes + recipe->result_bytes;

	/* Another member may need as much of the cache, and the links need some. */
	recipe->strains_cache = cache_size && footprint >= cache_size / 8 * 3;
	recipe->outgrows_cache = cache_size && footprint > cache_size;
}

static void watch_for_reuse(struct coll_recipe *recipe, const struct coll_shape *shape)
{
	bool broadcasts =
		recipe->what.kind == FI_COLL_BROADCAST && shape->rank == recipe->what.root;

	if (recipe->bytes < COLL_REUSE_MIN || recipe->outgrows_cache)
		return;
	recipe->watched_buffer = broadcasts ? COLL_RESULT : COLL_INPUT;
	recipe->watched_bytes = broadcasts ? recipe->result_bytes : recipe->input_bytes;
}

static uint64_t sign(const struct coll_recipe *recipe)
{
	struct coll_what what = recipe->what;
	uint64_t facts[4] = { 0, recipe->count, recipe->choice.index, 0 };

	/* Members number their own operations as they please. */
	if (recipe->reduction.user_fn) {
		what.op = COLL_FIRST_USER_OP;
		what.datatype = recipe->reduction.commutative;
		facts[3] = recipe->reduction.element_size;
	}
	facts[0] = coll_what_bits(what);
	return coll_hash(facts, sizeof(facts), 0);
}

/* By the collective, and by the power of two of its size from 2 KiB to 64 MiB. */
static uint16_t trade_of(const struct coll_recipe *recipe)
{
	const unsigned int sizes = COLL_TRADES / COLL_ORIGINS / COLL_KIND_COUNT;
	unsigned int size = 63 - __builtin_clzll(recipe->bytes >> 11 | 1);

	return COLL_ORIGINS * (recipe->what.kind * sizes + MIN(size, sizes - 1));
}

static struct coll_habit *habit_of(struct coll_team *team, const struct coll_recipe *recipe)
{
	return &team->engine->habits[recipe->trade / COLL_ORIGINS]
				    [team->shape.rank == recipe->what.root];
}

static void choose(struct coll_team *team, struct coll_recipe *recipe)
{
	enum fi_coll_kind kind = recipe->what.kind;
	size_t element_size = recipe->reduction.element_size;

	recipe->call = (struct coll_call){ .kind = kind,
					   .root = recipe->what.root,
					   .count = recipe->count,
					   .element_size = element_size,
					   .commutative = recipe->reduction.commutative };
	coll_algo_choose(&team->shape, team->engine->rules, team->forced[kind], &recipe->call,
			 &recipe->choice);
	recipe->bytes = recipe->count * element_size;
	recipe->window = MAX(recipe->choice.window * element_size, 1);
	recipe->windows = MAX(howmany(recipe->bytes, recipe->window), 1);
	recipe->vector = coll_kind_is(kind, COLL_KIND_VECTOR);
	recipe->varies = coll_kind_is(kind, COLL_KIND_RAGGED);
	recipe->pairwise = recipe->varies && coll_kind_is(kind, COLL_KIND_UNSIZED);
	recipe->synchronises = !coll_kind_is(kind, COLL_KIND_ROOTED) && !is_scan(kind);
	recipe->streams = powerof2(element_size) && element_size < COLL_PIECE_ALIGN;
	recipe->element_shift = __builtin_ctzll(element_size);
	recipe->trade = trade_of(recipe);
	recipe->signature = sign(recipe);
}

int coll_recipe_make(struct coll_team *team, struct coll_what what, size_t count,
		     struct coll_recipe **made)
{
	struct coll_recipe **slot = coll_recipe_slot(team, what, count), *recipe;
	size_t blocks =
		coll_kind_is(what.kind, COLL_KIND_VECTOR | COLL_KIND_RAGGED) ? 1 : team->shape.size;
	struct coll_reduction reduction;

	if (find_reduction(team->engine, what, team->shape.size, &reduction))
		return COLL_REFUSE(FI_EOPNOTSUPP, FI_LOG_EP_DATA,
				   "%s does not support datatype %u with operation %u",
				   coll_kind_name(what.kind), what.datatype, what.op);
	if (count > PTRDIFF_MAX / reduction.element_size / blocks)
		return COLL_REFUSE(FI_EMSGSIZE, FI_LOG_EP_DATA,
				   "%s of %zu elements is larger than any buffer",
				   coll_kind_name(what.kind), count);
	recipe = coll_pool_get(&team->engine->pool, sizeof(*recipe));
	if (!recipe)
		return -FI_ENOMEM;
	*recipe = (struct coll_recipe){ .count = count,
					.what = what,
					.team_key = team->recipe_key,
					.refs = 1,
					.reduction = reduction };
	choose(team, recipe);
	lay_out_buffers(recipe, &team->shape);
	compare_with_cache(recipe, team->engine->cache_size);
	watch_for_reuse(recipe, &team->shape);
	recipe->habit = habit_of(team, recipe);
	if (*slot)
		coll_recipe_release(team->engine, *slot);
	*made = *slot = recipe;
	return 0;
}

static size_t block_of_window(const struct coll_recipe *recipe, size_t bytes, uint32_t parts)
{
	size_t element_size = recipe->reduction.element_size;

	return recipe->vector ? howmany(bytes / element_size, parts) * element_size : bytes;
}

int coll_recipe_plan(struct coll_team *team, struct coll_recipe *recipe, bool in_place)
{
	size_t last = recipe->bytes - (recipe->windows - 1) * recipe->window;
	struct coll_plan *plan;
	int ret;

	recipe->call.in_place = in_place;
	ret = coll_algo_plan(team->engine->plans, &team->shape, &recipe->call, &recipe->choice,
			     &plan);
	if (ret)
		return ret;
	recipe->plans[in_place] = plan;
	recipe->block = block_of_window(recipe, recipe->window, plan->parts);
	recipe->last_block = block_of_window(recipe, last, plan->parts);
	recipe->scripts[in_place] = coll_script_create(team, recipe, plan);
	return 0;
}

void coll_recipe_free(struct coll_engine *engine, struct coll_recipe *recipe)
{
	for (size_t i = 0; i < coll_countof(recipe->plans); i++) {
		if (recipe->plans[i])
			coll_plan_release(recipe->plans[i]);
		coll_script_free(engine, recipe->scripts[i]);
	}
	coll_pool_put(&engine->pool, recipe, sizeof(*recipe));
}

void coll_recipe_flush(struct coll_engine *engine)
{
	for (size_t i = 0; i < coll_countof(engine->recipes); i++) {
		if (engine->recipes[i])
			coll_recipe_release(engine, engine->recipes[i]);
		engine->recipes[i] = NULL;
	}
}
