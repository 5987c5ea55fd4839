/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Split reductions: each member reduces one part of the vector, straight from the others, and then
 * sends it straight to those who need it.
 *
 * Cost: two steps of p - 1 messages. A member sends 2n(p - 1)/p bytes and reduces n(p - 1)/p.
 * Source: Rabenseifner's reduce-scatter and allgather (ICCS 2004), with both halves flat.
 */
#include "algo/phases.h"

static void allreduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct coll_range own = coll_share(view, task->result, view->rank);

	coll_flat_reduce_scatter(view, task->input, own, task->ordered);
	coll_flat_allgather(view, own, task->result);
}

static void reduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct coll_range own = coll_share(view, coll_sums(view, task), view->rank);

	coll_flat_reduce_scatter(view, task->input, own, task->ordered);
	coll_flat_gather(view, task->root, own, task->result);
}

static void allreduce_cost(struct coll_cost *cost)
{
	coll_cost_flat(cost, &cost->group, COLL_COST_SWAPS | COLL_COST_REDUCES, 1);
	coll_cost_flat(cost, &cost->group, COLL_COST_SWAPS | COLL_COST_SAME_DATA, 1);
}

static void reduce_cost(struct coll_cost *cost)
{
	coll_cost_flat(cost, &cost->group, COLL_COST_SWAPS | COLL_COST_REDUCES, 1);
	coll_cost_flat(cost, &cost->group, COLL_COST_RECEIVES, 1);
}

const struct coll_algo coll_allreduce_split = {
	.name = "split",
	.build = allreduce,
	.cost = allreduce_cost,
	.cut = COLL_CUT_BY_RANK,
	.stack = COLL_STACK_IF_ORDERED,
};

const struct coll_algo coll_reduce_split = {
	.name = "split",
	.build = reduce,
	.cost = reduce_cost,
	.cut = COLL_CUT_BY_RANK,
	.lanes = 1,
	.stack = COLL_STACK_IF_ORDERED,
};
