/* SPDX-License-Identifier: BSD-2-Clause */
/* The range of counts for which a choice says that it holds, on which a cached schedule relies. */
#include "support.h"

#include <sys/param.h>

#include "algo/kinds.h"

static uint64_t state = 1;

/* Below 2^bits, and as likely to be of any length. */
static uint64_t draw(unsigned int bits)
{
	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return state >> (64 - bits) >> (state >> 8 & 0xff) % bits;
}

static void expect_same(const struct coll_shape *shape, const struct coll_rules *rules,
			const struct coll_algo *forced, struct coll_call call,
			const struct coll_choice *wanted, size_t count)
{
	size_t first = call.count;
	struct coll_choice choice;

	call.count = count;
	coll_algo_choose(shape, rules, forced, &call, &choice);
	if (choice.algo != wanted->algo || choice.one_window != wanted->one_window ||
	    choice.depth != wanted->depth || choice.split != wanted->split ||
	    (!choice.one_window && choice.window != wanted->window))
		cr_assert_fail("%s on %u ranks differs at %zu and %zu elements of %zu bytes",
			       coll_kind_name(call.kind), shape->size, first, count,
			       call.element_size);
}

static void check_call(const struct coll_shape *shape, const struct coll_rules *rules,
		       const struct coll_algo *forced, struct coll_call call)
{
	struct coll_choice choice;
	size_t last;

	coll_algo_choose(shape, rules, forced, &call, &choice);
	if (call.count < choice.min_count || call.count > choice.max_count)
		cr_assert_fail("%s: %zu is outside its own range", coll_kind_name(call.kind),
			       call.count);
	last = MIN(choice.max_count, PTRDIFF_MAX / call.element_size / shape->size);
	expect_same(shape, rules, forced, call, &choice, choice.min_count);
	expect_same(shape, rules, forced, call, &choice, last);
	for (int i = 0; i < 8; i++)
		expect_same(shape, rules, forced, call, &choice,
			    choice.min_count + draw(40) % (last - choice.min_count + 1));
}

static void check_shapes(const struct coll_rules *rules)
{
	static const uint32_t sizes[] = { 1, 2, 3, 4, 8, 13, 32, 100, 2000 };
	static const size_t element_sizes[] = { 1, 4, 12, 32, 1000 };

	for (size_t i = 0; i < COUNT_OF(sizes) * LAYOUT_COUNT; i++) {
		struct coll_shape shape = shape_of(sizes[i / LAYOUT_COUNT], i % LAYOUT_COUNT);

		for (uint32_t n = 0; n < 70 * COLL_KIND_COUNT; n++) {
			struct coll_call call = {
				.kind = n % COLL_KIND_COUNT,
				.element_size = element_sizes[n % COUNT_OF(element_sizes)],
				.commutative = n % 3
			};

			call.count = coll_kind_is(call.kind, COLL_KIND_UNSIZED) ? 0 : draw(28);
			shape.reproducible = n % 7 == 0;
			check_call(&shape, rules, n % 11 ? NULL : coll_algo_at(call.kind, draw(3)),
				   call);
		}
		coll_shape_cleanup(&shape);
	}
}

Test(ranges, every_count_in_a_choice_s_range_gets_that_choice_with_no_rules)
{
	check_shapes(NULL);
}

Test(ranges, every_count_in_a_choice_s_range_gets_that_choice_from_overlapping_rules)
{
	static const char *const bytes[] = { "7", "100-1001", "0-333", "64K-1M", "900K-" };
	struct algo_case each = { 0 };
	struct coll_rules *rules;
	static char text[16 * KIB];
	size_t len = 0;

	for (size_t i = 0; next_algo(&each); i++) {
		if (!coll_kind_is(each.kind, COLL_KIND_UNSIZED))
			len += snprintf(text + len, sizeof(text) - len, "%s %s %s %s\n",
					coll_kind_name(each.kind), i % 3 ? "*" : "3-32",
					bytes[i % COUNT_OF(bytes)], coll_algo_name(each.algo));
	}
	rules = rules_of(text);
	check_shapes(rules);
	coll_rules_free(rules);
}
