/* SPDX-License-Identifier: BSD-2-Clause */
/* The w, neighbourhood, persistent and large-count forms. */
#include <stdlib.h>
#include <string.h>

#include "test.h"

#if MPI_VERSION < 4 && OMPI_MAJOR_VERSION < 5
#include <dlfcn.h>
#include <mpi-ext.h>
/* A program that was built for Open MPI 4 finds them under other names in 5. */
#pragma weak MPIX_Allreduce_init
#pragma weak MPIX_Alltoallv_init
#define MPI_Allreduce_init MPIX_Allreduce_init
#define MPI_Alltoallv_init MPIX_Alltoallv_init
#define HAS_PERSISTENT_CALLS (!dlsym(RTLD_DEFAULT, "MPI_Allreduce_init"))
#else
#define HAS_PERSISTENT_CALLS true
#endif

#define LONG_BLOCK 20000

static int value(int from, int block, int index)
{
	return from * 10000000 + block * 100000 + index;
}

/* Each block has room for twice its ints, of which a strided one takes every other. */
void alltoallw_takes_a_datatype_for_each_block(void)
{
	int *in = allocate(sizeof(int) * 2 * LONG_BLOCK * world_size),
	    *out = allocate(sizeof(int) * 2 * LONG_BLOCK * world_size);
	MPI_Datatype kinds[] = { MPI_INT, placed_int(0, 2) }, sent[MAX_RANKS], received[MAX_RANKS];
	int counts[MAX_RANKS] = { 0 }, displs[MAX_RANKS];

	for (int round = 0; round < 4; round++) {
		bool in_place = round == 3;
		struct counts then = counts_now();
		MPI_Request request = MPI_REQUEST_NULL;

		for (int peer = 0; peer < world_size; peer++) {
			int place = 2 * LONG_BLOCK * (world_size - 1 - peer),
			    step = 1 + (peer + round / 2) % 2;

			counts[peer] = (int[]){ LONG_BLOCK, 3, 0 }[(peer + world_rank + round) % 3];
			displs[peer] = place * (int) sizeof(int);
			sent[peer] = kinds[step - 1];
			received[peer] = in_place ? sent[peer] : kinds[round && peer % 2];
			for (int i = 0; i < counts[peer]; i++)
				(in_place ? out : in)[place + step * i] =
					value(world_rank, peer, i);
		}
		if (round == 1)
			MPI_Ialltoallw(in, counts, displs, sent, out, counts, displs, received,
				       MPI_COMM_WORLD, &request);
		else
			MPI_Alltoallw(in_place ? MPI_IN_PLACE : in, counts, displs, sent, out,
				      counts, displs, received, MPI_COMM_WORLD);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		for (int peer = 0; peer < world_size; peer++) {
			for (int i = 0; i < counts[peer]; i++)
				CHECK(out[displs[peer] / sizeof(int) +
					  (received[peer] == MPI_INT ? i : 2 * i)] ==
				      value(peer, world_rank, i));
		}
		check_counts(then, 1, 0);
	}
	MPI_Type_free(&kinds[1]);
	free(in);
	free(out);
}

/* Block i comes from sources[i], whose block blocks[i] it was. There are four each way. */
static void check_neighbors(MPI_Comm comm, const int *sources, const int *blocks, int count)
{
	int *in = allocate(sizeof(int) * 4 * count), *out = allocate(sizeof(int) * 8 * count);
	int counts[] = { count, count, count, count },
	    displs[] = { 0, count, 2 * count, 3 * count };
	MPI_Datatype strided = placed_int(0, 2), ints[] = { MPI_INT, MPI_INT, MPI_INT, MPI_INT };
	MPI_Aint bytes[4];

	for (int i = 0; i < 4 * count; i++)
		in[i] = value(world_rank, i / count, i % count);
	for (int i = 0; i < 4; i++)
		bytes[i] = displs[i] * (MPI_Aint) sizeof(int);
	for (int form = 0; form < 5; form++) {
		struct counts then = counts_now();
		MPI_Request request = MPI_REQUEST_NULL;
		int step = form % 2 + 1;

		memset(out, 0xff, sizeof(int) * 8 * count);
		if (form == 0)
			MPI_Neighbor_allgather(in, count, MPI_INT, out, count, MPI_INT, comm);
		else if (form == 1)
			MPI_Ineighbor_allgatherv(in, count, MPI_INT, out, counts, displs, strided,
						 comm, &request);
		else if (form == 2)
			MPI_Neighbor_alltoall(in, count, MPI_INT, out, count, MPI_INT, comm);
		else if (form == 3)
			MPI_Neighbor_alltoallv(in, counts, displs, MPI_INT, out, counts, displs,
					       strided, comm);
		else
			MPI_Neighbor_alltoallw(in, counts, bytes, ints, out, counts, bytes, ints,
					       comm);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		for (int i = 0; i < 4 * count; i++)
			CHECK(out[step * i] ==
			      (sources[i / count] == MPI_PROC_NULL
				       ? -1
				       : value(sources[i / count], form < 2 ? 0 : blocks[i / count],
					       i % count)));
		check_counts(then, 1, 0);
	}
	MPI_Type_free(&strided);
	free(in);
	free(out);
}

/* On a short ring both neighbours are one rank, or the rank itself. */
void neighbors_on_a_grid_get_their_blocks(void)
{
	for (int round = 0; round < 4; round++) {
		int sizes[2] = { 0 }, sources[4];
		MPI_Comm grid;

		MPI_Dims_create(world_size, 2, sizes);
		MPI_Cart_create(MPI_COMM_WORLD, 2, sizes, (int[]){ round % 2, round / 2 }, false,
				&grid);
		MPI_Cart_shift(grid, 0, 1, &sources[0], &sources[1]);
		MPI_Cart_shift(grid, 1, 1, &sources[2], &sources[3]);
		check_neighbors(grid, sources, (int[]){ 1, 0, 3, 2 }, round == 3 ? LONG_BLOCK : 2);
		MPI_Comm_free(&grid);
	}
}

/* From MPI_BOTTOM, with the address of each missing neighbour's block left at 0. */
void blocks_for_no_neighbor_are_not_touched(void)
{
	int ones[] = { 1, 1 }, found[] = { -1, -1 }, sources[2];
	MPI_Aint sent[2] = { 0 }, received[2] = { 0 };
	MPI_Datatype ints[] = { MPI_INT, MPI_INT };
	MPI_Comm line;

	if (!carrying)
		return;
	MPI_Cart_create(MPI_COMM_WORLD, 1, &world_size, (int[]){ false }, false, &line);
	MPI_Cart_shift(line, 0, 1, &sources[0], &sources[1]);
	for (int i = 0; i < 2; i++) {
		if (sources[i] == MPI_PROC_NULL)
			continue;
		MPI_Get_address(&world_rank, &sent[i]);
		MPI_Get_address(&found[i], &received[i]);
	}
	MPI_Neighbor_alltoallw(MPI_BOTTOM, ones, sent, ints, MPI_BOTTOM, ones, received, ints,
			       line);
	for (int i = 0; i < 2; i++)
		CHECK(found[i] == (sources[i] == MPI_PROC_NULL ? -1 : sources[i]));
	MPI_Comm_free(&line);
}

void neighbors_in_a_graph_may_repeat(void)
{
	int sources[4], destinations[4], weights[] = { 1, 2, 3, 4 };
	MPI_Comm graph;

	for (int i = 0; i < 4; i++) {
		int distance = (int[]){ 1, 0, 1, 2 }[i];

		destinations[i] = (world_rank + distance) % world_size;
		sources[i] = (world_rank + 2 * world_size - distance) % world_size;
	}
	MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 4, sources, weights, 4, destinations,
				       weights, MPI_INFO_NULL, false, &graph);
	check_neighbors(graph, sources, (int[]){ 0, 1, 2, 3 }, 700);
	MPI_Comm_free(&graph);
}

/* The program frees the datatype before it starts them. */
void persistent_calls_may_start_in_any_order(void)
{
	int own, sum, in[2 * MAX_RANKS], out[MAX_RANKS], counts[MAX_RANKS], displs[MAX_RANKS];
	MPI_Datatype strided;
	MPI_Request requests[2];
	MPI_Comm comm;

	if (!HAS_PERSISTENT_CALLS)
		return;
	for (int i = 0; i < world_size; i++) {
		counts[i] = 1;
		displs[i] = i;
	}
	strided = placed_int(0, 2);
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Allreduce_init(&own, &sum, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &requests[0]);
	MPI_Alltoallv_init(in, counts, displs, strided, out, counts, displs, MPI_INT, comm,
			   MPI_INFO_NULL, &requests[1]);
	MPI_Type_free(&strided);
	for (int round = 0; round < 4; round++) {
		struct counts then = counts_now();
		MPI_Status statuses[2];

		own = world_rank + round;
		for (int peer = 0; peer < world_size; peer++)
			in[2 * peer] = value(world_rank, peer, round);
		if (round % 2)
			MPI_Startall(2, requests);
		else
			CHECK(!MPI_Start(&requests[world_rank % 2]) &&
			      !MPI_Start(&requests[1 - world_rank % 2]));
		CHECK(round < 2 || !MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
		CHECK(!MPI_Waitall(2, requests, statuses) && sum == serial_sum(round));
		for (int peer = 0; peer < world_size; peer++)
			CHECK(out[peer] == value(peer, world_rank, round));
		check_counts(then, 2, 0);
	}
	CHECK(!MPI_Request_free(&requests[0]) && !MPI_Request_free(&requests[1]));
	MPI_Comm_free(&comm);
}

/* One rank may use them while another does not. */
void large_count_calls_match_the_others(void)
{
#if MPI_VERSION >= 4
	int sum = world_rank, all[MAX_RANKS];
	struct counts then = counts_now();
	MPI_Count counts[MAX_RANKS];
	MPI_Aint displs[MAX_RANKS];
	MPI_Request request;

	if (world_rank % 2)
		MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	else
		MPI_Allreduce_c(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < world_size; i++) {
		counts[i] = 1;
		displs[i] = world_size - 1 - i;
	}
	MPI_Iallgatherv_c(&world_rank, 1, MPI_INT, all, counts, displs, MPI_INT, MPI_COMM_WORLD,
			  &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(sum == serial_sum(0) && all[0] == world_size - 1 && all[world_size - 1] == 0);
	check_counts(then, 2, 0);
#endif
}

/* Open MPI refuses it. */
void a_rank_with_no_data_needs_no_datatype(void)
{
#ifndef OPEN_MPI
	int all[MAX_RANKS] = { 0 }, counts[MAX_RANKS], displs[MAX_RANKS];
	MPI_Datatype type = world_rank % 2 ? MPI_DATATYPE_NULL : MPI_INT;
	struct counts then = counts_now();

	for (int i = 0; i < world_size; i++) {
		counts[i] = !(i % 2);
		displs[i] = i;
	}
	MPI_Allgatherv(&world_size, counts[world_rank], type, all, counts, displs, MPI_INT,
		       MPI_COMM_WORLD);
	MPI_Bcast(all, 0, type, 0, MPI_COMM_WORLD);
	CHECK(all[0] == world_size);
	check_counts(then, 2, 0);
#endif
}
