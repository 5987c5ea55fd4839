/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Builds one member's plan. An algorithm lists items in program order, on a view of the group, and
 * coll_builder_finish() infers the edges. Running out of memory is reported there too.
 */
#ifndef COLL_BUILDER_H
#define COLL_BUILDER_H

#include "plan/plan.h"

/* The caller zeroes it and sets the first group of fields. */
struct coll_builder {
	uint32_t parts;
	/* Cut every item into items of one block. */
	bool split;
	/* All blocks are equally long, so data may change its index in scratch. */
	bool equal_blocks;
	/* In place, these two ranges are the same memory. Otherwise they are empty. */
	struct coll_range shared_input, shared_result;

	struct coll_item *items;
	size_t count, room;
	uint32_t awaited;
	bool failed;
};

/* Some members of the group, numbered from 0. Peers are given by these numbers. */
struct coll_view {
	struct coll_builder *builder;
	uint32_t size, rank;
	/* Member i has the group's rank rank_of(view, i), or offset + i if that is NULL. */
	uint32_t (*rank_of)(const struct coll_view *view, uint32_t member);
	uint32_t offset;
	/* Member i's share is blocks starts[i] up to starts[i + 1], or block i if this is NULL. */
	const uint32_t *starts;
	/* If set, a buffer is dealt out instead, as evenly as runs of so many blocks allow. */
	uint32_t grain;
	/* Some inputs lie outside the view, so none of its reductions is COLL_FINAL. */
	bool partial;
};

void coll_send(const struct coll_view *view, uint32_t peer, struct coll_range src);
void coll_recv(const struct coll_view *view, uint32_t peer, struct coll_range dst);
void coll_recv_reduce(const struct coll_view *view, uint32_t peer, struct coll_range dst,
		      struct coll_range src, unsigned int flags);
void coll_reduce(const struct coll_view *view, struct coll_range dst, struct coll_range left,
		 struct coll_range right, unsigned int flags);
/* Dropped if both ranges are the same memory. */
void coll_copy_blocks(const struct coll_view *view, struct coll_range dst, struct coll_range src);
/* Makes a reduction's result out of one input. Never dropped. */
void coll_copy_final(const struct coll_view *view, struct coll_range dst, struct coll_range src);

/* Empty messages, for plans that move no data. A signal waits for every await before it. */
void coll_signal(const struct coll_view *view, uint32_t peer);
void coll_await(const struct coll_view *view, uint32_t peer);

bool coll_same_memory(const struct coll_view *view, struct coll_range a, struct coll_range b);

/* Empties the builder, and gives a plan with one reference, or NULL for lack of memory. */
struct coll_plan *coll_builder_finish(struct coll_builder *builder);

static inline bool coll_range_equal(struct coll_range a, struct coll_range b)
{
	return a.buffer == b.buffer && a.first == b.first && a.count == b.count;
}

static inline struct coll_range coll_slice(struct coll_range all, uint32_t first, uint32_t count)
{
	return (struct coll_range){ all.buffer, all.first + first, count };
}

/* The blocks of `all` that belong to `count` members from `first` on. */
static inline struct coll_range coll_shares(const struct coll_view *view, struct coll_range all,
					    uint32_t first, uint32_t count)
{
	const uint32_t *starts = view->starts;

	if (view->grain) {
		uint64_t runs = all.count / view->grain;
		uint32_t from = first * runs / view->size, to = (first + count) * runs / view->size;

		return coll_slice(all, from * view->grain, (to - from) * view->grain);
	}
	if (!starts)
		return coll_slice(all, first, count);
	return coll_slice(all, starts[first], starts[first + count] - starts[first]);
}

static inline struct coll_range coll_share(const struct coll_view *view, struct coll_range all,
					   uint32_t member)
{
	return coll_shares(view, all, member, 1);
}

/* Room in a lane of scratch for data like `like`. */
static inline struct coll_range coll_lane(const struct coll_view *view, uint32_t lane,
					  struct coll_range like)
{
	uint32_t first = view->builder->equal_blocks ? 0 : like.first;

	return (struct coll_range){ COLL_SCRATCH + lane, first, like.count };
}

/* The member so many places round the ring; distance is at most the view's size. */
static inline uint32_t coll_ahead(const struct coll_view *view, uint32_t distance)
{
	return (view->rank + distance) % view->size;
}

static inline uint32_t coll_behind(const struct coll_view *view, uint32_t distance)
{
	return coll_ahead(view, view->size - distance);
}

#endif
