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

Test(shapes, refuse_a_node_that_is_not_named_by_its_lowest_rank)
{
	struct coll_shape shape;

	cr_expect_eq(coll_shape_init(&shape, 3, 0, (uint32_t[]){ 1, 1, 2 }), -FI_EINVAL);
	cr_expect_eq(coll_shape_init(&shape, 3, 0, (uint32_t[]){ 0, 0, 1 }), -FI_EINVAL);
	cr_expect_eq(coll_shape_init(&shape, 3, 3, (uint32_t[]){ 0, 0, 0 }), -FI_EINVAL);
}

Test(choices, take_what_is_forced_then_the_first_rule_then_the_table)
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
	cr_expect_str_eq(why, "the table for a node for each member has \"gatherv * * flat\": "
			      "flat is chosen\n");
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

Test(choices, always_find_a_row_and_only_algorithms_of_their_collective)
{
	for (enum fi_coll_kind kind = 0; kind < COLL_KIND_COUNT; kind++) {
		for (const struct coll_row *row = coll_table[kind];; row++) {
			cr_assert_eq(coll_algo_find(kind, row->algo->name), row->algo);
			if (row->classes == 2 * COLL_ON_CLUSTER - 1 && !row->algo->needs &&
			    !row->ranks.min && row->ranks.max == UINT64_MAX && !row->bytes.min &&
			    row->bytes.max == UINT64_MAX)
				break;
		}
	}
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
