/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Scan by recursive doubling: in round k a member sends its sum 2^k ranks up, and puts the sum from
 * 2^k ranks down before its own. An exclusive scan first moves every input one rank up. This is the
 * fixed form of a scan in reproducible mode.
 *
 * Cost: ceil(log2 p) rounds of n bytes; at most one more for the exclusive scan.
 * Source: Hillis and Steele (CACM 29(12), 1986).
 */
#include "algo/phases.h"

static void prefix_sums(const struct coll_view *view, struct coll_range src, struct coll_range dst)
{
	uint32_t steps_left = coll_ceil_log2(view->rank + 1);
	struct coll_range sum = src;

	for (uint32_t distance = 1; distance < view->size; distance *= 2) {
		struct coll_range next = dst;

		if (view->rank + distance < view->size) {
			coll_send(view, view->rank + distance, sum);
			next = coll_next_sum(view, sum, dst, steps_left);
		}
		if (view->rank >= distance) {
			coll_recv_reduce(view, view->rank - distance, next, sum, COLL_MESSAGE_LEFT);
			sum = next;
			steps_left--;
		}
	}
	if (view->rank == 0)
		coll_copy_final(view, dst, sum);
	else
		coll_copy_blocks(view, dst, sum);
}

static void scan(const struct coll_view *view, const struct coll_algo_task *task)
{
	prefix_sums(view, task->input, task->result);
}

static void exscan(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct coll_view upper = { view->builder, view->size - 1, view->rank - 1, .offset = 1 };
	struct coll_range shifted = task->result;

	if (view->rank + 1 < view->size) {
		coll_send(view, view->rank + 1, task->input);
		shifted = coll_next_sum(view, task->input, task->result, 1);
	}
	if (view->rank == 0)
		return;
	coll_recv(view, view->rank - 1, shifted);
	prefix_sums(&upper, shifted, task->result);
}

static void scan_cost(struct coll_cost *cost)
{
	coll_cost_rounds(cost, &cost->group, COLL_COST_REDUCES, 1, 0);
}

static void exscan_cost(struct coll_cost *cost)
{
	coll_cost_step(cost, &cost->group,
		       (struct coll_step){ COLL_COST_SWAPS, .blocks = 1, .distance = 1 });
	scan_cost(cost);
}

const struct coll_algo coll_scan_doubling = { "recursive_doubling", .build = scan,
					      .cost = scan_cost, .lanes = 2 };
const struct coll_algo coll_exscan_doubling = { "recursive_doubling", .build = exscan,
						.cost = exscan_cost, .lanes = 2 };
