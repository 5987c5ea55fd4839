/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The benchmark's data, and the check of its results. An input is a series of ramps of small whole
 * numbers, so that sums are exact. Where a ramp starts depends on its place, the rank and the
 * epoch, so a misplaced, missing or stale piece shows. Other datatypes than float get the same
 * numbers, folded into a range that all of them hold exactly.
 */
#include <err.h>
#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "bench.h"

#define RAMP_LENGTH 1024
#define RAMP_START_BITS 12
#define LARGEST_EXACT_FLOAT 16777216.0f
#define SPOILED_ELEMENTS 8
#define FOLD 7

typedef float float4 __attribute__((vector_size(16), aligned(4), may_alias));

/* A stretch of the result, which is the sum of the same stretch of some ranks' inputs. */
struct origin {
	int first_rank, ranks;
	size_t offset;
	uint32_t epoch;
};

static uint32_t ramp_start(int rank, size_t ramp, uint32_t epoch)
{
	uint32_t scattered = rank * 0x85ebca6bU + (uint32_t) ramp * 0x9e3779b1U;

	return ((scattered >> (32 - RAMP_START_BITS)) + epoch) % (1U << RAMP_START_BITS);
}

/* Vectors, because a rewrite is timed and should cost no more than an application's would. */
static inline void write_ramp(float *out, size_t count, float start, float step)
{
	size_t i = 0;

	if (count >= 16) {
		float4 a = start + step * (float4){ 0, 1, 2, 3 };
		float4 b = a + 4 * step, c = a + 8 * step, d = a + 12 * step;

		for (; i + 16 <= count; i += 16) {
			float4 *line = (float4 *) (out + i);

			line[0] = a, line[1] = b, line[2] = c, line[3] = d;
			a += 16 * step, b += 16 * step, c += 16 * step, d += 16 * step;
		}
	}
	for (; i < count; i++)
		out[i] = start + step * (int) i;
}

/* The sum of the origin's folded inputs, for part of one ramp, in the bench's datatype. */
static void write_folded(const struct datatype *datatype, void *out, size_t at, size_t count,
			 const struct origin *origin)
{
	float sums[RAMP_LENGTH] = { 0 };

	for (int rank = origin->first_rank; rank < origin->first_rank + origin->ranks; rank++) {
		uint32_t start =
			ramp_start(rank, at / RAMP_LENGTH, origin->epoch) + at % RAMP_LENGTH;

		for (uint32_t i = 0; i < count; i++)
			sums[i] += (start + i) % FOLD;
	}
	datatype->convert(datatype, out, sums, count);
}

void data_fill(const struct bench *bench, void *buffer, size_t count, int rank, uint32_t epoch)
{
	const struct datatype *datatype = bench->options->datatype;

	for (size_t at = 0; at < count; at += RAMP_LENGTH) {
		if (datatype)
			write_folded(datatype, (char *) buffer + at * datatype->size, at,
				     MIN(RAMP_LENGTH, count - at),
				     &(struct origin){ rank, 1, .epoch = epoch });
		else
			write_ramp((float *) buffer + at, MIN(RAMP_LENGTH, count - at),
				   ramp_start(rank, at / RAMP_LENGTH, epoch), 1);
	}
}

/* The collective whose blocks are equal, and that otherwise does the same. */
static enum fi_coll_kind even_kind(enum fi_coll_kind kind)
{
	static const enum fi_coll_kind kinds[] = { [FI_COLL_ALLGATHERV] = FI_COLL_ALLGATHER,
						   [FI_COLL_GATHERV] = FI_COLL_GATHER,
						   [FI_COLL_SCATTERV] = FI_COLL_SCATTER,
						   [FI_COLL_ALLTOALLV] = FI_COLL_ALLTOALL,
						   [FI_COLL_REDUCE_SCATTERV] =
							   FI_COLL_REDUCE_SCATTER };

	return kind < FI_COLL_ALLGATHERV ? kind : kinds[kind];
}

/* From the whole count down towards none. */
size_t data_block_count(const struct bench *bench, enum fi_coll_kind kind, size_t count, int from,
			int to)
{
	int size = bench->launch->size;
	int step = kind == FI_COLL_ALLTOALLV ? (from + to) % size
		   : kind == FI_COLL_SCATTERV || kind == FI_COLL_REDUCE_SCATTERV ? to
										 : from;

	return kind < FI_COLL_ALLGATHERV ? count : count - count * step / size;
}

size_t data_send_count(const struct bench *bench, const struct batch *batch)
{
	enum fi_coll_kind kind = even_kind(batch->kind);
	bool block_each = kind == FI_COLL_ALLTOALL || kind == FI_COLL_SCATTER ||
			  kind == FI_COLL_REDUCE_SCATTER;

	return batch->count * (block_each ? bench->launch->size : 1);
}

size_t data_result_count(const struct bench *bench, const struct batch *batch)
{
	enum fi_coll_kind kind = even_kind(batch->kind);
	bool block_each =
		kind == FI_COLL_ALLTOALL || kind == FI_COLL_GATHER || kind == FI_COLL_ALLGATHER;

	return batch->count * (block_each ? bench->launch->size : 1);
}

void data_spoil(struct bench *bench, const struct batch *batch)
{
	size_t count = data_result_count(bench, batch), size = options_element_size(bench->options);

	for (size_t i = 0; count && i < SPOILED_ELEMENTS; i++)
		memset((char *) bench->result + (count - 1) * i / (SPOILED_ELEMENTS - 1) * size,
		       0xbf, size);
}

/* Returns the first element that is wrong, or `count`. */
static size_t find_wrong(const float *found, const float *expected, size_t count, int terms)
{
	if (!memcmp(found, expected, count * sizeof(float)))
		return count;
	for (size_t i = 0; i < count; i++) {
		/* Only a sum over thousands of ranks is large enough to be rounded. */
		float slack =
			expected[i] < LARGEST_EXACT_FLOAT ? 0 : expected[i] * FLT_EPSILON * terms;

		if (!(fabsf(found[i] - expected[i]) <= slack))
			return i;
	}
	return count;
}

/* Returns the first element of part of one ramp that is wrong, or `count`. */
static size_t check_piece(const struct datatype *datatype, const void *found, size_t at,
			  size_t count, const struct origin *origin)
{
	double expected[RAMP_LENGTH];
	uint64_t start = 0;
	size_t right = 0;

	if (datatype) {
		write_folded(datatype, expected, at, count, origin);
		while (right < count * datatype->size &&
		       ((const char *) found)[right] == ((char *) expected)[right])
			right++;
		return right / datatype->size;
	}
	float ramp[RAMP_LENGTH];

	for (int i = 0; i < origin->ranks; i++)
		start += ramp_start(origin->first_rank + i, at / RAMP_LENGTH, origin->epoch) +
			 at % RAMP_LENGTH;
	write_ramp(ramp, count, start, origin->ranks);
	return find_wrong(found, ramp, count, origin->ranks);
}

static int check_block(const struct bench *bench, const struct batch *batch, size_t block,
		       const struct origin *origin)
{
	size_t size = options_element_size(bench->options);
	size_t count = data_block_count(bench, batch->kind, batch->count, origin->first_rank,
					bench->launch->rank);
	const char *found = (char *) bench->result + block * batch->count * size;

	for (size_t done = 0, piece; done < count; done += piece) {
		size_t at = origin->offset + done, wrong;

		piece = MIN(RAMP_LENGTH - at % RAMP_LENGTH, count - done);
		wrong = check_piece(bench->options->datatype, found + done * size, at, piece,
				    origin);
		if (wrong < piece) {
			warnx("rank %d: WRONG RESULT from %s of %zu bytes: element %zu of block "
			      "%zu",
			      bench->launch->rank, collective_names[batch->kind],
			      batch->count * size, done + wrong, block);
			return 1;
		}
	}
	return 0;
}

static bool gives_result(enum fi_coll_kind kind, bool is_root)
{
	if (kind == FI_COLL_REDUCE || kind == FI_COLL_GATHER)
		return is_root;
	return kind != FI_COLL_BARRIER && !(kind == FI_COLL_BROADCAST && is_root);
}

static struct origin origin_of(const struct bench *bench, const struct batch *batch, int block,
			       int root)
{
	const struct launch *launch = bench->launch;
	size_t own_block = launch->rank * batch->count;

	for (int rank = 0; batch->kind == FI_COLL_REDUCE_SCATTERV && rank < launch->rank; rank++)
		own_block -=
			batch->count - data_block_count(bench, batch->kind, batch->count, 0, rank);
	switch (even_kind(batch->kind)) {
	case FI_COLL_BROADCAST:
		return (struct origin){ .first_rank = root, .ranks = 1 };
	case FI_COLL_SCATTER:
		return (struct origin){ .first_rank = root, .ranks = 1, .offset = own_block };
	case FI_COLL_ALLGATHER:
	case FI_COLL_GATHER:
		return (struct origin){ .first_rank = block, .ranks = 1 };
	case FI_COLL_ALLTOALL:
		return (struct origin){ .first_rank = block, .ranks = 1, .offset = own_block };
	case FI_COLL_REDUCE_SCATTER:
		return (struct origin){ .ranks = launch->size, .offset = own_block };
	default:
		return (struct origin){ .ranks = launch->size };
	}
}

int data_check(const struct bench *bench, const struct batch *batch)
{
	const struct launch *launch = bench->launch;
	unsigned long calls = batch->calls;

	if (!batch->count)
		return 0;
	/* The result is that of the last call that gave this rank one. */
	while (calls && !gives_result(even_kind(batch->kind),
				      (int) ((calls - 1) % launch->size) == launch->rank))
		calls--;
	for (int block = 0; calls && block * batch->count < data_result_count(bench, batch);
	     block++) {
		struct origin origin = origin_of(bench, batch, block, (calls - 1) % launch->size);

		origin.epoch = bench->epoch - (batch->rewrite ? batch->calls - calls : 0);
		if (check_block(bench, batch, block, &origin))
			return 1;
	}
	return 0;
}
