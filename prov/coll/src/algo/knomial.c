/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * K-nomial trees: counting from the root in base k, a member's parent is its own number with the
 * lowest non-zero digit cleared. Radix 2 is the binomial tree, and the `central` barrier's radix
 * makes it one level for up to 64 members.
 *
 * Cost: ceil(log_k p) steps, in each of which a parent exchanges n bytes with k - 1 children.
 * Barrier and allreduce go up the tree and then down.
 * Source: the k-nomial trees of Open MPI, MPICH and UCC.
 */
#include "algo/phases.h"

#define RADIX 4

void coll_knomial_family(const struct coll_view *view, uint32_t radix, uint32_t root,
			 struct coll_family *family)
{
	uint32_t place = coll_behind(view, root), left = view->size - place, digit;

	family->child_count = 0;
	for (digit = 1; digit < view->size && place % (digit * radix) == 0; digit *= radix) {
		for (uint32_t gap = digit; gap < digit * radix && gap < left; gap += digit)
			family->children[family->child_count++] =
				(struct coll_subtree){ coll_ahead(view, gap),
						       digit < left - gap ? digit : left - gap };
	}
	family->parent = place ? coll_behind(view, place % (digit * radix)) : COLL_NOBODY;
	family->reach = digit < left ? digit : left;
}

void coll_knomial_fan_in(const struct coll_view *view, uint32_t radix)
{
	struct coll_family family;

	coll_knomial_family(view, radix, 0, &family);
	for (uint32_t i = 0; i < family.child_count; i++)
		coll_await(view, family.children[i].head);
	if (family.parent != COLL_NOBODY)
		coll_signal(view, family.parent);
}

void coll_knomial_fan_out(const struct coll_view *view, uint32_t radix)
{
	struct coll_family family;

	coll_knomial_family(view, radix, 0, &family);
	if (family.parent != COLL_NOBODY)
		coll_await(view, family.parent);
	for (uint32_t i = family.child_count; i-- > 0;)
		coll_signal(view, family.children[i].head);
}

void coll_knomial_broadcast(const struct coll_view *view, uint32_t radix, uint32_t root,
			    struct coll_range data)
{
	struct coll_family family;

	coll_knomial_family(view, radix, root, &family);
	if (family.parent != COLL_NOBODY)
		coll_recv(view, family.parent, data);
	for (uint32_t i = family.child_count; i-- > 0;)
		coll_send(view, family.children[i].head, data);
}

struct coll_range coll_knomial_reduce(const struct coll_view *view, uint32_t radix, uint32_t root,
				      struct coll_range src, struct coll_range dst)
{
	struct coll_family family;
	struct coll_range sum = src;

	coll_knomial_family(view, radix, root, &family);
	for (uint32_t i = 0; i < family.child_count; i++) {
		coll_recv_reduce(view, family.children[i].head, dst, sum,
				 coll_final_if(view->rank == root && i == family.child_count - 1));
		sum = dst;
	}
	if (family.parent != COLL_NOBODY)
		coll_send(view, family.parent, sum);
	return sum;
}

static void barrier(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_knomial_fan_in(view, RADIX);
	coll_knomial_fan_out(view, RADIX);
}

static void central_barrier(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_knomial_fan_in(view, COLL_MAX_RADIX);
	coll_knomial_fan_out(view, COLL_MAX_RADIX);
}

static void broadcast(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_knomial_broadcast(view, RADIX, task->root, task->result);
}

static void binomial_broadcast(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_knomial_broadcast(view, 2, task->root, task->result);
}

static void reduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_knomial_reduce(view, RADIX, task->root, task->input, coll_sums(view, task));
}

static void allreduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_knomial_reduce(view, RADIX, 0, task->input, task->result);
	coll_knomial_broadcast(view, RADIX, 0, task->result);
}

static void broadcast_cost(struct coll_cost *cost)
{
	coll_cost_tree(cost, &cost->group, COLL_COST_SENDS | COLL_COST_SAME_DATA, RADIX, 1, 0);
}

static void binomial_cost(struct coll_cost *cost)
{
	coll_cost_tree(cost, &cost->group, COLL_COST_SENDS | COLL_COST_SAME_DATA, 2, 1, 0);
}

static void reduce_cost(struct coll_cost *cost)
{
	coll_cost_tree(cost, &cost->group, COLL_COST_RECEIVES | COLL_COST_REDUCES, RADIX, 1, 0);
}

static void allreduce_cost(struct coll_cost *cost)
{
	reduce_cost(cost);
	broadcast_cost(cost);
}

static void central_cost(struct coll_cost *cost)
{
	coll_cost_tree(cost, &cost->group, COLL_COST_RECEIVES, COLL_MAX_RADIX, 0, 0);
	coll_cost_tree(cost, &cost->group, COLL_COST_SENDS, COLL_MAX_RADIX, 0, 0);
}

const struct coll_algo coll_barrier_knomial = { "knomial", .build = barrier,
						.cost = allreduce_cost };
const struct coll_algo coll_barrier_central = { "central", .build = central_barrier,
						.cost = central_cost };
const struct coll_algo coll_broadcast_knomial = { "knomial", .build = broadcast,
						  .cost = broadcast_cost };
const struct coll_algo coll_broadcast_binomial = { "binomial", .build = binomial_broadcast,
						   .cost = binomial_cost };

const struct coll_algo coll_reduce_knomial = {
	.name = "knomial",
	.build = reduce,
	.cost = reduce_cost,
	.needs = COLL_NEEDS_ANY_ORDER,
	.lanes = 1,
};

const struct coll_algo coll_allreduce_knomial = {
	.name = "knomial",
	.build = allreduce,
	.cost = allreduce_cost,
	.needs = COLL_NEEDS_ANY_TREE,
};
