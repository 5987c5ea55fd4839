/* SPDX-License-Identifier: BSD-2-Clause */
/* Records a plan's items: translates peers, splits ranges and applies the in-place alias. */
#include "plan/builder.h"
#include "plan/grow.h"

static uint32_t group_rank(const struct coll_view *view, uint32_t member)
{
	return view->rank_of ? view->rank_of(view, member) : view->offset + member;
}

/* Input that is also result goes by the result's name. */
static struct coll_range unalias(const struct coll_builder *builder, struct coll_range range)
{
	struct coll_range shared = builder->shared_input;

	if (range.buffer != COLL_INPUT || !range.count || range.first < shared.first ||
	    range.first + range.count > shared.first + shared.count)
		return range;
	return coll_slice(builder->shared_result, range.first - shared.first, range.count);
}

bool coll_same_memory(const struct coll_view *view, struct coll_range a, struct coll_range b)
{
	return coll_range_equal(unalias(view->builder, a), unalias(view->builder, b));
}

static void append(struct coll_builder *builder, struct coll_item item)
{
	struct coll_item *items;

	item.src = unalias(builder, item.src);
	item.right = unalias(builder, item.right);
	if (item.kind == COLL_COPY && !item.flags && coll_range_equal(item.dst, item.src))
		return;

	items = coll_grow(builder->items, builder->count, &builder->room, sizeof(item));
	if (!items) {
		builder->failed = true;
		return;
	}
	builder->items = items;
	items[builder->count++] = item;
}

static struct coll_range block_of(struct coll_range range, uint32_t index)
{
	return range.count ? coll_slice(range, index, 1) : range;
}

static void add(const struct coll_view *view, struct coll_item item)
{
	uint32_t blocks = item.kind == COLL_SEND ? item.src.count : item.dst.count;

	if (view->partial)
		item.flags &= ~COLL_FINAL;
	if (!view->builder->split) {
		append(view->builder, item);
		return;
	}
	for (uint32_t i = 0; i < blocks; i++) {
		struct coll_item piece = item;

		piece.dst = block_of(item.dst, i);
		piece.src = block_of(item.src, i);
		piece.right = block_of(item.right, i);
		append(view->builder, piece);
	}
}

void coll_send(const struct coll_view *view, uint32_t peer, struct coll_range src)
{
	add(view, (struct coll_item){ COLL_SEND, .peer = group_rank(view, peer), .src = src });
}

void coll_recv(const struct coll_view *view, uint32_t peer, struct coll_range dst)
{
	add(view, (struct coll_item){ COLL_RECV, .peer = group_rank(view, peer), .dst = dst });
}

void coll_recv_reduce(const struct coll_view *view, uint32_t peer, struct coll_range dst,
		      struct coll_range src, unsigned int flags)
{
	add(view, (struct coll_item){ COLL_RECV_REDUCE, flags, group_rank(view, peer), .dst = dst,
				      .src = src });
}

void coll_reduce(const struct coll_view *view, struct coll_range dst, struct coll_range left,
		 struct coll_range right, unsigned int flags)
{
	add(view,
	    (struct coll_item){ COLL_REDUCE, flags, .dst = dst, .src = left, .right = right });
}

void coll_copy_blocks(const struct coll_view *view, struct coll_range dst, struct coll_range src)
{
	add(view, (struct coll_item){ COLL_COPY, .dst = dst, .src = src });
}

void coll_copy_final(const struct coll_view *view, struct coll_range dst, struct coll_range src)
{
	add(view, (struct coll_item){ COLL_COPY, COLL_FINAL, .dst = dst, .src = src });
}

/* Each await writes a token and a signal reads them all; the finished plan drops the tokens. */
void coll_signal(const struct coll_view *view, uint32_t peer)
{
	coll_send(view, peer, (struct coll_range){ COLL_SCRATCH, 0, view->builder->awaited });
}

void coll_await(const struct coll_view *view, uint32_t peer)
{
	coll_recv(view, peer, (struct coll_range){ COLL_SCRATCH, view->builder->awaited++, 1 });
}
