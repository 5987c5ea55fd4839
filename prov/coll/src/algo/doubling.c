/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Allreduce on a hypercube. In round k a member works with the one whose place differs in bit k.
 * `recursive_doubling` swaps whole sums. `recursive_halving` swaps half of what is left, and then
 * retraces its steps to gather the parts. Where p is no power of two, the first ranks pair up and
 * the odd ones sit out. Both compute the fixed tree.
 *
 * Cost: log2 p rounds of n bytes; or 2 log2 p rounds and 2n bytes in all. Pairing adds two of n.
 * Source: Thakur, Rabenseifner and Gropp (IJHPCA 19(1), 2005).
 */
#include "algo/phases.h"

#include <sys/param.h>

struct cube {
	uint32_t rounds, pairs, place;
	bool paired;
};

static struct cube cube_of(const struct coll_view *view)
{
	struct cube cube = { .rounds = coll_floor_log2(view->size) };

	cube.pairs = view->size - (1U << cube.rounds);
	cube.paired = view->rank < 2 * cube.pairs;
	cube.place = cube.paired ? view->rank / 2 : view->rank - cube.pairs;
	return cube;
}

static uint32_t partner(const struct cube *cube, uint32_t round)
{
	uint32_t place = cube->place ^ (1U << round);

	return place < cube->pairs ? 2 * place : place + cube->pairs;
}

/* Lists all that the odd member of a pair does, if this is one. */
static bool sit_out(const struct coll_view *view, const struct cube *cube, struct coll_range src,
		    struct coll_range dst)
{
	if (!cube->paired || view->rank % 2 == 0)
		return false;
	coll_send(view, view->rank - 1, src);
	coll_recv(view, view->rank - 1, dst);
	return true;
}

void coll_doubling_allreduce(const struct coll_view *view, struct coll_range src,
			     struct coll_range dst)
{
	struct cube cube = cube_of(view);
	struct coll_range sum = src;

	if (sit_out(view, &cube, src, dst))
		return;
	if (cube.paired) {
		sum = coll_next_sum(view, src, dst, cube.rounds + 1);
		coll_recv_reduce(view, view->rank + 1, sum, src, 0);
	}
	for (uint32_t round = 0; round < cube.rounds; round++) {
		struct coll_range next = coll_next_sum(view, sum, dst, cube.rounds - round);
		uint32_t peer = partner(&cube, round);

		coll_send(view, peer, sum);
		coll_recv_reduce(view, peer, next, sum,
				 coll_in_order(view, peer) |
					 coll_final_if(round == cube.rounds - 1));
		sum = next;
	}
	if (cube.paired)
		coll_send(view, view->rank + 1, sum);
	coll_copy_blocks(view, dst, sum);
}

/* Those that sit out lie between the others. */
static uint32_t distance_in(const struct coll_team *team, uint32_t round)
{
	return (powerof2(team->size) ? 1U : 2U) << round;
}

/* Returns how many rounds follow. */
static uint32_t cost_of_pairing(struct coll_cost *cost, const struct coll_team *team, double blocks)
{
	if (!powerof2(team->size)) {
		coll_cost_step(cost, team,
			       (struct coll_step){ COLL_COST_RECEIVES | COLL_COST_REDUCES,
						   .blocks = blocks, .distance = 1, .stride = 2 });
		coll_cost_step(cost, team,
			       (struct coll_step){ COLL_COST_SENDS, .blocks = blocks, .distance = 1,
						   .stride = 2 });
	}
	return coll_floor_log2(team->size);
}

void coll_doubling_cost(struct coll_cost *cost, const struct coll_team *team)
{
	for (uint32_t round = cost_of_pairing(cost, team, 1); round-- > 0;)
		coll_cost_step(
			cost, team,
			(struct coll_step){ COLL_COST_SWAPS | COLL_COST_REDUCES | COLL_COST_MUTUAL,
					    .blocks = 1, .distance = distance_in(team, round) });
}

static void doubling(const struct coll_view *view, const struct coll_algo_task *task)
{
	coll_doubling_allreduce(view, task->input, task->result);
}

/* Reduces src into dst, in this round and the later ones. */
static void halve(const struct coll_view *view, const struct cube *cube, uint32_t round,
		  struct coll_range src, struct coll_range dst)
{
	uint32_t peer = partner(cube, round), half = dst.count / 2;
	uint32_t kept = peer < view->rank ? half : 0, given = half - kept;
	struct coll_range sum = coll_slice(dst, kept, half);

	coll_send(view, peer, coll_slice(src, given, half));
	coll_recv_reduce(view, peer, sum, coll_slice(src, kept, half),
			 coll_in_order(view, peer) | coll_final_if(half == 1));
	if (half > 1)
		halve(view, cube, round + 1, sum, sum);
	coll_send(view, peer, sum);
	coll_recv(view, peer, coll_slice(dst, given, half));
}

static void halving(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct cube cube = cube_of(view);

	if (sit_out(view, &cube, task->input, task->result))
		return;
	if (cube.paired)
		coll_recv_reduce(view, view->rank + 1, task->result, task->input, 0);
	halve(view, &cube, 0, cube.paired ? task->result : task->input, task->result);
	if (cube.paired)
		coll_send(view, view->rank + 1, task->result);
}

static void doubling_cost(struct coll_cost *cost)
{
	coll_doubling_cost(cost, &cost->group);
}

static void halving_cost(struct coll_cost *cost)
{
	uint32_t parts = 1U << coll_floor_log2(cost->group.size);

	for (uint32_t round = cost_of_pairing(cost, &cost->group, parts); round-- > 0;) {
		struct coll_step step = { COLL_COST_SWAPS | COLL_COST_MUTUAL,
					  .blocks = parts >> (round + 1),
					  .distance = distance_in(&cost->group, round) };

		coll_cost_step(cost, &cost->group, step);
		step.flags |= COLL_COST_REDUCES;
		coll_cost_step(cost, &cost->group, step);
	}
}

const struct coll_algo coll_allreduce_doubling = {
	.name = "recursive_doubling",
	.build = doubling,
	.cost = doubling_cost,
	.lanes = 2,
};

const struct coll_algo coll_allreduce_halving = {
	.name = "recursive_halving",
	.build = halving,
	.cost = halving_cost,
	.cut = COLL_CUT_BY_POWER_OF_TWO,
	.bundles = true,
};
