/* SPDX-License-Identifier: BSD-2-Clause */
/* Shows that the checker rejects broken plans, each for the right reason. */
#include "support.h"

#include <rdma/fi_errno.h>

#define IN(block) ((struct coll_range){ COLL_INPUT, block, 1 })
#define OUT(block) ((struct coll_range){ COLL_RESULT, block, 1 })
#define TMP(block) ((struct coll_range){ COLL_SCRATCH, block, 1 })

static struct coll_check check;
static char error[ERROR_SIZE];

static void clean_up(void)
{
	coll_check_cleanup(&check);
}

TestSuite(checker, .fini = clean_up);

/* Starts from plans that pass. */
static void start(enum fi_coll_kind kind, const char *name, uint32_t size, const bool *in_place)
{
	struct coll_shape shape = shape_of(size, ONE_NODE);
	struct coll_call call = call_of(kind, 64);
	struct coll_choice choice = choice_of(&shape, &call, name);

	coll_check_cleanup(&check);
	cr_assert_eq(coll_check_init(&check, &shape, &call, &choice, in_place), 0);
	cr_assert_eq(coll_check_run(&check, error, sizeof(error)), 0, "%s", error);
}

static struct coll_item *item(uint32_t rank, uint32_t index)
{
	return (struct coll_item *) &check.plans[rank]->items[index];
}

/* A view on which to write another plan for this member; replace() puts it in. */
static const struct coll_view *rewrite(uint32_t rank)
{
	static struct coll_builder builder;
	static struct coll_view view;

	builder = (struct coll_builder){ .parts = check.plans[rank]->parts };
	view = (struct coll_view){ .builder = &builder, .size = check.size, .rank = rank };
	return &view;
}

static void replace(const struct coll_view *view)
{
	coll_plan_release(check.plans[view->rank]);
	check.plans[view->rank] = coll_builder_finish(view->builder);
}

static void expect_rejection(const char *reason)
{
	cr_assert_eq(coll_check_run(&check, error, sizeof(error)), -FI_EINVAL, "passed: %s",
		     reason);
	cr_assert(strstr(error, reason), "\"%s\" lacks \"%s\"", error, reason);
}

Test(checker, rejects_a_send_that_nobody_receives)
{
	start(FI_COLL_BROADCAST, "flat", 3, NULL);
	replace(rewrite(2));
	expect_rejection("rank 0, item 1: has no matching receive on rank 2");
}

Test(checker, rejects_a_receive_that_nobody_sends)
{
	start(FI_COLL_GATHER, "flat", 3, NULL);
	replace(rewrite(1));
	expect_rejection("has no matching send on rank 1");
}

Test(checker, rejects_messages_whose_ends_differ_in_length)
{
	start(FI_COLL_SCATTER, "flat", 3, NULL);
	item(0, 0)->src.count = 2;
	expect_rejection("differs in length");

	start(FI_COLL_SCATTERV, "flat", 3, NULL);
	item(0, 0)->src.first = 2;
	expect_rejection("differs in length");

	start(FI_COLL_ALLTOALLV, "flat", 3, NULL);
	item(0, 0)->src.first = 0;
	expect_rejection("differs in length");
}

Test(checker, rejects_data_that_changes_its_index_where_lengths_differ)
{
	start(FI_COLL_REDUCE_SCATTERV, "flat", 2, NULL);
	item(0, 1)->src.first = 1;
	expect_rejection("operands of different lengths");
}

Test(checker, rejects_plans_that_need_buffering)
{
	static const bool in_place[] = { true, true };

	start(FI_COLL_ALLREDUCE, "flat", 2, in_place);
	for (uint32_t rank = 0; rank < 2; rank++) {
		const struct coll_view *view = rewrite(rank);

		coll_send(view, 1 - rank, OUT(0));
		coll_recv_reduce(view, 1 - rank, OUT(0), OUT(0), COLL_FINAL);
		replace(view);
	}
	expect_rejection("deadlocks");
}

Test(checker, rejects_plans_that_all_list_a_receive_first)
{
	start(FI_COLL_ALLTOALL, "flat", 3, NULL);
	for (uint32_t rank = 0; rank < 3; rank++) {
		const struct coll_view *view = rewrite(rank);

		cr_assert_eq(coll_check_run(&check, error, sizeof(error)), 0, "%s", error);
		coll_recv(view, coll_behind(view, 1), OUT(coll_behind(view, 1)));
		coll_send(view, coll_ahead(view, 1), IN(coll_ahead(view, 1)));
		coll_send(view, coll_ahead(view, 2), IN(coll_ahead(view, 2)));
		coll_recv(view, coll_behind(view, 2), OUT(coll_behind(view, 2)));
		coll_copy_blocks(view, OUT(rank), IN(rank));
		replace(view);
	}
	expect_rejection("rank 0, item 0: stalls in program order");
}

Test(checker, rejects_parts_where_there_is_no_vector)
{
	start(FI_COLL_ALLTOALL, "flat", 2, NULL);
	check.plans[0]->parts = check.plans[1]->parts = 2;
	expect_rejection("has no vector");
}

Test(checker, rejects_an_input_that_counts_twice)
{
	const struct coll_view *view;

	start(FI_COLL_REDUCE, "flat", 2, NULL);
	view = rewrite(0);
	coll_recv(view, 1, TMP(0));
	coll_reduce(view, OUT(0), IN(0), IN(0), COLL_FINAL);
	replace(view);
	expect_rejection("each of its inputs exactly once");
}

Test(checker, rejects_a_block_from_the_wrong_place)
{
	start(FI_COLL_ALLTOALL, "flat", 3, NULL);
	item(1, 0)->src.first = 0;
	expect_rejection("rank 2: block 1 of the result does not hold");

	start(FI_COLL_REDUCE_SCATTER, "flat", 3, NULL);
	item(1, 0)->src.first = 0;
	expect_rejection("combines block 2 with block 0");
}

Test(checker, rejects_a_result_that_is_never_written)
{
	start(FI_COLL_ALLGATHER, "flat", 1, NULL);
	replace(rewrite(0));
	expect_rejection("is never written");
}

Test(checker, rejects_operands_out_of_rank_order)
{
	start(FI_COLL_REDUCE, "flat", 3, NULL);
	check.commutative = false;
	expect_rejection("not combined in rank order");
}

Test(checker, rejects_an_allreduce_whose_members_differ)
{
	start(FI_COLL_ALLREDUCE, "recursive_doubling", 2, NULL);
	item(1, 1)->flags ^= COLL_MESSAGE_LEFT;
	expect_rejection("another expression than on rank 0");
}

Test(checker, rejects_another_tree_in_reproducible_mode)
{
	start(FI_COLL_ALLREDUCE, "knomial", 4, NULL);
	check.reproducible = true;
	expect_rejection("not the fixed tree");

	start(FI_COLL_SCAN, "chain", 4, NULL);
	check.reproducible = true;
	expect_rejection("not the fixed tree");
}

Test(checker, rejects_a_final_flag_that_is_missing_or_early)
{
	start(FI_COLL_REDUCE, "flat", 3, NULL);
	item(0, 1)->flags = 0;
	expect_rejection("item 1: is wrong about being final");
	item(0, 0)->flags = COLL_FINAL;
	expect_rejection("item 0: is wrong about being final");

	start(FI_COLL_SCAN, "chain", 2, NULL);
	item(0, 1)->flags = 0;
	expect_rejection("not by a final copy");
	item(1, 0)->flags |= COLL_FINAL;
	expect_rejection("is wrong about being final");
}

Test(checker, rejects_a_read_of_what_was_never_written)
{
	start(FI_COLL_ALLGATHER, "flat", 1, NULL);
	check.plans[0]->scratch_lanes = check.plans[0]->scratch_width = 1;
	item(0, 0)->src = TMP(0);
	expect_rejection("reads a block that holds nothing");
}

Test(checker, rejects_a_write_to_the_input)
{
	const struct coll_view *view;

	start(FI_COLL_GATHER, "flat", 2, NULL);
	item(0, 0)->dst = IN(0);
	expect_rejection("writes to the input");

	start(FI_COLL_BROADCAST, "flat", 2, NULL);
	view = rewrite(0);
	coll_recv(view, 1, OUT(0));
	replace(view);
	expect_rejection("writes to the input");
}

Test(checker, rejects_blocks_that_a_member_does_not_have)
{
	start(FI_COLL_GATHER, "flat", 2, NULL);
	item(1, 0)->src = OUT(1);
	expect_rejection("does not have");

	start(FI_COLL_ALLGATHER, "bruck", 3, NULL);
	check.plans[0]->scratch_width--;
	expect_rejection("does not have");
}

Test(checker, rejects_several_blocks_in_a_split_plan)
{
	start(FI_COLL_ALLGATHER, "bruck", 4, NULL);
	check.split = true;
	expect_rejection("several blocks in a split plan");
}

/* In each, one range is changed behind the builder's back, so that an edge is missing. */
Test(checker, rejects_each_kind_of_hazard_without_an_edge)
{
	start(FI_COLL_ALLGATHER, "flat", 2, NULL);
	item(0, 2)->src = OUT(1);
	expect_rejection("item 2: races with item 1");

	start(FI_COLL_ALLGATHER, "flat", 2, NULL);
	item(0, 0)->src = OUT(1);
	expect_rejection("item 0: races with item 1");

	start(FI_COLL_ALLGATHER, "flat", 2, NULL);
	item(0, 2)->dst = OUT(1);
	expect_rejection("item 2: races with item 1");
}

Test(checker, rejects_a_plan_that_ignores_being_in_place)
{
	static const bool in_place[] = { true, false };

	start(FI_COLL_ALLREDUCE, "flat", 2, NULL);
	check.in_place = in_place;
	expect_rejection("races");
}

Test(checker, rejects_twins_with_a_write_between_them)
{
	const struct coll_view *view;

	start(FI_COLL_ALLREDUCE, "flat", 2, NULL);
	view = rewrite(0);
	coll_send(view, 1, OUT(0));
	coll_recv(view, 1, OUT(0));
	coll_send(view, 1, OUT(0));
	replace(view);
	item(0, 2)->first_twin = 0;
	item(0, 0)->fanout = item(0, 2)->fanout = 2;
	expect_rejection("twin that sends other data");
}

Test(checker, rejects_wrong_bookkeeping)
{
	start(FI_COLL_BROADCAST, "flat", 3, NULL);
	item(0, 1)->fanout = 1;
	expect_rejection("miscounts its twins");

	start(FI_COLL_BROADCAST, "flat", 3, NULL);
	check.plans[1]->only_sends = true;
	expect_rejection("whether it only sends");

	start(FI_COLL_BROADCAST, "chain", 3, NULL);
	item(1, 0)->successor_count = 0;
	expect_rejection("miscounts what it waits for");

	start(FI_COLL_BROADCAST, "flat", 3, NULL);
	item(1, 0)->peer = 1;
	expect_rejection("no other member");
}

Test(checker, rejects_a_barrier_that_does_not_pass_on_what_it_heard)
{
	const struct coll_view *view;

	start(FI_COLL_BARRIER, "central", 3, NULL);
	view = rewrite(0);
	coll_await(view, 1);
	coll_signal(view, 1);
	coll_await(view, 2);
	coll_signal(view, 2);
	replace(view);
	expect_rejection("rank 1: may leave before rank 2 has arrived");
}
