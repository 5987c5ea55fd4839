/* SPDX-License-Identifier: BSD-2-Clause */
/* The free list of chunks, and the table of those that several peers read. */
#include "transport/shm/chunks.h"

_Static_assert(COLL_CHUNKS <= UINT8_MAX, "a chunk's index, plus one, must fit a byte");

static int take(struct coll_chunks *pool, int index)
{
	pool->chunks[index] = (struct coll_chunk){ .readers = 1 };
	return index;
}

int coll_chunks_take_free(struct coll_chunks *pool)
{
	int index = pool->free[pool->first_free];

	if (!pool->free_count)
		return COLL_NO_CHUNK;
	pool->first_free = (pool->first_free + 1) % COLL_CHUNKS;
	pool->free_count--;
	return take(pool, index);
}

int coll_chunks_take_untouched(struct coll_chunks *pool)
{
	return pool->touched < COLL_CHUNKS ? take(pool, (int) pool->touched++) : COLL_NO_CHUNK;
}

void coll_chunks_release(struct coll_chunks *pool, int index)
{
	if (!--pool->chunks[index].readers)
		pool->free[(pool->first_free + pool->free_count++) % COLL_CHUNKS] = index;
}

/* The pieces of one message take places that follow one another, so they never collide. */
static uint8_t *shared_place(struct coll_chunks *pool, uint64_t content, size_t offset)
{
	uint64_t start = content * 0x9e3779b97f4a7c15ULL >> (64 - COLL_SHARED_CHUNK_BITS);

	return &pool->shared[(start + offset / COLL_CHUNK_SIZE) % coll_countof(pool->shared)];
}

void coll_chunks_share(struct coll_chunks *pool, int index, uint64_t content, size_t offset,
		       size_t len)
{
	pool->chunks[index].content = content;
	pool->chunks[index].offset = offset;
	pool->chunks[index].len = len;
	*shared_place(pool, content, offset) = index;
}

int coll_chunks_find(struct coll_chunks *pool, uint64_t content, size_t offset, size_t len)
{
	int index = *shared_place(pool, content, offset);
	struct coll_chunk *chunk = &pool->chunks[index];

	if (!chunk->readers || chunk->content != content || chunk->offset != offset ||
	    chunk->len != len)
		return COLL_NO_CHUNK;
	chunk->readers++;
	return index;
}
