/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A plan is one member's share of a collective: an immutable DAG of work items, which name their
 * data in blocks. The engine runs it once for each window of the data.
 *
 * Broadcast, reduce, allreduce and the scans work on one vector, and a window of it is cut into
 * the plan's `parts` blocks of ceil(elements / parts), the last of them short or empty. A
 * broadcast's one buffer is COLL_RESULT. In the other collectives a buffer has a block for each
 * rank, or only block 0, and a window is the same slice of every block.
 *
 * Scratch is a number of lanes. Block i of a lane is as long as block i of the vector, or as rank
 * i's block, so where those differ (a vector's parts; reduce_scatterv) data keeps its index.
 */
#ifndef COLL_PLAN_H
#define COLL_PLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COLL_MAX_MEMBERS (1U << 20)
/* The most messages that a plan may send to one peer. */
#define COLL_MAX_ORDINALS (1U << 20)
#define COLL_NO_ITEM UINT32_MAX

enum coll_buffer {
	COLL_INPUT,
	COLL_RESULT,
	COLL_SCRATCH, /* lane n is COLL_SCRATCH + n */
};

struct coll_range {
	uint32_t buffer;
	uint32_t first;
	uint32_t count;
};

enum coll_item_kind {
	COLL_SEND,	  /* src to peer */
	COLL_RECV,	  /* dst = the message */
	COLL_RECV_REDUCE, /* dst = src op the message */
	COLL_REDUCE,	  /* dst = src op right */
	COLL_COPY,	  /* dst = src */
};

enum coll_item_flags {
	/* In a receive-and-reduce the message is the left operand. */
	COLL_MESSAGE_LEFT = 1 << 0,
	/*
	 * A reduction whose outcome holds every input (never in a scan), or a copy that makes a
	 * reduction's result out of one input; only such a copy may have dst == src.
	 */
	COLL_FINAL = 1 << 1,
};

/* An operand is either the same range as dst or apart from it. */
struct coll_item {
	uint8_t kind;
	uint8_t flags;
	uint32_t peer;
	/* In program order, the n-th send to a peer meets the peer's n-th receive from us. */
	uint32_t ordinal;
	struct coll_range dst, src, right;
	/* Sends of the same data, unchanged between them: how many, and the first one's index. */
	uint32_t fanout, first_twin;
	/* The items that wait for this one, in program order. */
	uint32_t successor_count;
	const uint32_t *successors;
};

struct coll_plan {
	uint32_t item_count;
	const struct coll_item *items;
	/* For each item, how many others it waits for. */
	const uint32_t *waits;
	/* The items that wait for none, in program order. */
	uint32_t root_count;
	const uint32_t *roots;

	uint32_t parts;
	uint32_t scratch_lanes, scratch_width;
	/* The member does nothing but send. */
	bool only_sends;

	/* Sends and receives by coll_plan_slot(), probed linearly; at most half full. */
	uint32_t index_mask;
	const uint32_t *index;

	/* Guarded by whatever guards the cache that the plan came from. */
	uint32_t refs;
};

static inline bool coll_item_receives(const struct coll_item *item)
{
	return item->kind == COLL_RECV || item->kind == COLL_RECV_REDUCE;
}

static inline bool coll_item_is_message(const struct coll_item *item)
{
	return item->kind == COLL_SEND || coll_item_receives(item);
}

/* All 32 bits count: the largest group's plans have more than 2^24 messages. */
static inline uint32_t coll_plan_slot(bool send, uint32_t peer, uint32_t ordinal)
{
	return ((peer * 2 + send) * 0x9e3779b97f4a7c15ULL + ordinal * 0xc2b2ae3d27d4eb4fULL) >> 32;
}

/* The send to, or the receive from, this peer with this ordinal; or COLL_NO_ITEM. */
static inline uint32_t coll_plan_find(const struct coll_plan *plan, bool send, uint32_t peer,
				      uint32_t ordinal)
{
	for (uint32_t slot = coll_plan_slot(send, peer, ordinal);; slot++) {
		uint32_t at = plan->index[slot & plan->index_mask];

		if (at == COLL_NO_ITEM)
			return at;
		if (plan->items[at].peer == peer && plan->items[at].ordinal == ordinal &&
		    (plan->items[at].kind == COLL_SEND) == send)
			return at;
	}
}

void coll_plan_free(struct coll_plan *plan);

static inline void coll_plan_release(struct coll_plan *plan)
{
	if (!--plan->refs)
		coll_plan_free(plan);
}

#endif
