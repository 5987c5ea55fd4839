/* SPDX-License-Identifier: BSD-2-Clause */
/* The plan cache, and what happens when memory runs out. The linker routes allocations here. */
#include "support.h"

#include <rdma/fi_errno.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
void __real_free(void *memory);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *old, size_t size);
void __wrap_free(void *memory);

static long attempts, live;
/* The attempt that fails, counting from 1. */
static long failing;

static void *counted(void *memory)
{
	live += memory != NULL;
	return memory;
}

void *__wrap_malloc(size_t size)
{
	return ++attempts == failing ? NULL : counted(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
	return ++attempts == failing ? NULL : counted(__real_calloc(count, size));
}

void *__wrap_realloc(void *old, size_t size)
{
	if (!old)
		return __wrap_malloc(size);
	return ++attempts == failing ? NULL : __real_realloc(old, size);
}

void __wrap_free(void *memory)
{
	live -= memory != NULL;
	__real_free(memory);
}

/* What runs at exit may allocate too, as the writer of coverage data does. */
static void stop_failing(void)
{
	failing = 0;
}

TestSuite(out_of_memory, .fini = stop_failing);

static struct coll_plan *cached(struct coll_plan_cache *cache, const struct coll_shape *shape,
				const struct coll_call *call, const char *forced)
{
	struct coll_choice choice = choice_of(shape, call, forced);
	struct coll_plan *plan;

	if (coll_algo_plan(cache, shape, call, &choice, &plan))
		cr_assert_fail("no plan");
	return plan;
}

Test(cache, serves_a_rotating_root_and_any_count_without_allocating)
{
	struct coll_plan_cache *cache = coll_plan_cache_create();
	struct coll_shape shape = shape_of(64, ONE_NODE);

	for (size_t bytes = 8; bytes <= 32; bytes *= 2) {
		attempts = 0;
		for (enum fi_coll_kind kind = 0; kind <= FI_COLL_GATHER; kind++) {
			struct coll_call call = call_of(kind, bytes);

			for (call.root = 0; call.root < shape.size; call.root++)
				coll_plan_release(cached(cache, &shape, &call, NULL));
		}
		cr_expect_eq(attempts > 0, bytes == 8);
	}
	coll_plan_cache_destroy(cache);
}

static void expect_as_built(struct coll_plan_cache *cache, const struct coll_shape *shape,
			    const struct coll_call *call, const char *name)
{
	struct coll_plan *got = cached(cache, shape, call, name), *due = plan_of(shape, call, name);
	bool same = got->item_count == due->item_count;

	for (uint32_t i = 0; same && i < due->item_count; i++)
		same = got->items[i].peer == due->items[i].peer &&
		       got->items[i].flags == due->items[i].flags &&
		       !memcmp(&got->items[i].src, &due->items[i].src, sizeof(struct coll_range));
	if (!same)
		cr_assert_fail("%s %s got another call's plan", coll_kind_name(call->kind), name);
	coll_plan_release(got);
	coll_plan_release(due);
}

Test(cache, tells_apart_everything_that_shapes_a_plan)
{
	struct coll_plan_cache *cache = coll_plan_cache_create();

	for (struct algo_case which = { 0 }; next_algo(&which);) {
		for (uint32_t bits = 0; bits < 128; bits++) {
			struct coll_shape shape =
				shape_of(bits & 1 ? 6 : 7, bits & 2 ? ROUND_ROBIN : NODES_OF_1_2_3);
			struct coll_call call = call_of(which.kind, bits & 4 ? 8 : 64 * MIB);

			shape.rank = !!(bits & 8);
			call.root = !!(bits & 16);
			call.in_place = bits & 32;
			call.commutative = bits & 64;
			if (!coll_algo_unfit(which.algo, &shape, &call))
				expect_as_built(cache, &shape, &call, which.algo->name);
			coll_shape_cleanup(&shape);
		}
	}
	coll_plan_cache_destroy(cache);
}

/* How many plans a cache holds after one for each root. */
static long plans_kept(uint32_t size, enum fi_coll_kind kind, const char *name)
{
	struct coll_plan_cache *cache = coll_plan_cache_create();
	struct coll_shape shape = shape_of(size, ONE_NODE);
	struct coll_call call = call_of(kind, 8);
	long before = live, kept;

	for (call.root = 0; call.root < size; call.root++)
		coll_plan_release(cached(cache, &shape, &call, name));
	kept = live - before;
	coll_plan_cache_destroy(cache);
	cr_expect_eq(live, before - 1);
	return kept;
}

Test(cache, is_bounded_in_plans_and_in_items)
{
	cr_expect_leq(plans_kept(5000, FI_COLL_BROADCAST, "chain"),
		      COLL_CACHE_SETS * COLL_CACHE_WAYS);
	/* Each of these has at least 1000 items. */
	cr_expect_leq(plans_kept(501, FI_COLL_REDUCE, "split"), COLL_CACHE_ITEMS / 1000);
}

Test(cache, gives_references_that_outlive_it)
{
	struct coll_plan_cache *cache = coll_plan_cache_create();
	struct coll_shape shape = shape_of(2, ONE_NODE);
	struct coll_call call = call_of(FI_COLL_BARRIER, 0);
	struct coll_plan *plan = cached(cache, &shape, &call, NULL);

	coll_plan_cache_destroy(cache);
	cr_expect_eq(plan->refs, 1);
	cr_expect_str_eq(plan_text(plan), "send; recv");
	coll_plan_release(plan);
}

/* Makes each of the action's allocations fail in turn. */
static void expect_clean_failures(int (*action)(void))
{
	for (failing = 1;; failing++) {
		long before = live;
		int ret;

		attempts = 0;
		ret = action();
		cr_assert_eq(live, before, "a failure of allocation %ld leaks", failing);
		cr_assert_eq(ret, attempts < failing ? 0 : -FI_ENOMEM);
		if (!ret)
			break;
	}
	cr_assert_gt(failing, 2);
}

static int plan_for_two_nodes(void)
{
	struct coll_plan_cache *cache = coll_plan_cache_create();
	struct coll_call call = call_of(FI_COLL_ALLGATHER, 8);
	struct coll_site sites[200];
	struct coll_shape shape;
	int ret;

	if (!cache)
		return -FI_ENOMEM;
	for (uint32_t rank = 0; rank < COUNT_OF(sites); rank++)
		sites[rank] = (struct coll_site){ { rank % 2 } };
	ret = coll_shape_init(&shape, COUNT_OF(sites), 0, sites);
	/* A leader has many items, and the other member few but wide ones. */
	for (; !ret && shape.rank < 3; shape.rank += 2) {
		struct coll_choice choice = choice_of(&shape, &call, "two_level");
		struct coll_plan *plan;

		ret = coll_algo_plan(cache, &shape, &call, &choice, &plan);
		if (!ret)
			coll_plan_release(plan);
	}
	coll_shape_cleanup(&shape);
	coll_plan_cache_destroy(cache);
	return ret;
}

static int check_two_collectives(void)
{
	struct coll_shape shape = { .size = 3, .node_count = 1 };
	int ret = 0;

	for (enum fi_coll_kind kind = 0; !ret && kind <= FI_COLL_BROADCAST; kind++) {
		struct coll_call call = call_of(kind, 8);
		struct coll_choice choice = choice_of(&shape, &call, NULL);
		struct coll_check check;

		ret = coll_check_init(&check, &shape, &call, &choice, NULL);
		if (!ret)
			ret = coll_check_run(&check, NULL, 0);
		coll_check_cleanup(&check);
	}
	return ret;
}

static int read_rules(void)
{
	static const char text[] = "gather * * flat\nscatter * * flat\n";
	struct coll_rules *rules;
	char error[ERROR_SIZE];
	int ret = load_rules(text, strlen(text), &rules, error);

	coll_rules_free(rules);
	return ret;
}

Test(out_of_memory, fails_a_plan_and_leaks_nothing)
{
	expect_clean_failures(plan_for_two_nodes);
}

Test(out_of_memory, fails_a_check_and_leaks_nothing)
{
	expect_clean_failures(check_two_collectives);
}

Test(out_of_memory, fails_to_load_rules_and_leaks_nothing)
{
	expect_clean_failures(read_rules);
}
