/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs the checker over every algorithm. */
#include "support.h"

#include <criterion/parameterized.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/param.h>

#define SMALL_GROUPS 64
/* Up to this size every combination of the variant's fields is checked; beyond it they rotate. */
#define EXHAUSTIVE_GROUPS 9
#define LARGE_GROUP 1100

enum placement {
	NONE_IN_PLACE,
	ALL_IN_PLACE,
	SOME_IN_PLACE,
	PLACEMENT_COUNT,
};

enum operation {
	COMMUTATIVE,
	NOT_COMMUTATIVE,
	REPRODUCIBLE,
	OPERATION_COUNT,
};

struct variant {
	uint32_t size, root;
	enum layout layout;
	enum placement placement;
	enum operation operation;
	size_t bytes;
};

/* The odd ones take several windows, which splits the plans that work on blocks. */
static const size_t sizes[] = { 0, 64 * MIB, 12, 5 * (1024 * MIB) };

/* Members must get the same messages whoever is in place, which a mixed group shows. */
static void place(bool *in_place, enum fi_coll_kind kind, struct variant variant)
{
	for (uint32_t rank = 0; rank < variant.size; rank++)
		in_place[rank] =
			!coll_kind_is(kind, COLL_KIND_NEVER_IN_PLACE) &&
			(variant.placement == ALL_IN_PLACE ||
			 (variant.placement == SOME_IN_PLACE && (rank + variant.size) % 3));
}

static size_t scratch_bytes(const struct coll_check *check, const struct coll_call *call,
			    const struct coll_choice *choice)
{
	size_t most = 0;

	for (uint32_t rank = 0; rank < check->size; rank++) {
		const struct coll_plan *plan = check->plans[rank];
		size_t block =
			(choice->window + plan->parts - 1) / plan->parts * call->element_size;
		size_t bytes = block * plan->scratch_lanes * plan->scratch_width * choice->depth;

		most = bytes > most ? bytes : most;
	}
	return most;
}

/* Scaled up to the algorithm's largest group, messages to one peer must still have ordinals. */
static bool has_ordinals_enough(const struct coll_check *check, const struct coll_algo *algo)
{
	uint64_t each_member = COLL_MAX_ORDINALS / (algo->max_members ?: COLL_MAX_MEMBERS);

	for (uint32_t rank = 0; rank < check->size; rank++)
		for (uint32_t i = 0; i < check->plans[rank]->item_count; i++)
			if (check->plans[rank]->items[i].ordinal >= each_member * check->size)
				return false;
	return true;
}

static const char *fault_of(const struct coll_check *check, const struct coll_call *call,
			    const struct coll_choice *choice)
{
	static char error[ERROR_SIZE];

	if (scratch_bytes(check, call, choice) > 12 * MIB)
		return "too much scratch";
	if (check->size > EXHAUSTIVE_GROUPS && !has_ordinals_enough(check, choice->algo))
		return "too many messages to one peer: set max_members";
	return coll_check_run(check, error, sizeof(error)) ? error : NULL;
}

/* Returns false if the algorithm does not apply. With no algorithm, checks the one that is chosen.
 */
static bool check_variant(struct algo_case which, struct variant variant)
{
	struct coll_shape shape = shape_of(variant.size, variant.layout);
	struct coll_call call = call_of(which.kind, variant.bytes);
	bool in_place[LARGE_GROUP], applies;
	struct coll_choice choice;
	struct coll_check check;

	shape.reproducible = variant.operation == REPRODUCIBLE;
	call.commutative = variant.operation != NOT_COMMUTATIVE;
	call.root = variant.root;
	place(in_place, which.kind, variant);

	coll_algo_choose(&shape, NULL, which.algo, &call, &choice);
	applies = !which.algo || choice.algo == which.algo;
	if (applies) {
		const char *error = coll_check_init(&check, &shape, &call, &choice, in_place)
					    ? "out of memory"
					    : fault_of(&check, &call, &choice);

		if (error)
			cr_assert_fail("%s %s, %u members, root %u, layout %d, placement %d, "
				       "operation %d, %zu bytes: %s",
				       coll_kind_name(which.kind), choice.algo->name, variant.size,
				       variant.root, variant.layout, variant.placement,
				       variant.operation, variant.bytes, error);
		coll_check_cleanup(&check);
	}
	coll_shape_cleanup(&shape);
	return applies;
}

/* Takes the next digit of a number whose digits have different bases. */
static uint32_t digit(uint32_t *number, uint32_t base)
{
	uint32_t value = *number % base;

	*number /= base;
	return value;
}

/* The n-th combination of the fields that matter here. Leaves n at 0 unless it is past them all. */
static struct variant nth_variant(struct algo_case which, uint32_t size, uint32_t *n)
{
	struct variant variant = { .size = size, .layout = size % NODES_OF_EIGHT };
	bool any_order = which.algo->needs & COLL_NEEDS_ANY_ORDER;
	bool any_tree = which.algo->needs & COLL_NEEDS_ANY_TREE;

	variant.bytes = sizes[digit(n, 2) + size % 2 * 2];
	if (!coll_kind_is(which.kind, COLL_KIND_NEVER_IN_PLACE))
		variant.placement = digit(n, PLACEMENT_COUNT);
	if (coll_kind_is(which.kind, COLL_KIND_REDUCES) && !any_order)
		variant.operation = digit(n, any_tree ? REPRODUCIBLE : OPERATION_COUNT);
	if (which.algo->needs & COLL_NEEDS_HIERARCHY) {
		enum layout first =
			which.algo->needs & COLL_NEEDS_LEVELS ? THREE_LEVELS : NODES_OF_EIGHT;

		variant.layout = first + digit(n, LAYOUT_COUNT - first);
	}
	if (coll_kind_is(which.kind, COLL_KIND_ROOTED))
		variant.root = digit(n, size);
	return variant;
}

static void check_every_variant(struct algo_case which, uint32_t size)
{
	uint32_t checked = 0;

	for (uint32_t i = 0;; i++) {
		uint32_t rest = i;
		struct variant variant = nth_variant(which, size, &rest);

		if (rest)
			break;
		checked += check_variant(which, variant);
	}
	cr_assert(checked || (which.algo->needs & COLL_NEEDS_HIERARCHY && size < 3));
}

static void check_some_variants(struct algo_case which, uint32_t size, uint32_t count)
{
	/* A prime stride, so that successive variants differ in every field. */
	for (uint32_t i = 0, checked = 0; checked < count; i++) {
		uint32_t n = (size * count + i) * 7919;

		cr_assert_lt(i, 10 * count, "%s applies to too few", which.algo->name);
		checked += check_variant(which, nth_variant(which, size, &n));
	}
}

static struct criterion_test_params kinds_without(unsigned int traits)
{
	static enum fi_coll_kind kinds[COLL_KIND_COUNT];
	size_t count = 0;

	for (size_t i = 0; i < COLL_KIND_COUNT; i++)
		if (!coll_kind_is(i, traits))
			kinds[count++] = i;
	return cr_make_param_array(enum fi_coll_kind, kinds, count);
}

ParameterizedTestParameters(algorithms, are_right_for_1_to_64_members)
{
	return kinds_without(0);
}

ParameterizedTest(enum fi_coll_kind *kind, algorithms, are_right_for_1_to_64_members)
{
	for (struct algo_case which = { .kind = *kind };
	     next_algo(&which) && which.kind == *kind;) {
		for (uint32_t size = 1; size <= EXHAUSTIVE_GROUPS; size++)
			check_every_variant(which, size);
		for (uint32_t size = EXHAUSTIVE_GROUPS + 1; size <= SMALL_GROUPS; size++)
			check_some_variants(which, size,
					    which.algo->needs & COLL_NEEDS_HIERARCHY ? 6 : 2);
	}
}

ParameterizedTestParameters(algorithms, are_right_past_1000_members)
{
	/* The ragged collectives share all their algorithms with the others. */
	return kinds_without(COLL_KIND_RAGGED);
}

ParameterizedTest(enum fi_coll_kind *kind, algorithms, are_right_past_1000_members)
{
	static const uint32_t groups[] = { 1001, 1024, 1025, 1031 };
	uint32_t turn = *kind;

	/* Each check would otherwise fault in its hundreds of megabytes afresh. */
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, INT_MAX);
	for (struct algo_case which = { .kind = *kind };
	     next_algo(&which) && which.kind == *kind;) {
		uint32_t n = ++turn * 7919;
		struct variant variant = nth_variant(which, groups[turn % COUNT_OF(groups)], &n);

		variant.bytes = 8;
		variant.layout = MIN(variant.layout, SHUFFLED_LEVELS);
		cr_assert(check_variant(which, variant));
	}
}

Test(algorithms, that_are_chosen_are_right_for_every_kind_of_operation)
{
	static const uint32_t groups[] = { 2, 5, 18 };
	uint32_t turn = 0;

	for (struct algo_case which = { 0 }; which.kind < COLL_KIND_COUNT; which.kind++) {
		for (uint32_t i = 0; i < COUNT_OF(groups) * LAYOUT_COUNT * OPERATION_COUNT; i++) {
			uint32_t n = i;
			struct variant variant = { .size = groups[digit(&n, COUNT_OF(groups))] };

			variant.layout = digit(&n, LAYOUT_COUNT);
			variant.operation = digit(&n, OPERATION_COUNT);
			for (variant.bytes = 8; variant.bytes <= 32 * MIB; variant.bytes *= 16) {
				variant.root = turn % variant.size;
				variant.placement = turn++ % PLACEMENT_COUNT;
				check_variant(which, variant);
			}
		}
	}
}
