/* SPDX-License-Identifier: BSD-2-Clause */
/* Shapes, the order in which a choice is made, and the bounds on its windows. */
#include "support.h"

#include "algo/select.h"

#include <rdma/fi_errno.h>

static const char *chosen(const struct coll_shape *shape, const struct coll_rules *rules,
			  const char *forced, const struct coll_call *call)
{
	struct coll_choice choice;

	coll_algo_choose(shape, rules, forced ? coll_algo_find(call->kind, forced) : NULL, call,
			 &choice);
	cr_assert_eq(coll_algo_at(call->kind, choice.index), choice.algo);
	return choice.algo->name;
}

/* Ranks 1 and 4 have a node, and the rest another, where 0 and 5 have a socket to themselves. */
static const struct coll_site sites[] = { { { 9, 7, 1, 3 } }, { { 2, 7 } }, { { 9, 4, 1, 1 } },
					  { { 9, 4, 1, 2 } }, { { 2, 7 } }, { { 9, 7, 1, 4 } } };

static void expect_order(const struct coll_hierarchy *hierarchy, uint32_t depth, const char *order)
{
	cr_assert(hierarchy);
	cr_expect_eq(hierarchy->depth, depth);
	for (size_t at = 0; order[at]; at++)
		cr_expect_eq(hierarchy->order[at], (uint32_t) order[at] - '0');
}

Test(shapes, keep_the_levels_that_divide_something_in_the_order_of_lowest_ranks)
{
	struct coll_shape shape;

	cr_expect_eq(coll_shape_init(&shape, 6, 6, sites), -FI_EINVAL);
	cr_assert_eq(coll_shape_init(&shape, 6, 0, sites), 0);
	cr_expect_eq(shape.node_count, 2);
	expect_order(shape.nodes, 1, "023514");
	expect_order(shape.levels, 3, "052314");
	coll_shape_cleanup(&shape);
}

static uint32_t digit_at(const void *digits, uint32_t rank)
{
	return ((const char *) digits)[rank] - '0';
}

Test(shapes, of_some_members_keep_their_sites)
{
	struct coll_shape parent, child;

	cr_assert_eq(coll_shape_init(&parent, 6, 0, sites), 0);
	cr_assert_eq(coll_shape_derive(&child, &parent, 4, 0, digit_at, "5302"), 0);
	cr_expect(child.node_count == 1 && !child.nodes);
	expect_order(child.levels, 1, "0213");
	coll_shape_cleanup(&child);
	cr_assert_eq(coll_shape_derive(&child, &parent, 6, 0, NULL, NULL), 0);
	coll_shape_cleanup(&parent);
	expect_order(child.levels, 3, "052314");
	coll_shape_cleanup(&child);
}

Test(choices, take_what_is_forced_then_the_first_rule_then_the_model)
{
	struct coll_rules *rules = rules_of("allreduce 2-8 1K-2K ring\nallreduce 4 1K- central\n");
	struct coll_shape shape = shape_of(4, LONE_RANKS);
	struct coll_call call = call_of(FI_COLL_ALLREDUCE, 2 * KIB);

	cr_expect_str_eq(chosen(&shape, rules, "split", &call), "split");
	cr_expect_str_eq(chosen(&shape, rules, NULL, &call), "ring");
	call.count++;
	cr_expect_str_eq(chosen(&shape, rules, NULL, &call), "central");
	call.count = 2;
	cr_expect_str_eq(chosen(&shape, rules, NULL, &call), chosen(&shape, NULL, NULL, &call));
	coll_rules_free(rules);
}

Test(choices, pass_over_what_does_not_apply_and_say_why)
{
	struct coll_rules *rules = rules_of("allreduce * * ring\n\nallreduce 4 8 central\n");
	struct coll_shape shape = shape_of(4, LONE_RANKS);
	struct coll_call call = call_of(FI_COLL_ALLREDUCE, 8);
	char why[ERROR_SIZE];

	call.commutative = false;
	cr_expect_str_eq(chosen(&shape, rules, "two_level", &call), "central");
	coll_algo_explain(&shape, rules, &coll_barrier_flat, &call, why, sizeof(why));
	cr_expect_str_eq(why,
			 "forced: passed over, since flat belongs to another collective\n"
			 "line 1 of the rules has \"allreduce * * ring\": passed over, since ring "
			 "needs a commutative operation\n"
			 "line 3 of the rules has \"allreduce 4 8 central\": central is chosen\n");

	call.kind = FI_COLL_GATHERV;
	coll_algo_explain(&shape, rules, NULL, &call, why, sizeof(why));
	cr_expect_str_eq(why, "the cost model gives flat 2.01 us: it is chosen\n");
	coll_rules_free(rules);
}

Test(choices, pass_over_a_ring_that_would_run_out_of_ordinals)
{
	struct coll_shape shape = shape_of(COLL_MAX_ORDINALS / 2, ONE_NODE);
	struct coll_call call = call_of(FI_COLL_ALLREDUCE, 8);

	/* A member sends its neighbour 2(p - 1) messages. */
	cr_expect_str_eq(chosen(&shape, NULL, "ring", &call), "ring");
	shape.size += 2;
	cr_expect_str_eq(chosen(&shape, NULL, "ring", &call), chosen(&shape, NULL, NULL, &call));
}

Test(choices, have_rows_only_for_algorithms_of_their_collective)
{
	for (const struct coll_row *row = coll_table; row->algo; row++)
		cr_assert_eq(coll_algo_find(row->kind, row->algo->name), row->algo);
}

Test(choices, follow_a_calibration_of_the_model)
{
	struct coll_rules *slow_start = rules_of("model latency 1000\n");
	struct coll_rules *narrow = rules_of("version 2\nMODEL Bandwidth 1e-3\n");
	struct coll_shape shape = shape_of(64, LONE_RANKS);
	struct coll_call call = call_of(FI_COLL_ALLTOALL, 64);

	cr_expect_str_eq(chosen(&shape, NULL, NULL, &call), "bruck");
	cr_expect_str_neq(chosen(&shape, slow_start, NULL, &call), "bruck");
	cr_expect_str_neq(chosen(&shape, narrow, NULL, &call), "bruck");
	cr_expect_neq(coll_rules_hash(slow_start), coll_rules_hash(narrow));
	coll_rules_free(slow_start);
	coll_rules_free(narrow);
}

/* Ranks share the cache among their groups, so each may have asked other things before. */
Test(choices, do_not_depend_on_what_was_asked_before)
{
	static const enum fi_coll_kind kinds[] = { FI_COLL_ALLREDUCE, FI_COLL_REDUCE_SCATTER };

	for (uint32_t size = 4; size <= 256; size *= 4) {
		struct coll_shape cached = shape_of(size, THREE_LEVELS), fresh = cached;

		fresh.choices = NULL;
		for (size_t turn = 0; turn < 2 * coll_countof(kinds) * 12; turn++) {
			struct coll_call call = call_of(kinds[turn / 2 % 2], 8UL << turn / 4 * 2);

			call.staged = turn % 2;
			cr_expect_str_eq(chosen(&cached, NULL, NULL, &call),
					 chosen(&fresh, NULL, NULL, &call));
		}
		coll_shape_cleanup(&cached);
	}
}

Test(choices, take_the_first_value_of_a_parameter)
{
	struct coll_rules *one = rules_of("model latency 1000\n");
	struct coll_rules *joined =
		rules_of("version 2\nmodel latency 1000\nversion 2\nmodel LATENCY 1\n");

	cr_expect_eq(coll_rules_hash(one), coll_rules_hash(joined));
	coll_rules_free(one);
	coll_rules_free(joined);
}

Test(choices, send_a_ring_across_nodes_only_if_they_hold_consecutive_ranks)
{
	struct coll_shape packed = shape_of(64, NODES_OF_EIGHT), dealt = shape_of(64, ROUND_ROBIN);
	struct coll_call call = call_of(FI_COLL_REDUCE_SCATTER, 64 * KIB);

	cr_expect_str_eq(chosen(&packed, NULL, NULL, &call), "ring");
	cr_expect_str_eq(chosen(&dealt, NULL, NULL, &call), "two_level");
	coll_shape_cleanup(&packed);
	coll_shape_cleanup(&dealt);
}

Test(choices, never_scatter_a_broadcast_between_two_members)
{
	for (enum layout layout = ONE_NODE; layout <= LONE_RANKS; layout++) {
		for (size_t bytes = 4; bytes <= 1024 * MIB; bytes *= 4) {
			struct coll_shape shape = shape_of(2, layout);
			struct coll_call call = call_of(FI_COLL_BROADCAST, bytes);
			struct coll_plan *plan = plan_of(&shape, &call, NULL);

			cr_assert_str_eq(plan_text(plan), "send out0");
			coll_plan_release(plan);
		}
	}
}

Test(windows, ignore_the_count_where_members_have_their_own)
{
	struct coll_shape shape = shape_of(5, ONE_NODE);

	for (enum fi_coll_kind kind = FI_COLL_GATHERV; kind <= FI_COLL_ALLTOALLV; kind++) {
		struct coll_call none = call_of(kind, 0), many = call_of(kind, 64 * MIB);
		struct coll_choice a = choice_of(&shape, &none, NULL);
		struct coll_choice b = choice_of(&shape, &many, NULL);

		cr_expect(a.algo == b.algo && a.window == b.window && a.depth == b.depth);
		cr_expect(a.window > KIB && a.split && b.split);
	}
}

static void check_window(const struct coll_shape *shape, const struct coll_call *call,
			 const struct coll_choice *choice)
{
	size_t limit = shape->size > 3 * KIB ? shape->size * (4 * KIB) : 12 * MIB, block;
	bool apart = !coll_kind_is(call->kind, COLL_KIND_VECTOR) && call->kind != FI_COLL_BARRIER &&
		     choice->window < call->count;
	struct coll_plan *plan;
	bool ok;

	if (coll_algo_build(shape, call, choice, &plan))
		cr_assert_fail("no plan");
	block = (choice->window + plan->parts - 1) / plan->parts * call->element_size;
	ok = choice->window && choice->depth && choice->depth <= COLL_MAX_DEPTH &&
	     (!apart || choice->split) &&
	     block * plan->scratch_lanes * plan->scratch_width * choice->depth <= limit;
	for (uint32_t i = 0; i < plan->item_count; i++)
		ok &= plan->items[i].kind != COLL_SEND ||
		      block * plan->items[i].src.count <= COLL_MAX_MESSAGE;
	if (!ok)
		cr_assert_fail("%s %s, %u members, %zu elements of %zu bytes: window %zu",
			       coll_kind_name(call->kind), choice->algo->name, shape->size,
			       call->count, call->element_size, choice->window);
	coll_plan_release(plan);
}

static void check_windows(struct coll_shape *shape, size_t element_size)
{
	static const size_t counts[] = { 1, 20 * KIB, 300 * KIB, (size_t) 1 << 33 };

	for (struct algo_case which = { 0 }; next_algo(&which);) {
		for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
			struct coll_call call = { which.kind, .root = 1, .count = counts[i / 2],
						  .element_size = element_size,
						  .commutative = i % 2 };
			struct coll_choice choice;

			coll_algo_choose(shape, NULL, which.algo, &call, &choice);
			if (choice.algo == which.algo)
				check_window(shape, &call, &choice);
		}
	}
	coll_shape_cleanup(shape);
}

Test(windows, bound_scratch_and_messages_for_every_algorithm_and_count)
{
	struct coll_shape large = shape_of(4000, NODES_OF_EIGHT);

	for (enum layout layout = ONE_NODE; layout <= NODES_OF_EIGHT; layout++) {
		struct coll_shape small = shape_of(3, layout), medium = shape_of(63, layout);

		check_windows(&small, 1);
		check_windows(&medium, 24);
	}
	check_windows(&large, 4);
}
