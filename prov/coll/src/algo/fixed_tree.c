/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The fixed tree, in which reproducible and non-commutative reductions combine their operands. With
 * 2^k <= p < 2^(k+1), the first p - 2^k pairs of ranks are combined, which leaves 2^k values for a
 * perfect binary tree, all in rank order. Recursive doubling and halving compute it too.
 *
 * `binomial` gives each node of the tree to the root if that lies beneath it, else to its lowest
 * rank. Cost: ceil(log2 p) steps of n bytes; reduce_scatter reduces all p blocks and then scatters
 * them. Source: the pairing step is that of Thakur, Rabenseifner and Gropp (IJHPCA 19(1), 2005).
 */
#include "algo/phases.h"

/* A value that this member holds, or that is still to come from a peer. */
struct operand {
	uint32_t peer;
	struct coll_range range;
};

static struct coll_subtree left_half(struct coll_subtree tree)
{
	uint32_t full = 1U << coll_floor_log2(tree.reach);
	uint32_t rest = tree.reach - full / 2;

	return (struct coll_subtree){ tree.head, rest < full ? rest : full };
}

static struct coll_subtree right_half(struct coll_subtree tree)
{
	uint32_t left = left_half(tree).reach;

	return (struct coll_subtree){ tree.head + left, tree.reach - left };
}

/* Evaluates the tree into dst, with the lanes from `lane` on for its subtrees. */
static struct operand evaluate(const struct coll_view *view, struct coll_subtree tree,
			       struct coll_range src, struct coll_range dst, uint32_t lane)
{
	unsigned int flags = coll_final_if(tree.reach == view->size);
	struct operand left, right;

	if (tree.reach == 1)
		return (struct operand){ tree.head, src };

	left = evaluate(view, left_half(tree), src, coll_lane(view, lane, src), lane);
	right = evaluate(view, right_half(tree), src, coll_lane(view, lane + 1, src), lane + 1);
	if (left.peer != view->rank && right.peer != view->rank) {
		coll_recv(view, left.peer, dst);
		coll_recv_reduce(view, right.peer, dst, dst, flags);
	} else if (right.peer != view->rank) {
		coll_recv_reduce(view, right.peer, dst, left.range, flags);
	} else if (left.peer != view->rank) {
		coll_recv_reduce(view, left.peer, dst, right.range, flags | COLL_MESSAGE_LEFT);
	} else {
		coll_reduce(view, dst, left.range, right.range, flags);
	}
	return (struct operand){ view->rank, dst };
}

void coll_fixed_tree_combine(const struct coll_view *view, struct coll_range src,
			     struct coll_range dst)
{
	evaluate(view, (struct coll_subtree){ 0, view->size }, src, dst, 0);
}

static bool holds(struct coll_subtree tree, uint32_t rank)
{
	return rank >= tree.head && rank < tree.head + tree.reach;
}

static uint32_t owner(struct coll_subtree tree, uint32_t root)
{
	return holds(tree, root) ? root : tree.head;
}

/* This member's part in reducing a subtree that holds it. Returns its latest sum. */
static struct coll_range climb(const struct coll_view *view, struct coll_subtree tree,
			       uint32_t root, struct coll_range src, struct coll_range dst)
{
	struct coll_subtree near, far;
	struct coll_range sum;
	uint32_t peer;

	if (tree.reach == 1)
		return src;
	near = holds(left_half(tree), view->rank) ? left_half(tree) : right_half(tree);
	far = near.head == tree.head ? right_half(tree) : left_half(tree);
	peer = owner(far, root);

	sum = climb(view, near, root, src, dst);
	if (owner(tree, root) == view->rank) {
		coll_recv_reduce(view, peer, dst, sum,
				 coll_in_order(view, peer) |
					 coll_final_if(tree.reach == view->size));
		return dst;
	}
	if (owner(near, root) == view->rank)
		coll_send(view, peer, sum);
	return sum;
}

static void reduce(const struct coll_view *view, const struct coll_algo_task *task)
{
	climb(view, (struct coll_subtree){ 0, view->size }, task->root, task->input,
	      coll_sums(view, task));
}

static void reduce_scatter(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct coll_range sums = coll_lane(view, 0, task->input);

	climb(view, (struct coll_subtree){ 0, view->size }, 0, task->input, sums);
	coll_binomial_scatter(view, 0, sums, task->result);
}

static void reduce_cost(struct coll_cost *cost)
{
	coll_cost_tree(cost, &cost->group, COLL_COST_RECEIVES | COLL_COST_REDUCES, 2, 1, 0);
}

static void reduce_scatter_cost(struct coll_cost *cost)
{
	coll_cost_tree(cost, &cost->group, COLL_COST_RECEIVES | COLL_COST_REDUCES, 2,
		       cost->group.size, 0);
	coll_cost_tree(cost, &cost->group, COLL_COST_SENDS, 2, 0, 1);
}

const struct coll_algo coll_reduce_binomial = { "binomial", .build = reduce, .cost = reduce_cost,
						.lanes = 1 };

const struct coll_algo coll_reduce_scatter_binomial = {
	.name = "binomial",
	.build = reduce_scatter,
	.cost = reduce_scatter_cost,
	.bundles = true,
	.lanes = 1,
};
