/* SPDX-License-Identifier: BSD-2-Clause */
/* Cases in which MPI makes collective calls for itself, or calls code that makes them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test.h"

static void on_free(MPI_Comm comm, MPI_Comm_delete_attr_function *callback, void *value)
{
	int keyval;

	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &keyval, NULL);
	MPI_Comm_set_attr(comm, keyval, value);
	MPI_Comm_free_keyval(&keyval);
}

static int count_ranks(MPI_Comm comm, int keyval, void *ranks, void *state)
{
	return MPI_Allreduce(&(int){ 1 }, ranks, 1, MPI_INT, MPI_SUM, comm);
}

void callbacks_may_use_a_communicator_that_is_being_freed(void)
{
	for (int used = 0; used < 2; used++) {
		MPI_Comm comm;
		int ranks = 0;

		MPI_Comm_dup(MPI_COMM_WORLD, &comm);
		/* Callbacks run in the reverse order of their setting. */
		if (world_rank % 2)
			on_free(comm, count_ranks, &ranks);
		if (used)
			check_sum(comm, 12);
		if (world_rank % 2 == 0)
			on_free(comm, count_ranks, &ranks);
		MPI_Comm_free(&comm);
		CHECK(ranks == world_size);

		/* This one is likely to get the same handle. */
		MPI_Comm_split(MPI_COMM_WORLD, world_rank, 0, &comm);
		check_sum(comm, 13);
		MPI_Comm_free(&comm);
	}
}

static int count_copies(MPI_Comm comm, int keyval, void *state, void *value, void *copy,
			int *copied)
{
	int ranks = 0;

	count_ranks(comm, keyval, &ranks, state);
	*(void **) copy = value;
	*copied = ranks == world_size;
	return MPI_SUCCESS;
}

/* With so many, one more attribute makes Open MPI rebuild the table that it is walking. */
void copy_callbacks_may_make_a_first_collective(void)
{
	for (int count = 12; count <= 17; count++) {
		int keyvals[17], found, *value;
		MPI_Comm comm, copy;

		MPI_Comm_dup(MPI_COMM_WORLD, &comm);
		for (int i = 0; i < count; i++) {
			MPI_Comm_create_keyval(count_copies, MPI_COMM_NULL_DELETE_FN, &keyvals[i],
					       NULL);
			MPI_Comm_set_attr(comm, keyvals[i], &keyvals[i]);
		}
		MPI_Comm_dup(comm, &copy);
		for (int i = 0; i < count; i++) {
			MPI_Comm_get_attr(copy, keyvals[i], &value, &found);
			CHECK(found && value == &keyvals[i]);
			MPI_Comm_free_keyval(&keyvals[i]);
		}
		MPI_Comm_free(&copy);
		MPI_Comm_free(&comm);
	}
}

static int copy_value(MPI_Comm comm, int keyval, void *state, void *value, void *copy, int *copied)
{
	*(void **) copy = value;
	*copied = true;
	return MPI_SUCCESS;
}

/* MPI copies the attribute to communicators of its own, and frees those by itself. */
void callbacks_of_windows_and_files_may_run_collectives(void)
{
	int keyval, ranks = 0, *slot;
	MPI_Comm comm;
	MPI_Win window;
	MPI_File file;

	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Comm_create_keyval(copy_value, count_ranks, &keyval, NULL);
	MPI_Comm_set_attr(comm, keyval, &ranks);
	if (world_size > 1) {
		MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, comm, &slot, &window);
		MPI_Win_free(&window);
	}
	CHECK(!MPI_File_open(comm, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
	MPI_File_close(&file);
	MPI_Comm_free(&comm);
	MPI_Comm_free_keyval(&keyval);
	CHECK(ranks == world_size);
	MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &comm);
	check_sum(comm, 18);
	MPI_Comm_free(&comm);
}

void a_rank_in_a_barrier_serves_locks(void)
{
	for (int round = 0; round < 10; round++) {
		MPI_Win window;
		int *slot;

		MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &slot,
				 &window);
		*slot = 0;
		MPI_Barrier(MPI_COMM_WORLD);
		for (int i = 0; world_rank && i < 20; i++) {
			MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
			MPI_Accumulate(&(int){ 1 }, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
			MPI_Win_unlock(0, window);
		}
		MPI_Barrier(MPI_COMM_WORLD);
		CHECK(*slot == (world_rank ? 0 : 20 * (world_size - 1)));
		MPI_Win_free(&window);
	}
}

static MPI_Comm last_comm;
static MPI_Request last_request;

static int finish_up(MPI_Comm comm, int keyval, void *sum, void *state)
{
	if (world_rank == 0)
		start_sum(last_comm, 14, sum, &last_request);
	MPI_Wait(&last_request, MPI_STATUS_IGNORE);
	CHECK(*(int *) sum == serial_sum(14));
	check_sum(last_comm, 15);
	check_sum(MPI_COMM_SELF, 16);
	return MPI_SUCCESS;
}

/* Libraries clean up in this way. The checks run inside MPI_Finalize. */
void callbacks_may_run_collectives_in_finalize(void)
{
	static int sum;

	MPI_Comm_dup(MPI_COMM_WORLD, &last_comm);
	if (world_rank != 0)
		start_sum(last_comm, 14, &sum, &last_request);
	on_free(MPI_COMM_SELF, finish_up, &sum);
}

static void check_graph(int previous, int next)
{
	int source = -1;
	MPI_Comm ring;

	MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &world_rank, (int[]){ 1 }, &next, (int[]){ 1 },
			      MPI_INFO_NULL, false, &ring);
	MPI_Neighbor_allgather(&world_rank, 1, MPI_INT, &source, 1, MPI_INT, ring);
	CHECK(source == previous);
	check_sum(ring, 17);
	MPI_Comm_free(&ring);
}

static void check_window(int previous, int next)
{
	MPI_Win window;
	int *slot;

	MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &slot, &window);
	MPI_Win_fence(0, window);
	MPI_Put(&world_rank, 1, MPI_INT, next, 0, 1, MPI_INT, window);
	MPI_Win_fence(0, window);
	CHECK(*slot == previous);
	MPI_Win_free(&window);
}

static void check_file(int next)
{
	char path[] = P_tmpdir "/mpi_coll_test.XXXXXX";
	MPI_File file;
	int found = -1;

	CHECK(world_rank || !close(mkstemp(path)));
	MPI_Bcast(path, sizeof(path), MPI_CHAR, 0, MPI_COMM_WORLD);
	CHECK(!MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
			     MPI_INFO_NULL, &file));
	MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
	MPI_File_write_at_all(file, world_rank, &world_rank, 1, MPI_INT, MPI_STATUS_IGNORE);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_File_read_at_all(file, next, &found, 1, MPI_INT, MPI_STATUS_IGNORE);
	CHECK(found == next);
	MPI_File_close(&file);
}

void graphs_windows_and_files_work(void)
{
	int previous = (world_rank + world_size - 1) % world_size;
	int next = (world_rank + 1) % world_size;

	check_graph(previous, next);
	check_window(previous, next);
	check_file(next);
}

static bool lies_in_our_heap(const void *buffer)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	bool found = false;
	char line[512];

	CHECK(maps);
	while (fgets(line, sizeof(line), maps))
		found |= strtoull(line, NULL, 16) == (uintptr_t) buffer &&
			 strstr(line, "ofi_coll-heap");
	fclose(maps);
	return found;
}

void alloc_mem_gives_buffers_that_need_no_copy(void)
{
	for (int count = 3; count < 1000000; count *= 500) {
		int *values;

		MPI_Alloc_mem(count * (MPI_Aint) sizeof(*values), MPI_INFO_NULL, &values);
		CHECK(lies_in_our_heap(values) == (carrying && count > 10000));
		for (int i = 0; i < count; i++)
			values[i] = i;
		MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
		for (int i = 0; i < count; i++)
			CHECK(values[i] == i * world_size);
		CHECK(MPI_Free_mem(values) == MPI_SUCCESS);
	}
}
