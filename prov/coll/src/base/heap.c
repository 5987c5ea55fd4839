/* SPDX-License-Identifier: BSD-2-Clause */
/* Each block is mapped by itself, in the first gap of the file that fits it. */
#include "base/heap.h"

#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/base.h"
#include "base/file.h"
#include "base/list.h"

/* Each takes one of the process's mappings, of which Linux allows 65,530. */
#define MOST_SHARED 8192
/* Freed blocks that stay mapped, so that a loop does not fault its pages in anew each time. */
#define MOST_SPARE_BYTES (64 * COLL_MIB)

enum kind {
	ORDINARY,
	SHARED,
	SPARE,
	/* A copy of the parent's block, in a child of fork. */
	INHERITED,
};

struct block {
	char *start;
	size_t size, offset;
	enum kind kind;
	/* Only during a fork. */
	char *snapshot;
	struct coll_list entry;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* All blocks, by address; and those in the file, by offset. */
static void *tree;
static struct coll_list in_file = { &in_file, &in_file };
/* Read without the lock, by a thread that would have seen its own buffer's allocation. */
static atomic_size_t shared_count;
static size_t spare_bytes, file_size;
static uint64_t inode;
static int fd = -1;

static int by_address(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	return ((uintptr_t) a->start >= (uintptr_t) b->start + b->size) -
	       ((uintptr_t) b->start >= (uintptr_t) a->start + a->size);
}

static struct block *block_at(const void *address)
{
	struct block **found =
		tfind(&(struct block){ (char *) address, .size = 1 }, &tree, by_address);

	return found ? *found : NULL;
}

static void release(struct block *block)
{
	if (block->kind == ORDINARY)
		free(block->start);
	else
		munmap(block->start, block->size);
	if (block->kind == SHARED || block->kind == SPARE) {
		/* That also takes the pages from the peers that have mapped them. */
		fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t) block->offset,
			  (off_t) block->size);
		coll_list_remove(&block->entry);
		shared_count--;
	}
	free(block);
}

static void destroy(struct block *block)
{
	tdelete(block, &tree, by_address);
	release(block);
}

static void destroy_spares(void)
{
	coll_list_foreach_safe (&in_file, struct block, block, entry) {
		if (block->kind == SPARE)
			destroy(block);
	}
	spare_bytes = 0;
}

static void lock(void)
{
	pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

/* Holes are left out, since reading one would give it memory. */
static void take_snapshot(struct block *block)
{
	off_t first = (off_t) block->offset, end = first + (off_t) block->size, hole = first, data;

	block->snapshot = mmap(NULL, block->size, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	while (block->snapshot != MAP_FAILED && (data = lseek(fd, hole, SEEK_DATA)) >= 0 &&
	       data < end) {
		hole = MIN(lseek(fd, data, SEEK_HOLE), end);
		memcpy(block->snapshot + (data - first), block->start + (data - first),
		       hole - data);
	}
}

/* A child must see memory as it was at the fork. A private mapping would show later writes. */
static void prepare_fork(void)
{
	lock();
	coll_list_foreach (&in_file, struct block, block, entry) {
		if (block->kind == SHARED)
			take_snapshot(block);
	}
}

static void resume_parent(void)
{
	coll_list_foreach (&in_file, struct block, block, entry) {
		if (block->kind == SHARED && block->snapshot != MAP_FAILED)
			munmap(block->snapshot, block->size);
	}
	unlock();
}

/* With no memory for a copy, a fault is better than data that changes. */
static void leave_parent(void)
{
	coll_list_foreach_safe (&in_file, struct block, block, entry) {
		bool is_spare = block->kind == SPARE;

		coll_list_remove(&block->entry);
		block->kind = INHERITED;
		if (is_spare)
			destroy(block);
		else if (block->snapshot == MAP_FAILED ||
			 mremap(block->snapshot, block->size, block->size,
				MREMAP_MAYMOVE | MREMAP_FIXED, block->start) == MAP_FAILED)
			mprotect(block->start, block->size, PROT_NONE);
	}
	if (fd >= 0)
		close(fd);
	fd = -1;
	shared_count = spare_bytes = file_size = 0;
	unlock();
}

static void watch_forks(void)
{
	pthread_atfork(prepare_fork, resume_parent, leave_parent);
}

static int grow_file(size_t size)
{
	struct stat status = { 0 };

	if (fd < 0) {
		fd = coll_memfd_create(COLL_NAME "-heap", 0);
		if (fd < 0)
			return fd;
		fstat(fd, &status);
		inode = status.st_ino;
	}
	if (size > coll_file_size_limit())
		return -EFBIG;
	if (size > file_size && ftruncate(fd, (off_t) size))
		return -errno;
	file_size = MAX(file_size, size);
	return 0;
}

static int share(struct block *block)
{
	struct coll_list *next = &in_file;
	int ret;

	coll_list_foreach (&in_file, struct block, other, entry) {
		if (block->offset + block->size <= other->offset) {
			next = &other->entry;
			break;
		}
		block->offset = other->offset + other->size;
	}
	ret = shared_count < MOST_SHARED ? grow_file(block->offset + block->size) : -ENOSPC;
	if (ret)
		return ret;
	block->start = mmap(NULL, block->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			    (off_t) block->offset);
	if (block->start == MAP_FAILED)
		return -errno;
	block->kind = SHARED;
	coll_list_append(next, &block->entry);
	shared_count++;
	return 0;
}

static struct block *take_spare(size_t size)
{
	coll_list_foreach (&in_file, struct block, block, entry) {
		if (block->kind == SPARE && block->size >= size && block->size / 2 <= size) {
			block->kind = SHARED;
			spare_bytes -= block->size;
			return block;
		}
	}
	return NULL;
}

/* A file of any size can be mapped, so malloc decides on those that memory cannot hold. */
static struct block *create(size_t size)
{
	size_t page = sysconf(_SC_PAGESIZE);
	bool shares = size >= COLL_HEAP_LEAST && size / page < (size_t) sysconf(_SC_PHYS_PAGES);
	struct block *block = malloc(sizeof(*block));
	int ret;

	if (!block)
		return NULL;
	*block = (struct block){ .size = shares ? roundup(size, page) : MAX(size, 1) };
	ret = shares ? share(block) : 0;
	if (ret)
		COLL_INFO(FI_LOG_MR,
			  "a buffer of %zu bytes will be copied, since it cannot be shared: %s",
			  size, strerror(-ret));
	if (block->kind == ORDINARY &&
	    posix_memalign((void **) &block->start, COLL_CACHE_LINE, block->size))
		block->start = NULL;
	if (block->start && tsearch(block, &tree, by_address))
		return block;
	release(block);
	return NULL;
}

void *coll_heap_alloc(size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct block *block;

	pthread_once(&once, watch_forks);
	lock();
	block = (spare_bytes ? take_spare(size) : NULL) ?: create(size);
	unlock();
	return block ? block->start : NULL;
}

static void keep_spare(struct block *block)
{
	if (spare_bytes + block->size > MOST_SPARE_BYTES)
		destroy_spares();
	block->kind = SPARE;
	spare_bytes += block->size;
}

bool coll_heap_free(void *buf)
{
	struct block *block;
	bool is_block;

	lock();
	block = block_at(buf);
	is_block = block && block->start == buf && block->kind != SPARE;
	if (is_block && block->kind == SHARED && block->size <= MOST_SPARE_BYTES)
		keep_spare(block);
	else if (is_block)
		destroy(block);
	unlock();
	return is_block;
}

bool coll_heap_find(const void *buf, size_t len, struct coll_heap_place *place)
{
	const struct block *block;
	size_t within;
	bool found;

	if (!atomic_load_explicit(&shared_count, memory_order_relaxed))
		return false;
	lock();
	block = block_at(buf);
	within = block ? (const char *) buf - block->start : 0;
	found = block && block->kind == SHARED && len <= block->size - within;
	if (found)
		*place = (struct coll_heap_place){ block->offset + within, inode, fd };
	unlock();
	return found;
}
