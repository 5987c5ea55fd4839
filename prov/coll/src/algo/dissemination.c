/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Dissemination barrier: in round k each member signals the one 2^k ahead, once it has heard from
 * those behind it in the rounds before.
 *
 * Cost: ceil(log2 p) rounds of one empty message.
 * Source: Hensgen, Finkel and Manber (IJPP 17(1), 1988).
 */
#include "algo/phases.h"

void coll_dissemination(const struct coll_view *view)
{
	for (uint32_t distance = 1; distance < view->size; distance *= 2) {
		coll_signal(view, coll_ahead(view, distance));
		coll_await(view, coll_behind(view, distance));
	}
}

static void barrier(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_dissemination(view);
}

static void barrier_cost(struct coll_cost *cost)
{
	coll_cost_rounds(cost, &cost->group, 0, 0, 0);
}

const struct coll_algo coll_barrier_dissemination = { "dissemination", .build = barrier,
						      .cost = barrier_cost };
