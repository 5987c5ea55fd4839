/* SPDX-License-Identifier: BSD-2-Clause */
/* Derived datatypes are packed piece by piece, to the bytes that MPI_Pack gives. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test.h"

#define TYPES 150

static uint64_t state;

static int draw(int bound)
{
	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (int) ((state >> 33) % bound);
}

static MPI_Aint extent_of(MPI_Datatype type)
{
	MPI_Aint lower, extent;

	MPI_Type_get_extent(type, &lower, &extent);
	return extent;
}

static MPI_Datatype make_array(MPI_Datatype part, bool distributed)
{
	int sizes[] = { 3 + draw(4), 4 + draw(4) },
	    order = draw(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
	int ways[] = { MPI_DISTRIBUTE_CYCLIC,
		       draw(2) ? MPI_DISTRIBUTE_BLOCK : MPI_DISTRIBUTE_CYCLIC };
	int blocks[] = { 1 + draw(2), MPI_DISTRIBUTE_DFLT_DARG }, starts[] = { draw(2), draw(2) },
	    process = draw(4);
	MPI_Datatype type;

	if (distributed)
		MPI_Type_create_darray(4, process, 2, sizes, ways, blocks, (int[]){ 2, 2 }, order,
				       part, &type);
	else
		MPI_Type_create_subarray(2, sizes, (int[]){ 2, 3 }, starts, order, part, &type);
	return type;
}

/* Its bytes lie within its extent, which starts at 0, and none twice. */
static MPI_Datatype make_type(int depth)
{
	const MPI_Datatype leaves[] = { MPI_CHAR, MPI_INT, MPI_DOUBLE, MPI_SHORT_INT,
					MPI_C_DOUBLE_COMPLEX };
	int count = 1 + draw(3), length = 1 + draw(3), gap = draw(3),
	    lengths[] = { length, draw(2), 2 };
	int places[] = { 4 + gap, 0, 1 + gap / 2 }, kind = draw(9);
	MPI_Datatype part, type, whole;
	MPI_Aint extent, bytes[3], lower;

	if (!depth) {
		MPI_Type_dup(leaves[draw(sizeof(leaves) / sizeof(MPI_Datatype))], &type);
		return type;
	}
	part = make_type(depth - 1);
	extent = extent_of(part);
	for (int i = 0; i < 3; i++)
		bytes[i] = places[i] * extent;
	if (kind == 0)
		MPI_Type_contiguous(count, part, &type);
	else if (kind == 1)
		MPI_Type_vector(count, length, length + gap, part, &type);
	else if (kind == 2)
		MPI_Type_create_hvector(count, length, (length + gap) * extent, part, &type);
	else if (kind == 3)
		MPI_Type_indexed(3, lengths, places, part, &type);
	else if (kind == 4)
		MPI_Type_create_hindexed_block(count, 1, bytes, part, &type);
	else if (kind == 5)
		MPI_Type_create_indexed_block(count, 1, places, part, &type);
	else if (kind == 6)
		MPI_Type_create_struct(3, lengths, bytes, (MPI_Datatype[]){ part, MPI_CHAR, part },
				       &type);
	else
		type = make_array(part, kind == 8);
	MPI_Type_get_true_extent(type, &lower, &extent);
	MPI_Type_create_resized(type, 0, lower + extent + draw(2), &whole);
	MPI_Type_free(&part);
	MPI_Type_free(&type);
	return whole;
}

/* The root sends the datatype, and the others receive it or its bytes. */
static void broadcast_type(MPI_Datatype type, int most_bytes, bool as_bytes)
{
	int size, count, position = 0;
	char *source, *found, *expected, *packed;
	size_t span;

	MPI_Type_size(type, &size);
	count = 1 + most_bytes / (int) (extent_of(type) + 1);
	span = count * extent_of(type);
	source = allocate(span), found = allocate(span), expected = allocate(span),
	packed = allocate(span);
	for (size_t i = 0; i < span; i++)
		source[i] = (char) (1 + i % 251);
	MPI_Pack(source, count, type, packed, count * size, &position, MPI_COMM_SELF);
	if (as_bytes)
		memcpy(expected, packed, position);
	else
		MPI_Unpack(packed, count * size, &(int){ 0 }, expected, count, type, MPI_COMM_SELF);
	if (as_bytes && world_rank)
		MPI_Bcast(found, position, MPI_PACKED, 0, MPI_COMM_WORLD);
	else
		MPI_Bcast(world_rank ? found : source, count, type, 0, MPI_COMM_WORLD);
	CHECK(!world_rank || !memcmp(found, expected, span));
	free(source), free(found), free(expected), free(packed);
}

void random_datatypes_move_what_mpi_packs(void)
{
	for (int seed = 0; seed < TYPES; seed++) {
		MPI_Datatype type;

		snprintf(context, sizeof(context), "(seed %d)", seed);
		state = seed * 0x9e3779b97f4a7c15ULL;
		type = make_type(1 + seed % 3);
		MPI_Type_commit(&type);
		broadcast_type(type, seed % 10 ? 30 * seed : 3 << 20, (seed / 10 + world_rank) % 2);
		MPI_Type_free(&type);
	}
}

static long resident_kib(const char *field)
{
	FILE *status = fopen("/proc/self/status", "re");
	char line[256];
	long kib = -1;

	CHECK(status);
	while (fgets(line, sizeof(line), status)) {
		if (!strncmp(line, field, strlen(field)))
			kib = strtol(line + strlen(field), NULL, 10);
	}
	fclose(status);
	return kib;
}

void columns_are_gathered_with_no_copy(void)
{
	const int rows = 4096, columns = 4096 / world_size, width = columns * world_size;
	double *own = allocate(sizeof(double) * rows * columns),
	       *matrix = allocate(world_rank ? 0 : sizeof(double) * rows * width);
	MPI_Datatype band, resized;
	FILE *peak;
	long before;

	for (int i = 0; i < rows * columns; i++) {
		int place = i / columns * width + world_rank * columns + i % columns;

		own[i] = place;
	}
	memset(matrix, 1, world_rank ? 0 : sizeof(double) * rows * width);
	MPI_Type_vector(rows, columns, width, MPI_DOUBLE, &band);
	MPI_Type_create_resized(band, 0, columns * sizeof(double), &resized);
	MPI_Type_commit(&resized);
	peak = fopen("/proc/self/clear_refs", "we");
	CHECK(peak && fputs("5", peak) >= 0 && !fclose(peak));
	before = resident_kib("VmHWM:");
	MPI_Gather(own, rows * columns, MPI_DOUBLE, matrix, 1, resized, 0, MPI_COMM_WORLD);
	CHECK(!carrying || resident_kib("VmHWM:") < before + 48 * 1024);
	for (int i = 0; !world_rank && i < rows * width; i++)
		CHECK(matrix[i] == i);
	MPI_Type_free(&band);
	MPI_Type_free(&resized);
	free(own);
	free(matrix);
}
