/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Rings: each share travels once round the group, and is either copied or added to at each member.
 * Allreduce is a reduce-scatter and then an allgather.
 *
 * Cost: p - 1 steps of one share, always to the same neighbour; twice that for allreduce.
 * Source: Patarasuk and Yuan (JPDC 69(2), 2009).
 */
#include "algo/phases.h"

static void ring_allgather(const struct coll_view *view, struct coll_range own,
			   struct coll_range all)
{
	struct coll_range latest = own;

	for (uint32_t step = 1; step < view->size; step++) {
		coll_send(view, coll_ahead(view, 1), latest);
		latest = coll_share(view, all, coll_behind(view, step));
		coll_recv(view, coll_behind(view, 1), latest);
	}
	coll_copy_blocks(view, coll_share(view, all, view->rank), own);
}

/* Sums on their way are kept in `work`, or in two lanes by turns if that is NULL. */
static void ring_reduce_scatter(const struct coll_view *view, struct coll_range src,
				const struct coll_range *work, struct coll_range own)
{
	struct coll_range sum = coll_share(view, src, coll_behind(view, 1));

	for (uint32_t step = 2; step <= view->size; step++) {
		uint32_t member = coll_behind(view, step);
		struct coll_range share = coll_share(view, src, member);

		coll_send(view, coll_ahead(view, 1), sum);
		if (member == view->rank)
			sum = own;
		else if (work)
			sum = coll_share(view, *work, member);
		else
			sum = coll_lane(view, step % 2, share);
		coll_recv_reduce(view, coll_behind(view, 1), sum, share,
				 coll_final_if(member == view->rank));
	}
}

static void allgather(const struct coll_view *view, const struct coll_algo_task *task)
{
	ring_allgather(view, task->input, task->result);
}

static void reduce_scatter(const struct coll_view *view, const struct coll_algo_task *task)
{
	ring_reduce_scatter(view, task->input, NULL, task->result);
}

static void allreduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct coll_range own = coll_share(view, task->result, view->rank);

	ring_reduce_scatter(view, task->input, &task->result, own);
	ring_allgather(view, own, task->result);
}

static void allgather_cost(struct coll_cost *cost)
{
	coll_cost_step(cost, &cost->group,
		       (struct coll_step){ COLL_COST_SWAPS, .blocks = 1, .distance = 1,
					   .times = cost->group.size - 1 });
}

static void reduce_scatter_cost(struct coll_cost *cost)
{
	coll_cost_step(cost, &cost->group,
		       (struct coll_step){ COLL_COST_SWAPS | COLL_COST_REDUCES, .blocks = 1,
					   .distance = 1, .times = cost->group.size - 1 });
}

static void allreduce_cost(struct coll_cost *cost)
{
	reduce_scatter_cost(cost);
	allgather_cost(cost);
}

const struct coll_algo coll_allgather_ring = { "ring", .build = allgather, .cost = allgather_cost };

const struct coll_algo coll_reduce_scatter_ring = {
	.name = "ring",
	.build = reduce_scatter,
	.cost = reduce_scatter_cost,
	.needs = COLL_NEEDS_ANY_ORDER,
	.lanes = 2,
};

const struct coll_algo coll_allreduce_ring = {
	.name = "ring",
	.build = allreduce,
	.cost = allreduce_cost,
	.needs = COLL_NEEDS_ANY_ORDER,
	.cut = COLL_CUT_BY_RANK,
	.max_members = COLL_MAX_ORDINALS / 2,
};
