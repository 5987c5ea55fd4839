/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Bruck's algorithms work on a copy of the blocks that is rotated to start at the member's own, so
 * a round is always one message. In round k alltoall moves every block whose distance to travel has
 * bit k set, and allgather doubles the blocks that a member holds.
 *
 * Cost: ceil(log2 p) rounds; of pn/2 bytes each for alltoall, and (p - 1)n in all for allgather.
 * Source: Bruck, Ho, Kipnis, Upfal and Weathersby (IEEE TPDS 8(11), 1997).
 */
#include "algo/phases.h"

enum lane {
	ROTATED,
	OUTGOING,
	INCOMING,
};

/* Packs the blocks whose index has `bit` set, or unpacks them. Returns how many there are. */
static uint32_t repack(const struct coll_view *view, struct coll_range blocks,
		       struct coll_range packet, uint32_t bit, bool unpack)
{
	uint32_t count = 0;

	for (uint32_t first = bit; first < view->size; first += 2 * bit) {
		uint32_t run = bit < view->size - first ? bit : view->size - first;
		struct coll_range loose = coll_slice(blocks, first, run);
		struct coll_range packed = coll_slice(packet, count, run);

		coll_copy_blocks(view, unpack ? loose : packed, unpack ? packed : loose);
		count += run;
	}
	return count;
}

/* Block i of dst becomes block (i + by) mod p of src. */
static void rotate(const struct coll_view *view, struct coll_range dst, struct coll_range src,
		   uint32_t by)
{
	uint32_t rest = view->size - by;

	coll_copy_blocks(view, coll_slice(dst, 0, rest), coll_slice(src, by, rest));
	if (by)
		coll_copy_blocks(view, coll_slice(dst, rest, by), coll_slice(src, 0, by));
}

static void alltoall(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct coll_range blocks = coll_lane(view, ROTATED, task->input);
	struct coll_range outgoing = coll_lane(view, OUTGOING, task->input);
	struct coll_range incoming = coll_lane(view, INCOMING, task->input);

	rotate(view, blocks, task->input, view->rank);
	for (uint32_t bit = 1; bit < view->size; bit *= 2) {
		uint32_t count = repack(view, blocks, outgoing, bit, false);

		coll_send(view, coll_ahead(view, bit), coll_slice(outgoing, 0, count));
		coll_recv(view, coll_behind(view, bit), coll_slice(incoming, 0, count));
		repack(view, blocks, incoming, bit, true);
	}
	for (uint32_t i = 0; i < view->size; i++)
		coll_copy_blocks(view, coll_share(view, task->result, coll_behind(view, i)),
				 coll_share(view, blocks, i));
}

static void allgather(const struct coll_view *view, const struct coll_algo_task *task)
{
	struct coll_range blocks = coll_lane(view, ROTATED, task->result);

	coll_copy_blocks(view, coll_share(view, blocks, 0), task->input);
	for (uint32_t held = 1; held < view->size; held *= 2) {
		uint32_t count = held < view->size - held ? held : view->size - held;

		coll_send(view, coll_behind(view, held), coll_slice(blocks, 0, count));
		coll_recv(view, coll_ahead(view, held), coll_slice(blocks, held, count));
	}
	rotate(view, task->result, blocks, (view->size - view->rank) % view->size);
}

static void alltoall_cost(struct coll_cost *cost)
{
	coll_cost_rounds(cost, &cost->group, 0, cost->group.size / 2.0, 0);
	coll_cost_copy(cost, &cost->group,
		       cost->group.size * (2.0 + coll_ceil_log2(cost->group.size)));
}

static void allgather_cost(struct coll_cost *cost)
{
	coll_cost_rounds(cost, &cost->group, 0, 0, 1);
	coll_cost_copy(cost, &cost->group, cost->group.size);
}

const struct coll_algo coll_alltoall_bruck = {
	.name = "bruck",
	.build = alltoall,
	.cost = alltoall_cost,
	.bundles = true,
	.lanes = 3,
};

const struct coll_algo coll_allgather_bruck = {
	.name = "bruck",
	.build = allgather,
	.cost = allgather_cost,
	.bundles = true,
	.lanes = 1,
};
