/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps account of one member's pool of chunks. A zeroed one has them all untouched. */
#ifndef COLL_SHM_CHUNKS_H
#define COLL_SHM_CHUNKS_H

#include "transport/shm/layout.h"

#define COLL_NO_CHUNK (-1)
#define COLL_SHARED_CHUNK_BITS 9

struct coll_chunk {
	/* What it holds, for the other sends of the same data; 0 if there are none. */
	uint64_t content;
	uint32_t offset, len;
	uint32_t readers;
};

struct coll_chunks {
	struct coll_chunk chunks[COLL_CHUNKS];
	/* Chunks from this one on have never been written, and so take no memory. */
	uint32_t touched;
	/* The free list, oldest first. */
	uint8_t free[COLL_CHUNKS];
	uint32_t first_free, free_count;
	/* By a hash of their content and offset. */
	uint8_t shared[1 << COLL_SHARED_CHUNK_BITS];
};

/* Both give a chunk with one reader, or COLL_NO_CHUNK. */
int coll_chunks_take_free(struct coll_chunks *pool);
int coll_chunks_take_untouched(struct coll_chunks *pool);
void coll_chunks_release(struct coll_chunks *pool, int index);

/* Lets other sends find a chunk while it has readers. Finding it adds one. */
void coll_chunks_share(struct coll_chunks *pool, int index, uint64_t content, size_t offset,
		       size_t len);
int coll_chunks_find(struct coll_chunks *pool, uint64_t content, size_t offset, size_t len);

#endif
