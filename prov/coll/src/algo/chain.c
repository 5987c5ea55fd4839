/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Chains: data passes from each member to the next. The windows of a large vector follow one
 * another down the chain, which makes it a pipeline.
 *
 * Cost: p - 2 + w steps for w windows. No member sends or receives more than n bytes.
 * Source: the linear pipeline, as in Chan, Heimlich, Purkayastha and van de Geijn (CCPE 19, 2007).
 */
#include "algo/phases.h"

static void broadcast(const struct coll_view *view, const struct coll_algo_task *task)
{
	if (view->rank != task->root)
		coll_recv(view, coll_behind(view, 1), task->result);
	if (coll_ahead(view, 1) != task->root)
		coll_send(view, coll_ahead(view, 1), task->result);
}

static void reduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct coll_range sum = task->input;

	if (coll_behind(view, 1) != task->root) {
		sum = coll_sums(view, task);
		coll_recv_reduce(view, coll_behind(view, 1), sum, task->input,
				 coll_final_if(view->rank == task->root));
	}
	if (view->rank != task->root)
		coll_send(view, coll_ahead(view, 1), sum);
}

static void scan(const struct coll_view *view, const struct coll_algo_task *task)
{
	if (view->rank == 0) {
		coll_send(view, 1, task->input);
		coll_copy_final(view, task->result, task->input);
		return;
	}
	coll_recv_reduce(view, view->rank - 1, task->result, task->input, COLL_MESSAGE_LEFT);
	if (view->rank + 1 < view->size)
		coll_send(view, view->rank + 1, task->result);
}

static void exscan(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct coll_range prefix = task->result, sum = coll_lane(view, 0, task->input);
	bool passes_on = view->rank + 1 < view->size;

	if (view->rank == 0) {
		coll_send(view, 1, task->input);
		return;
	}
	if (passes_on)
		prefix = coll_next_sum(view, task->input, task->result, 1);
	coll_recv(view, view->rank - 1, prefix);
	if (passes_on) {
		coll_reduce(view, sum, prefix, task->input, 0);
		coll_send(view, view->rank + 1, sum);
	}
	if (view->rank == 1)
		coll_copy_final(view, task->result, prefix);
	else
		coll_copy_blocks(view, task->result, prefix);
}

static void broadcast_cost(struct coll_cost *cost)
{
	coll_cost_step(cost, &cost->group,
		       (struct coll_step){ COLL_COST_SWAPS, .blocks = 1, .distance = 1,
					   .times = cost->group.size - 1, .is_relay = true });
}

static void reduce_cost(struct coll_cost *cost)
{
	coll_cost_step(cost, &cost->group,
		       (struct coll_step){ COLL_COST_SWAPS | COLL_COST_REDUCES, .blocks = 1,
					   .distance = 1, .times = cost->group.size - 1,
					   .is_relay = true });
}

const struct coll_algo coll_broadcast_chain = { "chain", .build = broadcast,
						.cost = broadcast_cost };

const struct coll_algo coll_reduce_chain = {
	.name = "chain",
	.build = reduce,
	.cost = reduce_cost,
	.needs = COLL_NEEDS_ANY_ORDER,
	.lanes = 1,
};

const struct coll_algo coll_scan_chain = { "chain", .build = scan, .cost = reduce_cost,
					   .needs = COLL_NEEDS_ANY_TREE };

const struct coll_algo coll_exscan_chain = {
	.name = "chain",
	.build = exscan,
	.cost = reduce_cost,
	.needs = COLL_NEEDS_ANY_TREE,
	.lanes = 2,
};
