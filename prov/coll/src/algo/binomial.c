/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Binomial scatter and gather: a member passes on the blocks of its whole subtree at once. A
 * subtree that wraps past the last rank goes as two messages, so the root never rotates its buffer.
 *
 * Cost: ceil(log2 p) steps, and (p - 1)n bytes at the root.
 * Source: Thakur, Rabenseifner and Gropp (IJHPCA 19(1), 2005).
 */
#include "algo/phases.h"

typedef void (*transfer_fn)(const struct coll_view *view, uint32_t peer, struct coll_range data);

/* Where a member keeps the shares of its subtree. */
struct store {
	const struct coll_view *view;
	struct coll_range all;
	/* The member whose share comes first. */
	uint32_t origin;
};

/* Starting at a member's own share keeps its scratch as small as its subtree. */
static struct store store_in(const struct coll_view *view, uint32_t root, struct coll_range all)
{
	bool packed = view->rank != root && view->builder->equal_blocks;

	return (struct store){ view, all, packed ? view->rank : 0 };
}

static struct coll_range stored(const struct store *store, uint32_t head, uint32_t reach)
{
	uint32_t size = store->view->size;

	return coll_shares(store->view, store->all, (head + size - store->origin) % size, reach);
}

static void move_subtree(const struct store *store, transfer_fn transfer, uint32_t peer,
			 struct coll_subtree tree)
{
	struct coll_runs runs = coll_runs_of(store->view, tree.head, tree.reach);

	for (uint32_t i = 0; i < runs.count; i++)
		transfer(store->view, peer, stored(store, runs.run[i].head, runs.run[i].reach));
}

void coll_binomial_scatter(const struct coll_view *view, uint32_t root, struct coll_range all,
			   struct coll_range own)
{
	struct store store = store_in(view, root, all);
	struct coll_family family;

	coll_knomial_family(view, 2, root, &family);
	if (view->rank != root && !family.child_count) {
		coll_recv(view, family.parent, own);
		return;
	}
	if (view->rank != root)
		move_subtree(&store, coll_recv, family.parent,
			     (struct coll_subtree){ view->rank, family.reach });
	for (uint32_t i = family.child_count; i-- > 0;)
		move_subtree(&store, coll_send, family.children[i].head, family.children[i]);
	coll_copy_blocks(view, own, stored(&store, view->rank, 1));
}

void coll_binomial_gather(const struct coll_view *view, uint32_t root, struct coll_range own,
			  struct coll_range all)
{
	struct store store = store_in(view, root, all);
	struct coll_family family;

	coll_knomial_family(view, 2, root, &family);
	if (view->rank != root && !family.child_count) {
		coll_send(view, family.parent, own);
		return;
	}
	for (uint32_t i = 0; i < family.child_count; i++)
		move_subtree(&store, coll_recv, family.children[i].head, family.children[i]);
	coll_copy_blocks(view, stored(&store, view->rank, 1), own);
	if (view->rank != root)
		move_subtree(&store, coll_send, family.parent,
			     (struct coll_subtree){ view->rank, family.reach });
}

static void scatter(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_binomial_scatter(view, task->root,
			      view->rank == task->root ? task->input
						       : coll_lane(view, 0, task->input),
			      task->result);
}

static void gather(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_binomial_gather(view, task->root, task->input,
			     view->rank == task->root ? task->result
						      : coll_lane(view, 0, task->result));
}

static void scatter_cost(struct coll_cost *cost)
{
	coll_cost_tree(cost, &cost->group, COLL_COST_SENDS, 2, 0, 1);
}

static void gather_cost(struct coll_cost *cost)
{
	coll_cost_tree(cost, &cost->group, COLL_COST_RECEIVES, 2, 0, 1);
}

const struct coll_algo coll_scatter_binomial = {
	.name = "binomial",
	.build = scatter,
	.cost = scatter_cost,
	.bundles = true,
	.lanes = 1,
};

const struct coll_algo coll_gather_binomial = {
	.name = "binomial",
	.build = gather,
	.cost = gather_cost,
	.bundles = true,
	.lanes = 1,
};
