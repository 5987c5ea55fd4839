/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Flat plans: every member sends straight to those who need its data.
 *
 * Cost: one step, with p - 1 messages at the busiest member. Shared memory writes a block once for
 * all its readers, and when members outnumber cores each needs the processor only once or twice.
 * `central` allreduce takes two steps but only 2(p - 1) messages in all.
 * Source: the linear algorithms that every MPI library has.
 */
#include "algo/phases.h"

static void send_to_all(const struct coll_view *view, struct coll_range data)
{
	for (uint32_t i = 1; i < view->size; i++)
		coll_send(view, coll_ahead(view, i), data);
}

static void send_shares(const struct coll_view *view, struct coll_range all)
{
	for (uint32_t i = 1; i < view->size; i++)
		coll_send(view, coll_ahead(view, i), coll_share(view, all, coll_ahead(view, i)));
}

static void collect_shares(const struct coll_view *view, struct coll_range own,
			   struct coll_range all)
{
	for (uint32_t i = 1; i < view->size; i++)
		coll_recv(view, coll_behind(view, i), coll_share(view, all, coll_behind(view, i)));
	coll_copy_blocks(view, coll_share(view, all, view->rank), own);
}

/* Left to choose, a member starts from its own data, which takes no scratch and no copy. */
static void combine(const struct coll_view *view, struct coll_range src, struct coll_range dst,
		    bool ordered)
{
	if (ordered) {
		coll_fixed_tree_combine(view, src, dst);
		return;
	}
	for (uint32_t i = 1; i < view->size; i++)
		coll_recv_reduce(view, coll_behind(view, i), dst, i == 1 ? src : dst,
				 coll_final_if(i == view->size - 1));
}

void coll_flat_broadcast(const struct coll_view *view, uint32_t root, struct coll_range data)
{
	if (view->rank == root)
		send_to_all(view, data);
	else
		coll_recv(view, root, data);
}

void coll_flat_reduce(const struct coll_view *view, uint32_t root, struct coll_range src,
		      struct coll_range dst, bool ordered)
{
	if (view->rank == root)
		combine(view, src, dst, ordered);
	else
		coll_send(view, root, src);
}

void coll_flat_scatter(const struct coll_view *view, uint32_t root, struct coll_range all,
		       struct coll_range own)
{
	if (view->rank != root) {
		coll_recv(view, root, own);
		return;
	}
	send_shares(view, all);
	coll_copy_blocks(view, own, coll_share(view, all, root));
}

void coll_flat_gather(const struct coll_view *view, uint32_t root, struct coll_range own,
		      struct coll_range all)
{
	if (view->rank == root)
		collect_shares(view, own, all);
	else
		coll_send(view, root, own);
}

void coll_flat_allgather(const struct coll_view *view, struct coll_range own, struct coll_range all)
{
	coll_flat_spread(view, own, all, COLL_NOBODY);
}

void coll_flat_spread(const struct coll_view *view, struct coll_range own, struct coll_range all,
		      uint32_t sated)
{
	for (uint32_t i = 1; i < view->size; i++) {
		if (coll_ahead(view, i) != sated)
			coll_send(view, coll_ahead(view, i), own);
	}
	if (view->rank != sated)
		collect_shares(view, own, all);
}

void coll_flat_reduce_scatter(const struct coll_view *view, struct coll_range src,
			      struct coll_range own, bool ordered)
{
	send_shares(view, src);
	combine(view, coll_share(view, src, view->rank), own, ordered);
}

static void barrier(const struct coll_view *view, const struct coll_algo_task *task)
{
	for (uint32_t i = 1; i < view->size; i++)
		coll_signal(view, coll_ahead(view, i));
	for (uint32_t i = 1; i < view->size; i++)
		coll_await(view, coll_behind(view, i));
}

static void broadcast(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_flat_broadcast(view, task->root, task->result);
}

static void alltoall(const struct coll_view *view, const struct coll_algo_task *task)
{
	send_shares(view, task->input);
	collect_shares(view, coll_share(view, task->input, view->rank), task->result);
}

/* All members must compute one expression, so they follow the fixed tree even if they need not. */
static void allreduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct coll_range sum = coll_next_sum(view, task->input, task->result, 1);

	send_to_all(view, task->input);
	coll_fixed_tree_combine(view, task->input, sum);
	coll_copy_blocks(view, task->result, sum);
}

static void central_allreduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_flat_reduce(view, 0, task->input, task->result, task->ordered);
	coll_flat_broadcast(view, 0, task->result);
}

static void allgather(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_flat_allgather(view, task->input, task->result);
}

static void reduce_scatter(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_flat_reduce_scatter(view, task->input, task->result, task->ordered);
}

static void reduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_flat_reduce(view, task->root, task->input, task->result, task->ordered);
}

static void scatter(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_flat_scatter(view, task->root, task->input, task->result);
}

static void gather(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_flat_gather(view, task->root, task->input, task->result);
}

static void alltoall_cost(struct coll_cost *cost)
{
	coll_cost_flat(cost, &cost->group, COLL_COST_SWAPS, 1);
}

static void broadcast_cost(struct coll_cost *cost)
{
	coll_cost_flat(cost, &cost->group, COLL_COST_SENDS | COLL_COST_SAME_DATA, 1);
}

static void allgather_cost(struct coll_cost *cost)
{
	coll_cost_flat(cost, &cost->group, COLL_COST_SWAPS | COLL_COST_SAME_DATA, 1);
}

static void scatter_cost(struct coll_cost *cost)
{
	coll_cost_flat(cost, &cost->group, COLL_COST_SENDS, 1);
}

static void gather_cost(struct coll_cost *cost)
{
	coll_cost_flat(cost, &cost->group, COLL_COST_RECEIVES, 1);
}

static void allreduce_cost(struct coll_cost *cost)
{
	coll_cost_flat(cost, &cost->group,
		       COLL_COST_SWAPS | COLL_COST_SAME_DATA | COLL_COST_REDUCES, 1);
	coll_cost_copy(cost, &cost->group, (cost->group.size - 2) / 2.0);
}

static void reduce_scatter_cost(struct coll_cost *cost)
{
	coll_cost_flat(cost, &cost->group, COLL_COST_SWAPS | COLL_COST_REDUCES, 1);
}

static void reduce_cost(struct coll_cost *cost)
{
	coll_cost_flat(cost, &cost->group, COLL_COST_RECEIVES | COLL_COST_REDUCES, 1);
}

static void central_cost(struct coll_cost *cost)
{
	reduce_cost(cost);
	broadcast_cost(cost);
}

const struct coll_algo coll_barrier_flat = { "flat", .build = barrier, .cost = alltoall_cost };
const struct coll_algo coll_broadcast_flat = { "flat", .build = broadcast, .cost = broadcast_cost };
const struct coll_algo coll_alltoall_flat = { "flat", .build = alltoall, .cost = alltoall_cost };
const struct coll_algo coll_allgather_flat = { "flat", .build = allgather, .cost = allgather_cost };
const struct coll_algo coll_scatter_flat = { "flat", .build = scatter, .cost = scatter_cost };
const struct coll_algo coll_gather_flat = { "flat", .build = gather, .cost = gather_cost };

const struct coll_algo coll_allreduce_flat = {
	.name = "flat",
	.build = allreduce,
	.cost = allreduce_cost,
	.lanes = 1,
	.stack = COLL_STACK_ALWAYS,
};

const struct coll_algo coll_allreduce_central = {
	.name = "central",
	.build = central_allreduce,
	.cost = central_cost,
	.stack = COLL_STACK_IF_ORDERED,
};

const struct coll_algo coll_reduce_scatter_flat = {
	.name = "flat",
	.build = reduce_scatter,
	.cost = reduce_scatter_cost,
	.stack = COLL_STACK_IF_ORDERED,
};

const struct coll_algo coll_reduce_flat = {
	.name = "flat",
	.build = reduce,
	.cost = reduce_cost,
	.stack = COLL_STACK_IF_ORDERED,
};
