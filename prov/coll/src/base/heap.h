/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The allocator of buffers that need no copy. Its blocks lie in one memfd, which peers on the node
 * map. It belongs to the process, and any thread may call it.
 */
#ifndef COLL_HEAP_H
#define COLL_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Below this, waiting for a reader costs more than a second copy. */
#define COLL_HEAP_LEAST ((size_t) 16 << 10)

struct coll_heap_place {
	uint64_t offset, inode;
	int fd;
};

/* A block that is too short, or cannot be shared, is ordinary memory. NULL if there is none. */
void *coll_heap_alloc(size_t size);
/* False if that is no block's start. */
bool coll_heap_free(void *buf);
/* Whether these bytes lie in the memfd, and where. */
bool coll_heap_find(const void *buf, size_t len, struct coll_heap_place *place);

#endif
