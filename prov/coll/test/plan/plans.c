/* SPDX-License-Identifier: BSD-2-Clause */
/* What plans look like: their items, edges, twins and traffic. */
#include "support.h"

#include "algo/hierarchy.h"

static void expect_items(enum fi_coll_kind kind, const char *forced, uint32_t rank, bool in_place,
			 const char *expected)
{
	for (enum layout layout = ONE_NODE; layout <= LONE_RANKS; layout++) {
		struct coll_shape shape = shape_of(2, layout);
		struct coll_call call = call_of(kind, 8);
		struct coll_plan *plan;

		shape.rank = rank;
		call.in_place = in_place;
		plan = plan_of(&shape, &call, forced);
		cr_expect_str_eq(plan_text(plan), expected, "%s has \"%s\", not \"%s\"",
				 coll_kind_name(kind), plan_text(plan), expected);
		coll_plan_release(plan);
	}
}

Test(plans, of_two_members_are_minimal)
{
	expect_items(FI_COLL_BARRIER, NULL, 0, false, "send; recv");
	expect_items(FI_COLL_BROADCAST, NULL, 0, false, "send out0");
	expect_items(FI_COLL_ALLREDUCE, NULL, 1, false, "send in0; recv_reduce out0 in0");
	expect_items(FI_COLL_ALLGATHER, NULL, 0, false, "send in0; recv out1; copy out0 in0");
	expect_items(FI_COLL_ALLTOALL, NULL, 0, false, "send in1; recv out1; copy out0 in0");
	expect_items(FI_COLL_REDUCE_SCATTER, NULL, 1, false, "send in0; recv_reduce out0 in1");
	expect_items(FI_COLL_REDUCE, NULL, 0, false, "recv_reduce out0 in0");
	expect_items(FI_COLL_REDUCE, NULL, 1, false, "send in0");
	expect_items(FI_COLL_SCATTER, NULL, 0, false, "send in1; copy out0 in0");
	expect_items(FI_COLL_GATHER, NULL, 0, false, "recv out1; copy out0 in0");
	expect_items(FI_COLL_ALLREDUCE, "split", 0, false,
		     "send in1; recv_reduce out0 in0; send out0; recv out1");
	expect_items(FI_COLL_REDUCE, "split", 1, false,
		     "send in0; recv_reduce tmp1 in1; send tmp1");
}

Test(plans, in_place_drop_their_copies_and_never_overwrite_what_they_send)
{
	expect_items(FI_COLL_ALLGATHER, NULL, 1, true, "send out1; recv out0");
	expect_items(FI_COLL_SCATTER, NULL, 0, true, "send in1");
	expect_items(FI_COLL_REDUCE_SCATTER, NULL, 1, true, "send in0; recv_reduce out0 out0");
	expect_items(FI_COLL_ALLREDUCE, NULL, 0, true,
		     "send out0; recv_reduce tmp0 out0; copy out0 tmp0");
}

Test(plans, mark_sends_of_the_same_data_as_twins)
{
	struct coll_shape shape = shape_of(5, ONE_NODE);
	struct coll_call call = call_of(FI_COLL_ALLREDUCE, KIB);
	struct coll_plan *plan = plan_of(&shape, &call, "split");

	/* Four parts out, four reductions, and then the reduced part to everyone. */
	for (uint32_t i = 0; i < 4; i++) {
		cr_expect(plan->items[i].fanout == 1 && plan->items[i].first_twin == i);
		cr_expect(plan->items[8 + i].fanout == 4 && plan->items[8 + i].first_twin == 8);
	}
	coll_plan_release(plan);
}

Test(plans, keep_no_edge_that_a_neighbour_implies)
{
	struct coll_builder builder = { .parts = 1 };
	struct coll_view view = { .builder = &builder, .size = 2 };
	struct coll_range a = { COLL_SCRATCH, 0, 1 }, b = { COLL_RESULT, 0, 1 };
	struct coll_plan *plan;

	coll_recv(&view, 1, a);
	coll_copy_blocks(&view, b, a);
	coll_reduce(&view, b, a, b, 0);
	plan = coll_builder_finish(&builder);
	cr_expect(plan->waits[0] == 0 && plan->waits[1] == 1 && plan->waits[2] == 1);
	cr_expect(plan->items[1].successor_count == 1 && plan->items[1].successors[0] == 2);
	coll_plan_release(plan);
}

Test(plans, of_a_million_members_stay_small_where_the_algorithm_is_logarithmic)
{
	static const enum fi_coll_kind kinds[] = {
		FI_COLL_BARRIER, FI_COLL_BROADCAST, FI_COLL_ALLREDUCE,	    FI_COLL_ALLGATHER,
		FI_COLL_REDUCE,	 FI_COLL_SCATTER,   FI_COLL_REDUCE_SCATTER, FI_COLL_GATHER,
		FI_COLL_SCAN,	 FI_COLL_EXSCAN,
	};
	struct coll_shape shape = shape_of(1000000, LONE_RANKS);

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		for (shape.rank = 0; shape.rank < shape.size; shape.rank += 333333) {
			struct coll_call call = call_of(kinds[i], 8);
			struct coll_plan *plan = plan_of(&shape, &call, NULL);

			cr_expect(plan->item_count >= 1 && plan->item_count <= 100,
				  "%s has %u items", coll_kind_name(kinds[i]), plan->item_count);
			coll_plan_release(plan);
		}
	}
}

/* Bruck's alltoall, split, on the largest group has 20 million messages and 2^26 slots. */
Test(plans, spread_their_messages_over_the_whole_of_a_large_index)
{
	uint32_t in_quarter[4] = { 0 };

	for (uint32_t i = 0; i < 4000; i++)
		in_quarter[coll_plan_slot(i % 2, 1U << i % 20, i / 20) >> 24 & 3]++;
	for (size_t i = 0; i < COUNT_OF(in_quarter); i++)
		cr_expect_geq(in_quarter[i], 800);
}

/* Blocks that the chosen plans send between nodes, as a multiple of the vector or of a block. */
static double network_traffic(enum fi_coll_kind kind, size_t bytes, uint32_t size,
			      enum layout layout)
{
	struct coll_shape shape = shape_of(size, layout);
	struct coll_call call = call_of(kind, bytes);
	double traffic = 0;

	for (shape.rank = 0; shape.rank < size; shape.rank++) {
		struct coll_plan *plan = plan_of(&shape, &call, NULL);

		for (uint32_t i = 0; i < plan->item_count; i++) {
			const struct coll_item *item = &plan->items[i];

			if (item->kind == COLL_SEND &&
			    (!shape.nodes || coll_domain_of(shape.nodes, 1, item->peer) !=
						     coll_domain_of(shape.nodes, 1, shape.rank)))
				traffic += (double) item->src.count / plan->parts;
		}
		coll_plan_release(plan);
	}
	coll_shape_cleanup(&shape);
	return traffic;
}

/* The smallest vectors are quicker with fewer steps, whatever those send. */
Test(plans, of_4_nodes_of_8_send_no_more_between_nodes_than_4_lone_ranks)
{
	for (size_t bytes = 512; bytes <= 64 * MIB; bytes *= 2)
		cr_expect_leq(network_traffic(FI_COLL_ALLREDUCE, bytes, 32, NODES_OF_EIGHT),
			      network_traffic(FI_COLL_ALLREDUCE, bytes, 4, LONE_RANKS));
	cr_expect_eq(network_traffic(FI_COLL_ALLREDUCE, 16 * MIB, 32, NODES_OF_EIGHT), 2 * 3);
}

Test(plans, of_two_levels_carry_a_block_into_each_node_only_once)
{
	/* 30 ranks lie round robin on 4 nodes. */
	cr_expect_eq(network_traffic(FI_COLL_BROADCAST, 8, 30, ROUND_ROBIN), 3);
	cr_expect_eq(network_traffic(FI_COLL_REDUCE, 8, 30, ROUND_ROBIN), 3);
	cr_expect_eq(network_traffic(FI_COLL_ALLGATHER, MIB, 30, ROUND_ROBIN), 3 * 30);
	cr_expect_eq(network_traffic(FI_COLL_REDUCE_SCATTER, MIB, 30, ROUND_ROBIN), 3 * 30);
}
