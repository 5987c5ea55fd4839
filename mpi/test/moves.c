/* SPDX-License-Identifier: BSD-2-Clause */
/* Compares the collectives that only move data with MPI's own, gaps included. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test.h"

/* A datatype made of ints, at most 3 from one element to the next. */
struct layout {
	MPI_Datatype type;
	int ints; /* that it holds */
};

enum {
	LAYOUTS = 8
};

static MPI_Datatype two_ints(MPI_Aint first, MPI_Aint second)
{
	MPI_Datatype type;

	MPI_Type_create_struct(2, (int[]){ 1, 1 },
			       (MPI_Aint[]){ first * sizeof(int), second * sizeof(int) },
			       (MPI_Datatype[]){ MPI_INT, MPI_INT }, &type);
	return type;
}

static void make_layouts(struct layout layouts[LAYOUTS])
{
	layouts[0] = (struct layout){ MPI_INT, 1 };
	MPI_Type_vector(2, 1, 2, MPI_INT, &layouts[1].type);
	MPI_Type_contiguous(2, MPI_INT, &layouts[2].type);
	MPI_Type_create_resized(layouts[2].type, -4, 3 * sizeof(int), &layouts[3].type);
	layouts[4].type = two_ints(0, 1);
	/* These have no gaps, yet are not their own packed form. */
	layouts[5].type = two_ints(1, 0);
	MPI_Type_create_indexed_block(2, 1, (int[]){ 1, 0 }, MPI_INT, &layouts[6].type);
	MPI_Type_dup(layouts[6].type, &layouts[7].type);
	for (int i = 1; i < LAYOUTS; i++) {
		layouts[i].ints = 2;
		MPI_Type_commit(&layouts[i].type);
	}
}

struct trial {
	const struct twins *twins;
	struct call call;
	struct layout send, recv;
	int ints; /* in an ordinary block */
	bool in_place;
};

/* What one rank sends another. It is symmetric, as an in-place alltoallv needs, and at times 0. */
static int block_ints(const struct trial *trial, int from, int to)
{
	switch (trial->call.collective) {
	case ALLGATHERV:
	case GATHERV:
		return (from + 1) % 3 * trial->ints;
	case SCATTERV:
		return (to + 1) % 3 * trial->ints;
	case ALLTOALLV:
		return (from + to + 1) % 3 * trial->ints;
	default:
		return trial->ints;
	}
}

/* Varying blocks lie in reverse order with gaps, some of them before the buffer's start. */
static void lay_out(struct trial *trial, struct buffer *buffer, struct layout layout, bool sending)
{
	int me = trial->twins->rank, size = trial->twins->size, place = -1;

	buffer->type = layout.type;
	buffer->count = block_ints(trial, me, me) / layout.ints;
	for (int peer = size - 1; peer >= 0; peer--) {
		int ints = sending ? block_ints(trial, me, peer) : block_ints(trial, peer, me);

		buffer->counts[peer] = ints / layout.ints;
		buffer->displs[peer] = place;
		place += buffer->counts[peer] + 1;
	}
}

enum {
	MARGIN = 4
};

static size_t buffer_ints(const struct trial *trial)
{
	return 2 * MARGIN + 3 * (size_t) trial->twins->size * (trial->ints + 1);
}

/* MPI ignores all but the address of a buffer that is in place or is only the root's. */
static void leave_out(struct buffer *buffer, void *base)
{
	buffer->base = base;
	buffer->type = MPI_DATATYPE_NULL;
	buffer->count = -buffer->count;
	for (int i = 0; i < MAX_RANKS; i++)
		buffer->counts[i] = -buffer->counts[i];
}

/* Returns the send buffer and the receive buffer after the call, in one allocation. */
static int *outcome(const struct trial *trial, enum way way)
{
	size_t ints = buffer_ints(trial);
	int *memory = allocate(2 * ints * sizeof(int));
	struct call call = trial->call;
	enum collective collective = call.collective;
	bool scatters = collective == SCATTER || collective == SCATTERV;
	bool gathers = collective == GATHER || collective == GATHERV;
	bool is_root = trial->twins->rank == call.root;

	for (size_t i = 0; i < 2 * ints; i++)
		memory[i] = (int) i * MAX_RANKS + trial->twins->rank;
	call.send.base = memory + MARGIN;
	call.recv.base = memory + ints + MARGIN;
	if ((scatters || gathers) && !is_root)
		leave_out(scatters ? &call.send : &call.recv, NULL);
	else if (trial->in_place)
		leave_out(scatters ? &call.recv : &call.send, MPI_IN_PLACE);
	invoke(&call, trial->twins, way);
	return memory;
}

static void compare(struct trial *trial)
{
	int *expected;

	lay_out(trial, &trial->call.send, trial->send, true);
	lay_out(trial, &trial->call.recv, trial->recv, false);
	expected = outcome(trial, BY_MPI);
	for (enum way way = BLOCKING; way <= NONBLOCKING; way++) {
		int *actual;

		snprintf(context, sizeof(context), "(collective %d, %d ints, in place %d, way %d)",
			 trial->call.collective, trial->ints, trial->in_place, way);
		actual = outcome(trial, way);
		CHECK(!memcmp(actual, expected, 2 * buffer_ints(trial) * sizeof(int)));
		free(actual);
	}
	free(expected);
}

void compare_moves(const struct twins *twins, int ints, bool mixed_types)
{
	static int turn;
	struct layout layouts[LAYOUTS];

	make_layouts(layouts);
	for (enum collective collective = BCAST; collective <= ALLTOALLV; collective++) {
		for (int in_place = 0; in_place <= (collective != BCAST); in_place++) {
			int pick = twins->rank + turn++;
			struct trial trial = {
				.twins = twins,
				.call = { .collective = collective, .root = turn % twins->size },
				.send = layouts[mixed_types ? pick % LAYOUTS : 0],
				.recv = layouts[mixed_types ? (pick + turn / 3) % LAYOUTS : 0],
				.ints = ints,
				.in_place = in_place,
			};

			compare(&trial);
		}
	}
	for (int i = 1; i < LAYOUTS; i++)
		MPI_Type_free(&layouts[i].type);
}

static void compare_sizes(const int *sizes, size_t count, bool mixed_types)
{
	struct twins twins = twins_of(MPI_COMM_WORLD);

	for (size_t i = 0; i < count; i++)
		compare_moves(&twins, sizes[i], mixed_types);
	MPI_Comm_free(&twins.own);
}

void data_moves_as_mpi_moves_it(void)
{
	static const int sizes[] = { 0, 1, 301, 20011 };

	compare_sizes(sizes, COUNT_OF(sizes), false);
}

void ranks_may_pass_different_datatypes(void)
{
	static const int sizes[] = { 2, 4, 6, 8, 10, 3000 };

	compare_sizes(sizes, COUNT_OF(sizes), true);
}
