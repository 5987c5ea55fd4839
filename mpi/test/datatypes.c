/* SPDX-License-Identifier: BSD-2-Clause */
/* Cases about datatypes and buffers that are legal but odd. Each has a serial reference. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "test.h"

static MPI_Datatype committed(MPI_Datatype type)
{
	MPI_Type_commit(&type);
	return type;
}

void add_placed_ints(void *in, void *inout, int *count, MPI_Datatype *type)
{
	MPI_Aint lower, extent, first, span;

	MPI_Type_get_extent(*type, &lower, &extent);
	MPI_Type_get_true_extent(*type, &first, &span);
	for (int i = 0; i < *count; i++)
		*(int *) ((uintptr_t) inout + first + i * extent) +=
			*(int *) ((uintptr_t) in + first + i * extent);
}

void absolute_addresses_work(void)
{
	static double far;
	int near = world_rank ? 0 : 7, ranks[MAX_RANKS];
	MPI_Aint addresses[2];
	MPI_Datatype both, first;
	MPI_Op op;

	far = world_rank ? 0 : 2.5;
	MPI_Get_address(&near, &addresses[0]);
	MPI_Get_address(&far, &addresses[1]);
	MPI_Type_create_struct(2, (int[]){ 1, 1 }, addresses,
			       (MPI_Datatype[]){ MPI_INT, MPI_DOUBLE }, &both);
	MPI_Type_create_hindexed_block(1, 1, addresses, MPI_INT, &first);
	MPI_Type_commit(&both);
	MPI_Type_commit(&first);
	MPI_Bcast(MPI_BOTTOM, 1, both, 0, MPI_COMM_WORLD);
	CHECK(near == 7 && far == 2.5);

	near = world_rank;
	MPI_Allgather(MPI_BOTTOM, 1, first, ranks, 1, MPI_INT, MPI_COMM_WORLD);
	for (int i = 0; i < world_size; i++)
		CHECK(ranks[i] == i);

	MPI_Op_create(add_placed_ints, true, &op);
	MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, 1, first, op, MPI_COMM_WORLD);
	CHECK(near == serial_sum(0));
	MPI_Op_free(&op);
	MPI_Type_free(&both);
	MPI_Type_free(&first);
}

/* A block's address is then a multiple of the extent. */
void displacements_may_count_from_the_bottom(void)
{
	enum {
		BLOCK = 1 << 20
	};
	int counts[MAX_RANKS] = { 1 }, displs[MAX_RANKS] = { 0 };
	struct counts then = counts_now();
	char *block = aligned_alloc(BLOCK, BLOCK), *copy = allocate(BLOCK);
	MPI_Datatype type;

	CHECK(block);
	memset(block, 'a' + world_rank, BLOCK);
	displs[0] = (int) ((uintptr_t) block / BLOCK);
	MPI_Type_contiguous(BLOCK, MPI_CHAR, &type);
	MPI_Type_commit(&type);
	MPI_Scatterv(MPI_BOTTOM, counts, displs, type, copy, !world_rank, type, 0, MPI_COMM_WORLD);
	CHECK(world_rank || !memcmp(copy, block, BLOCK));
	check_counts(then, 1, 0);
	MPI_Type_free(&type);
	free(block);
	free(copy);
}

MPI_Datatype placed_int(int first, int stride)
{
	MPI_Datatype shifted, type;

	MPI_Type_create_indexed_block(1, 1, &first, MPI_INT, &shifted);
	MPI_Type_create_resized(shifted, 0, stride * (MPI_Aint) sizeof(int), &type);
	MPI_Type_free(&shifted);
	return committed(type);
}

static void check_placed_ints(int first, int stride, MPI_Op op)
{
	enum {
		ORIGIN = 4 * MAX_RANKS,
		INTS = 2 * ORIGIN
	};
	int gathered[INTS] = { 0 }, summed[INTS] = { 0 };
	MPI_Datatype type = placed_int(first, stride);
	int mine = world_rank + 1;

	for (int i = 0; i < world_size; i++)
		summed[ORIGIN + first + i * stride] = world_rank + i;
	MPI_Allgather(&mine, 1, MPI_INT, gathered + ORIGIN, 1, type, MPI_COMM_WORLD);
	MPI_Allreduce(MPI_IN_PLACE, summed + ORIGIN, world_size, type, op, MPI_COMM_WORLD);
	for (int i = 0; i < world_size; i++) {
		gathered[ORIGIN + first + i * stride] -= i + 1;
		summed[ORIGIN + first + i * stride] -= serial_sum(i);
	}
	for (int i = 0; i < INTS; i++)
		CHECK(!gathered[i] && !summed[i]);
	MPI_Type_free(&type);
}

void bounds_and_extents_may_be_negative(void)
{
	MPI_Op op;

	/* Open MPI 4's own collectives crash on these. */
	if (!carrying)
		return;
	MPI_Op_create(add_placed_ints, true, &op);
	check_placed_ints(-3, 1, op);
	check_placed_ints(5, 3, op);
	check_placed_ints(0, -1, op);
	check_placed_ints(2, -3, op);
	MPI_Op_free(&op);
}

void padding_of_pairs_is_left_alone(void)
{
	/* MPI_DOUBLE_INT describes the first two fields only. */
	struct {
		double value;
		int index, other;
	} in[2], out[2];

	for (int in_place = 0; in_place < 2; in_place++) {
		for (int i = 0; i < 2; i++) {
			in[i] = out[i] = (typeof(*in)){ world_rank + i, world_rank, world_rank };
			out[i].other = -1 - world_rank;
		}
		MPI_Allreduce(in_place ? MPI_IN_PLACE : in, out, 2, MPI_DOUBLE_INT, MPI_MAXLOC,
			      MPI_COMM_WORLD);
		for (int i = 0; i < 2; i++)
			CHECK(out[i].value == world_size - 1 + i &&
			      out[i].index == world_size - 1 && out[i].other == -1 - world_rank);
	}
}

/* Programs describe a long buffer as whole chunks and a remainder. No byte of it need move. */
void one_element_may_hold_gigabytes(void)
{
	const MPI_Aint chunk = 1 << 30, rest = 5;
	void *memory = mmap(NULL, 2 * chunk + rest, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MPI_Datatype parts[] = { MPI_DATATYPE_NULL, MPI_BYTE }, type;
	struct counts then = counts_now();

	CHECK(memory != MAP_FAILED);
	MPI_Type_contiguous((int) chunk, MPI_BYTE, &parts[0]);
	MPI_Type_create_struct(2, (int[]){ 2, (int) rest }, (MPI_Aint[]){ 0, 2 * chunk }, parts,
			       &type);
	MPI_Type_commit(&type);
	MPI_Gather(MPI_IN_PLACE, 1, type, memory, 1, type, 0, MPI_COMM_SELF);
	check_counts(then, 1, 0);
	MPI_Type_free(&type);
	MPI_Type_free(&parts[0]);
	munmap(memory, 2 * chunk + rest);
}

static void check_broadcast_of_two_ints(MPI_Datatype type)
{
	int values[] = { world_rank + 3, world_rank + 4 };

	MPI_Bcast(values, 1, type, 0, MPI_COMM_WORLD);
	CHECK(values[0] == 3 && values[1] == 4);
	MPI_Type_free(&type);
}

void datatypes_may_come_from_any_constructor(void)
{
	MPI_Datatype type, integer;

	MPI_Type_create_f90_integer(9, &integer);
	MPI_Type_contiguous(2, integer, &type);
	check_broadcast_of_two_ints(committed(type));
	MPI_Type_create_subarray(1, (int[]){ 2 }, (int[]){ 2 }, (int[]){ 0 }, MPI_ORDER_C, MPI_INT,
				 &type);
	check_broadcast_of_two_ints(committed(type));
#if MPI_VERSION >= 4
	MPI_Type_contiguous_c(2, MPI_INT, &type);
	check_broadcast_of_two_ints(committed(type));
#endif
}

/* Every peer gets the same int, which lies in a gap between the blocks that arrive. */
void blocks_may_be_sent_twice_and_from_between_others(void)
{
	int values[2 * MAX_RANKS] = { 0 }, ones[MAX_RANKS], zeros[MAX_RANKS] = { 0 };
	int evens[MAX_RANKS], mine = world_rank + 1;

	for (int i = 0; i < world_size; i++) {
		ones[i] = 1;
		evens[i] = 2 * i;
	}
	for (int between = 0; between < 2; between++) {
		memset(values, 0, sizeof(values));
		values[1] = mine;
		MPI_Alltoallv(between ? &values[1] : &mine, ones, zeros, MPI_INT, values, ones,
			      evens, MPI_INT, MPI_COMM_WORLD);
		for (int i = 0; i < world_size; i++)
			CHECK(values[evens[i]] == i + 1 && values[1] == mine);
	}
}

/* Were a rank to leave such a call to MPI, it would wait for the others in vain. */
void a_rank_with_no_data_needs_no_buffer(void)
{
	int counts[MAX_RANKS] = { 1 }, displs[MAX_RANKS] = { 0 }, mine = 8, all = 0;
	MPI_Datatype empty;

	MPI_Type_contiguous(0, MPI_INT, &empty);
	MPI_Type_commit(&empty);
	if (world_rank == 0)
		MPI_Allgatherv(&mine, 1, MPI_INT, &all, counts, displs, MPI_INT, MPI_COMM_WORLD);
	else
		MPI_Allgatherv(NULL, world_rank % 2, empty, &all, counts, displs, MPI_INT,
			       MPI_COMM_WORLD);
	CHECK(all == 8);
	MPI_Reduce_scatter(&mine, world_rank ? NULL : &all, counts, MPI_INT, MPI_SUM,
			   MPI_COMM_WORLD);
	CHECK(world_rank || all == 8 * world_size);
	MPI_Type_free(&empty);
}
