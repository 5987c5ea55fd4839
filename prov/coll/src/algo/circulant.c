/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Circulant reduce-scatter and allgather. The skips are p halved again and again, rounding up. In
 * each round of reduce-scatter a member hands the far half of the shares that it still holds to the
 * member one skip ahead; allgather runs the rounds backwards. Shares keep their index, so nothing
 * is rotated, and a run that wraps past the last rank goes as two messages. Allreduce is one and
 * then the other; broadcast and reduce have a binomial scatter or gather as their other half.
 *
 * Cost: ceil(log2 p) rounds for any p, in which a member sends p - 1 shares in all.
 * Source: Traeff, "Optimal, Non-pipelined Reduce-scatter and Allreduce Algorithms"
 * (arXiv:2410.14234, 2024; doi:10.34726/10760).
 */
#include "algo/phases.h"

static uint32_t skip(const struct coll_view *view, uint32_t halvings)
{
	return ((view->size - 1) >> halvings) + 1;
}

static void move_shares(const struct coll_view *view,
			void (*transfer)(const struct coll_view *, uint32_t, struct coll_range),
			uint32_t peer, struct coll_range all, uint32_t head, uint32_t reach)
{
	struct coll_runs runs = coll_runs_of(view, head, reach);

	for (uint32_t i = 0; i < runs.count; i++)
		transfer(view, peer, coll_shares(view, all, runs.run[i].head, runs.run[i].reach));
}

/* The member `sated`, if any, has every share already. */
static void spread(const struct coll_view *view, struct coll_range own, struct coll_range all,
		   uint32_t sated)
{
	for (uint32_t round = coll_ceil_log2(view->size); round > 0; round--) {
		uint32_t held = skip(view, round), reach = skip(view, round - 1) - held;
		uint32_t to = coll_behind(view, held), from = coll_ahead(view, held);

		if (to != sated && reach == 1)
			coll_send(view, to, own);
		else if (to != sated)
			move_shares(view, coll_send, to, all, view->rank, reach);
		if (view->rank != sated)
			move_shares(view, coll_recv, from, all, from, reach);
		if (held == 1)
			coll_copy_blocks(view, coll_share(view, all, view->rank), own);
	}
}

void coll_circulant_allgather(const struct coll_view *view, struct coll_range own,
			      struct coll_range all)
{
	spread(view, own, all, COLL_NOBODY);
}

static void reduce_shares(const struct coll_view *view, uint32_t peer, struct coll_range dst,
			  struct coll_range src, uint32_t reach)
{
	struct coll_runs runs = coll_runs_of(view, view->rank, reach);

	for (uint32_t i = 0; i < runs.count; i++) {
		struct coll_subtree run = runs.run[i];

		coll_recv_reduce(view, peer, coll_shares(view, dst, run.head, run.reach),
				 coll_shares(view, src, run.head, run.reach), 0);
	}
}

void coll_circulant_reduce_scatter(const struct coll_view *view, struct coll_range src,
				   struct coll_range work, struct coll_range own)
{
	for (uint32_t round = 1; round <= coll_ceil_log2(view->size); round++) {
		uint32_t kept = skip(view, round), reach = skip(view, round - 1) - kept;
		uint32_t to = coll_ahead(view, kept), from = coll_behind(view, kept);
		uint32_t last = coll_ahead(view, kept - 1);

		move_shares(view, coll_send, to, src, to, reach);
		if (kept == 1)
			coll_recv_reduce(view, from, own, coll_share(view, src, view->rank),
					 COLL_FINAL);
		else
			reduce_shares(view, from, work, src, reach);
		/* An odd number of shares leaves one that is neither sent nor reduced. */
		if (reach < kept)
			coll_copy_blocks(view, coll_share(view, work, last),
					 coll_share(view, src, last));
		src = work;
	}
}

void coll_circulant_cost(struct coll_cost *cost, const struct coll_team *team, unsigned int flags,
			 double blocks)
{
	for (uint32_t held = team->size; held > 1; held = (held + 1) / 2) {
		uint32_t reach = held / 2;

		coll_cost_step(cost, team,
			       (struct coll_step){ flags | COLL_COST_SWAPS,
						   .blocks = reach * blocks,
						   .distance = held - reach });
	}
}

/* Between two members, nothing beats one message. */
void coll_bulk_broadcast(const struct coll_view *view, uint32_t root, struct coll_range data)
{
	struct coll_range own = coll_share(view, data, view->rank);

	if (view->size == 2) {
		coll_flat_broadcast(view, root, data);
		return;
	}
	coll_binomial_scatter(view, root, data, own);
	spread(view, own, data, root);
}

void coll_bulk_reduce(const struct coll_view *view, uint32_t root, struct coll_range src,
		      struct coll_range dst)
{
	struct coll_range own = coll_share(view, dst, view->rank);

	if (view->size == 2) {
		coll_flat_reduce(view, root, src, dst, false);
		return;
	}
	coll_circulant_reduce_scatter(view, src, dst, own);
	coll_binomial_gather(view, root, own, dst);
}

void coll_bulk_cost(struct coll_cost *cost, const struct coll_team *team, unsigned int flags)
{
	if (team->size == 2) {
		coll_cost_flat(cost, team, flags, 2);
		return;
	}
	coll_cost_tree(cost, team, flags & COLL_COST_SWAPS, 2, 0, 1);
	coll_circulant_cost(cost, team, flags & COLL_COST_REDUCES, 1);
}

void coll_circulant_allreduce(const struct coll_view *view, struct coll_range src,
			      struct coll_range dst)
{
	struct coll_range own = coll_share(view, dst, view->rank);

	coll_circulant_reduce_scatter(view, src, dst, own);
	coll_circulant_allgather(view, own, dst);
}

static void allgather(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_circulant_allgather(view, task->input, task->result);
}

static void reduce_scatter(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_circulant_reduce_scatter(view, task->input, coll_lane(view, 0, task->input),
				      task->result);
}

static void broadcast(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_bulk_broadcast(view, task->root, task->result);
}

static void reduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_bulk_reduce(view, task->root, task->input, coll_sums(view, task));
}

static void allreduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_circulant_allreduce(view, task->input, task->result);
}

static void allgather_cost(struct coll_cost *cost)
{
	coll_circulant_cost(cost, &cost->group, 0, 1);
}

static void reduce_scatter_cost(struct coll_cost *cost)
{
	coll_circulant_cost(cost, &cost->group, COLL_COST_REDUCES, 1);
}

static void broadcast_cost(struct coll_cost *cost)
{
	coll_bulk_cost(cost, &cost->group, COLL_COST_SENDS);
}

static void reduce_cost(struct coll_cost *cost)
{
	coll_bulk_cost(cost, &cost->group, COLL_COST_RECEIVES | COLL_COST_REDUCES);
}

static void allreduce_cost(struct coll_cost *cost)
{
	reduce_scatter_cost(cost);
	allgather_cost(cost);
}

const struct coll_algo coll_allgather_circulant = {
	.name = "circulant",
	.build = allgather,
	.cost = allgather_cost,
	.bundles = true,
};

const struct coll_algo coll_reduce_scatter_circulant = {
	.name = "circulant",
	.build = reduce_scatter,
	.cost = reduce_scatter_cost,
	.needs = COLL_NEEDS_ANY_ORDER,
	.bundles = true,
	.lanes = 1,
};

const struct coll_algo coll_broadcast_scatter_allgather = {
	.name = "scatter_allgather",
	.build = broadcast,
	.cost = broadcast_cost,
	.cut = COLL_CUT_BY_RANK,
	.bundles = true,
};

const struct coll_algo coll_reduce_circulant = {
	.name = "circulant",
	.build = reduce,
	.cost = reduce_cost,
	.needs = COLL_NEEDS_ANY_ORDER,
	.cut = COLL_CUT_BY_RANK,
	.bundles = true,
	.lanes = 1,
};

const struct coll_algo coll_allreduce_circulant = {
	.name = "circulant",
	.build = allreduce,
	.cost = allreduce_cost,
	.needs = COLL_NEEDS_ANY_ORDER,
	.cut = COLL_CUT_BY_RANK,
	.bundles = true,
};
