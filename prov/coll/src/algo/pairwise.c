/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Pairwise alltoall: in step i a member sends to the one i ahead and receives from the one i
 * behind. The steps share no data, so they may overlap; their order spreads the load over the
 * receivers.
 *
 * Cost: p - 1 steps of n bytes.
 * Source: Thakur, Rabenseifner and Gropp (IJHPCA 19(1), 2005).
 */
#include "algo/phases.h"

static void alltoall(const struct coll_view *view, const struct coll_algo_task *task)
{
	for (uint32_t step = 1; step < view->size; step++) {
		uint32_t to = coll_ahead(view, step), from = coll_behind(view, step);

		coll_send(view, to, coll_share(view, task->input, to));
		coll_recv(view, from, coll_share(view, task->result, from));
	}
	coll_copy_blocks(view, coll_share(view, task->result, view->rank),
			 coll_share(view, task->input, view->rank));
}

static void alltoall_cost(struct coll_cost *cost)
{
	coll_cost_flat(cost, &cost->group, COLL_COST_SWAPS, 1);
}

const struct coll_algo coll_alltoall_pairwise = { "pairwise", .build = alltoall,
						  .cost = alltoall_cost };
