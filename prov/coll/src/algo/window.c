/* SPDX-License-Identifier: BSD-2-Clause */
/* How much of the data a plan takes at a time. */
#include "algo/select.h"
#include "base/base.h"

/* Scratch for all windows in flight: this much, or so much a member in a large group. */
#define SCRATCH_LIMIT (12 * COLL_MIB)
#define SCRATCH_PER_MEMBER (4 * COLL_KIB)
/* Where a message holds many parts of a vector, a window is at most this many messages long. */
#define BUNDLED_MESSAGES 4

struct policy {
	size_t message;
	uint32_t depth;
};

/* The length of message to aim for, and how many windows run at once. */
static struct policy policy_for(const struct coll_shape *shape)
{
	if (shape->node_count == 1)
		return (struct policy){ 1 * COLL_MIB, 2 };
	/* Over sockets a message is copied several times, so it should stay in the cache. */
	return (struct policy){ shape->nics ? 2 * COLL_MIB : 512 * COLL_KIB, 2 };
}

/* The most blocks of scratch that a window takes on any member. */
static size_t scratch_blocks(const struct coll_algo *algo, const struct coll_shape *shape,
			     const struct coll_call *call)
{
	size_t lanes = algo->lanes;

	if (algo->stack == COLL_STACK_ALWAYS ||
	    (algo->stack == COLL_STACK_IF_ORDERED && coll_is_ordered(shape, call)))
		lanes += coll_ceil_log2(shape->size);
	if (coll_kind_is(call->kind, COLL_KIND_VECTOR))
		return (lanes + (call->staged ? 2 : 0)) * coll_algo_parts(algo, shape);
	if (algo->bundles || coll_kind_is(call->kind, COLL_KIND_RAGGED))
		lanes *= shape->size;
	return lanes + (call->staged ? shape->size + 1 : 0);
}

/* The most bytes that a window may hold. */
static size_t window_bytes(const struct coll_algo *algo, const struct coll_shape *shape,
			   const struct coll_call *call, struct policy policy)
{
	size_t scratch = scratch_blocks(algo, shape, call) * policy.depth;
	size_t limit = MAX(SCRATCH_LIMIT, SCRATCH_PER_MEMBER * shape->size);
	size_t parts = coll_algo_parts(algo, shape), block = policy.message;

	if (algo->bundles && parts > BUNDLED_MESSAGES)
		block = block * BUNDLED_MESSAGES / parts;
	if (block * scratch > limit)
		block = limit / scratch;
	/* A power of two keeps blocks aligned as the buffer is. */
	return parts << coll_floor_log2(block);
}

/* Returns whether the count is above the limit, and keeps the choice to that side of it. */
static bool exceeds(struct coll_choice *choice, size_t count, size_t limit)
{
	if (count > limit)
		choice->min_count = MAX(choice->min_count, limit + 1);
	else
		choice->max_count = MIN(choice->max_count, limit);
	return count > limit;
}

void coll_choose_window(const struct coll_shape *shape, const struct coll_call *call,
			struct coll_choice *choice)
{
	struct policy policy = policy_for(shape);
	size_t element_size = MAX(call->element_size, 1);
	size_t window = window_bytes(choice->algo, shape, call, policy) / element_size;
	size_t count = call->kind == FI_COLL_BARRIER ? 0 : call->count;
	bool ragged = coll_kind_is(call->kind, COLL_KIND_RAGGED);
	bool vector = coll_kind_is(call->kind, COLL_KIND_VECTOR);

	if ((ragged && coll_kind_is(call->kind, COLL_KIND_UNSIZED)) ||
	    exceeds(choice, count, window)) {
		size_t parts = coll_algo_parts(choice->algo, shape);

		choice->window = window > parts ? window - window % parts : MAX(window, 1);
		choice->one_window = false;
		choice->depth = policy.depth;
		choice->split = !vector;
		return;
	}
	choice->window = MAX(count, 1);
	choice->one_window = true;
	choice->depth = 1;
	choice->split =
		ragged ||
		(!vector && exceeds(choice, count, COLL_MAX_MESSAGE / shape->size / element_size));
}
