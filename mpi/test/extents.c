/* SPDX-License-Identifier: BSD-2-Clause */
/* Reduces with a user's operation over datatypes whose bounds differ from those of their data. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test.h"

#define UNTOUCHED 0xa5
#define MOST 50000

/* An element is a double and an int. All places count from its origin. */
static const struct layout {
	MPI_Aint value, index, lower, extent;
	bool is_struct; /* it fills the bytes from lower on, as many as the extent */
	int most;	/* elements in a result */
} layouts[] = {
	{ 0, 8, 0, 64, true, MOST },
	{ 48, 56, 0, 64, true, 3000 },
	{ 0, 8, -40, 64, true, 3000 },
	{ -24, -32, -72, 64, true, 3000 },
	{ 1048, 1040, 1000, 64, true, 3000 },
	{ 0, 8, 0, -64, true, 3000 },
	{ 40000, 8, 0, 100000, true, 3 },
	/* An array of doubles, then one of ints. */
	{ 0, 8L * 3000 * MAX_RANKS, 0, 8, false, 3000 },
	/* The bounds lie far from the data. */
	{ 0, 8, -(1L << 46), 16, false, 3000 },
	/* Only an input may list the same bytes twice. */
	{ 0, 8, 0, 0, false, 1 },
};

static const struct layout *layout;

static double *value_of(char *origin, int i)
{
	return (double *) (origin + i * layout->extent + layout->value);
}

static int *index_of(char *origin, int i)
{
	return (int *) (origin + i * layout->extent + layout->index);
}

/* Writes a struct's padding too, as an assignment in C does. */
static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
	CHECK(!layout->is_struct ||
	      labs((char *) in - (char *) inout) >= *count * labs(layout->extent));
	for (int i = 0; i < *count; i++) {
		double value = *value_of(in, i) + *value_of(inout, i);
		int index = *index_of(in, i) + *index_of(inout, i);

		if (layout->is_struct)
			memset((char *) inout + i * layout->extent + layout->lower, 0xff,
			       labs(layout->extent));
		*value_of(inout, i) = value;
		*index_of(inout, i) = index;
	}
}

struct array {
	char *memory, *origin;
	size_t bytes;
};

/* With a margin at each end. */
static struct array make_array(int count)
{
	size_t elements = count * labs(layout->extent), margin = labs(layout->index) + 64;
	struct array array = { .bytes = elements + 2 * margin + labs(layout->value) };

	array.memory = memset(allocate(array.bytes), UNTOUCHED, array.bytes);
	array.origin = array.memory + margin + (layout->extent < 0 ? elements : 0);
	return array;
}

/* The sums over ranks [from, to) of their inputs' elements, from the first on. */
static void fill(struct array array, int first, int count, int from, int to)
{
	for (int i = 0; i < count; i++) {
		int place = layout->extent ? first + i : 0, sum = 0;

		for (int rank = from; rank < to; rank++)
			sum += place + 7 * rank + 1;
		*value_of(array.origin, i) = sum / 2.0;
		*index_of(array.origin, i) = -sum;
	}
}

static void check_reduction(struct call call, const struct twins *twins, bool in_place,
			    enum way way)
{
	int rank = twins->rank, count = call.recv.count, ranks = twins->size;
	bool scatters = call.collective >= REDUCE_SCATTER_BLOCK;
	bool has_result = call.collective != REDUCE || rank == call.root;
	int total = scatters ? count * ranks : count;
	struct array input = make_array(total), result = make_array(total);
	struct array expected = make_array(total);

	fill(input, 0, total, rank, rank + 1);
	if (in_place) {
		fill(result, 0, total, rank, rank + 1);
		fill(expected, 0, total, rank, rank + 1);
	}
	if (call.collective == SCAN || call.collective == EXSCAN)
		ranks = rank + (call.collective == SCAN);
	if (has_result && ranks)
		fill(expected, scatters ? rank * count : 0, count, 0, ranks);
	for (int i = 0; i < twins->size; i++)
		call.recv.counts[i] = count;
	call.send.base = in_place && has_result ? MPI_IN_PLACE : input.origin;
	call.recv.base = result.origin;
	invoke(&call, twins, way);
	CHECK(!memcmp(result.memory, expected.memory, result.bytes));
	free(input.memory);
	free(result.memory);
	free(expected.memory);
}

static void check_reductions(struct call call, const struct twins *twins)
{
	static unsigned int turn;

	for (call.collective = REDUCE; call.collective <= REDUCE_SCATTER; call.collective++) {
		for (int in_place = 0; in_place < 2; in_place++, turn++) {
			snprintf(context, sizeof(context),
				 "(collective %d, layout %td, count %d, in place %d)",
				 call.collective, layout - layouts, call.recv.count, in_place);
			call.root = (int) (turn / 5 % twins->size);
			check_reduction(call, twins, in_place,
					turn % 5 % 2 ? NONBLOCKING : BLOCKING);
		}
	}
}

static MPI_Datatype make_type(void)
{
	MPI_Datatype fields, type;

	MPI_Type_create_struct(2, (int[]){ 1, 1 }, (MPI_Aint[]){ layout->value, layout->index },
			       (MPI_Datatype[]){ MPI_DOUBLE, MPI_INT }, &fields);
	MPI_Type_create_resized(fields, layout->lower, layout->extent, &type);
	MPI_Type_commit(&type);
	MPI_Type_free(&fields);
	return type;
}

void operation_may_write_whole_elements_of_any_extent(void)
{
	static const int counts[] = { 1, 3, 1025, 3000, MOST };
	struct twins twins;
	MPI_Op ops[2];

	/* MPI's own temporary buffers may end with the last element's data. */
	if (!carrying)
		return;
	twins = twins_of(MPI_COMM_WORLD);
	MPI_Op_create(add, true, &ops[0]);
	MPI_Op_create(add, false, &ops[1]);
	for (layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
		struct call call = { .recv.type = make_type() };

		for (size_t i = 0; i < COUNT_OF(counts) && counts[i] <= layout->most; i++) {
			call.recv.count = counts[i];
			call.op = ops[i % 2];
			check_reductions(call, &twins);
		}
		MPI_Type_free(&call.recv.type);
	}
	MPI_Op_free(&ops[0]);
	MPI_Op_free(&ops[1]);
	MPI_Comm_free(&twins.own);
}
