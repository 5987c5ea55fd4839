/* SPDX-License-Identifier: BSD-2-Clause */
/* The allocator of buffers that need no copy. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test.h"

#define MIB ((size_t) 1 << 20)
/* Long enough to be read in place on any processor, and where ranks outnumber cores. */
#define COUNT ((size_t) 1200011)

/* Of this process's own heap, which it writes, or of its peers', which it only reads. */
static size_t heap_mappings(const char *rights)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	size_t count = 0;
	char line[512];

	CHECK(maps);
	while (fgets(line, sizeof(line), maps))
		count += strstr(line, "ofi_coll-heap") && strstr(line, rights);
	fclose(maps);
	return count;
}

static size_t bytes_in_heap(void)
{
	for (int fd = 0; fd < 1024; fd++) {
		char path[64], target[128] = "";
		struct stat file;

		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		if (readlink(path, target, sizeof(target) - 1) > 0 &&
		    strstr(target, "ofi_coll-heap") && !fstat(fd, &file))
			return file.st_blocks * 512;
	}
	return 0;
}

static int32_t *allocate(size_t count, bool shared)
{
	void *buf = NULL;

	if (shared)
		OK(ofi_coll_mem_alloc(count * sizeof(int32_t), &buf));
	else
		buf = malloc(count * sizeof(int32_t));
	CHECK(buf);
	return buf;
}

static void release(void *buf, bool shared)
{
	if (shared)
		OK(ofi_coll_mem_free(buf));
	else
		free(buf);
}

static void fill(int32_t *buf, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buf[i] = (int32_t) i + rank;
}

static void check_allreduce(struct ofi_coll_comm *comm, int32_t *input, int32_t *result,
			    size_t count)
{
	fill(input, count);
	OK(ofi_coll_allreduce(comm, input, result, count, OFI_COLL_INT32, OFI_COLL_SUM, NULL));
	for (size_t i = 0; i < count; i++)
		CHECK(result[i] == (int32_t) i * size + size * (size - 1) / 2);
}

void shared_buffers_mix_with_others_on_any_rank(void)
{
	for (unsigned int mix = 0; mix < 8; mix++) {
		bool shares_input = mix >> rank % 3 & 1, shares_result = mix >> (rank + 1) % 3 & 1;
		size_t count = COUNT / 2 >> mix % 3 * 2, all = count * size;
		int32_t *input = allocate(all + 1, shares_input),
			*result = allocate(all, shares_result);

		check_allreduce(world, input + 1, result, count);
		check_allreduce(world, result, result, count);
		fill(input, all);
		OK(ofi_coll_alltoall(world, input, result, count, OFI_COLL_INT32, NULL));
		for (size_t i = 0; i < all; i++)
			CHECK(result[i] == (int32_t) (rank * count + i % count + i / count));
		release(input, shares_input);
		release(result, shares_result);
	}
}

void shared_buffers_are_read_in_place_and_given_back(void)
{
	size_t large = 80 * MIB / sizeof(int32_t);
	int32_t *buf = allocate(large, true);

	check_allreduce(world, buf, buf, COUNT);
	CHECK(heap_mappings("rw-s") == 1);
	CHECK(spans_nodes || size == 1 || heap_mappings("r--s"));
	CHECK(bytes_in_heap() >= COUNT * sizeof(*buf));
	release(buf, true);
	CHECK(!bytes_in_heap() && !heap_mappings("rw-s"));
}

/* The abort voids all of rank 0's offers, and rank 1 finds that out after it has read. */
void another_communicators_abort_spoils_no_shared_buffer(void)
{
	int32_t *doomed_buf = allocate(COUNT, true), *buf = allocate(COUNT, true);
	struct ofi_coll_request *request = NULL, *doomed_request;
	struct ofi_coll_comm *doomed;

	OK(ofi_coll_duplicate(world, &doomed));
	check_sum(doomed, 1);
	fill(buf, COUNT);
	OK(launch_barrier(job));
	if (!rank) {
		OK(ofi_coll_allreduce(doomed, doomed_buf, doomed_buf, COUNT, OFI_COLL_INT32,
				      OFI_COLL_SUM, &doomed_request));
		OK(ofi_coll_allreduce(world, buf, buf, COUNT, OFI_COLL_INT32, OFI_COLL_SUM,
				      &request));
		OK(ofi_coll_abort(doomed));
		CHECK(ofi_coll_wait(&doomed_request) || size == 1);
	}
	OK(launch_barrier(job));
	if (rank)
		OK(ofi_coll_allreduce(world, buf, buf, COUNT, OFI_COLL_INT32, OFI_COLL_SUM, NULL));
	OK(ofi_coll_wait(&request));
	for (size_t i = 0; i < COUNT; i++)
		CHECK(buf[i] == (int32_t) i * size + size * (size - 1) / 2);
	ofi_coll_free(doomed);
	release(buf, true);
	release(doomed_buf, true);
}

void a_child_of_fork_cannot_touch_its_parents_buffers(void)
{
	int32_t *buf = allocate(COUNT, true);
	int status, written[2], last;

	fill(buf, COUNT);
	last = buf[COUNT - 1];
	OK(pipe(written));
	if (!fork()) {
		CHECK(read(written[0], &status, 1) == 1);
		CHECK(buf[7] == 7 + rank && buf[COUNT - 1] == last);
		buf[7] = -1;
		release(buf, true);
		memset(allocate(COUNT, true), 0, COUNT * sizeof(*buf));
		_exit(0);
	}
	buf[COUNT - 1] = ~last;
	CHECK(write(written[1], "", 1) == 1 && !close(written[0]) && !close(written[1]));
	CHECK(wait(&status) > 0 && !status && buf[7] == 7 + rank);
	release(buf, true);
}

void the_allocator_refuses_strangers_and_outlasts_limits(void)
{
	struct rlimit limit, tiny = { 4096, RLIM_INFINITY };
	int32_t *buf = allocate(COUNT, true), *empty = allocate(0, true);
	void *huge;

	FAILS(ofi_coll_mem_free(buf + 1), EINVAL, "not from");
	FAILS(ofi_coll_mem_free(&huge), EINVAL, "not from");
	FAILS(ofi_coll_mem_alloc(1, NULL), EINVAL, "NULL");
	OK(ofi_coll_mem_free(NULL));
	release(empty, true);
	release(buf, true);
	FAILS(ofi_coll_mem_free(buf), EINVAL, "not from");
	OK(getrlimit(RLIMIT_FSIZE, &limit));
	tiny.rlim_max = limit.rlim_max;
	OK(setrlimit(RLIMIT_FSIZE, &tiny));
	buf = allocate(4 * COUNT, true);
	OK(setrlimit(RLIMIT_FSIZE, &limit));
	CHECK(heap_mappings("rw-s") == 1);
	check_allreduce(world, buf, buf, COUNT);
	release(buf, true);
}
