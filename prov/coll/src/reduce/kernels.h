/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Generates one instruction set's kernels and their table. The file that includes it defines:
 *   VECTOR_BYTES      16, 32 or 64
 *   KERNELS           the table's name
 *   NARROWER_KERNELS  above 16 bytes, the table that takes inputs shorter than a vector
 *   HARDWARE_HALF     if it has widen_low_halves, widen_high_halves and narrow_to_halves
 */
#ifndef COLL_KERNELS_H
#define COLL_KERNELS_H

#include "reduce/conversions.h"
#include "reduce/isa.h"
#include "reduce/operations.h"

/*
 * The families of datatypes.h. OP(column, function, expression, ...) gives a vector of results from
 * the vectors a and b, the datatype's format, and the number of members.
 */
#define LOGICAL_OPS(OP, to_mask, from_mask, ...)                                                   \
	OP(FI_LOR, lor, from_mask(format, to_mask(format, a | b)), __VA_ARGS__)                    \
	OP(FI_LAND, land, from_mask(format, to_mask(format, a) & to_mask(format, b)), __VA_ARGS__) \
	OP(FI_LXOR, lxor, from_mask(format, to_mask(format, a) ^ to_mask(format, b)), __VA_ARGS__)

#define ORDERED_OPS(OP, extreme, ...)                                                     \
	OP(FI_MIN, min, extreme(format, LEAST, a, b), __VA_ARGS__)                        \
	OP(FI_MAX, max, extreme(format, GREATEST, a, b), __VA_ARGS__)                     \
	OP(COLL_COLUMN_MINLOC, minloc, located_extreme(format, LEAST, a, b), __VA_ARGS__) \
	OP(COLL_COLUMN_MAXLOC, maxloc, located_extreme(format, GREATEST, a, b), __VA_ARGS__)

#define BITWISE_OPS(OP, ...)                    \
	OP(FI_BOR, bor, (a | b), __VA_ARGS__)   \
	OP(FI_BAND, band, (a & b), __VA_ARGS__) \
	OP(FI_BXOR, bxor, (a ^ b), __VA_ARGS__)

#define INTEGER_OPS(OP, ...)                                            \
	OP(FI_SUM, sum, vec_add(format.bits, a, b), __VA_ARGS__)        \
	OP(FI_PROD, prod, vec_multiply(format.bits, a, b), __VA_ARGS__) \
	ORDERED_OPS(OP, integer_extreme, __VA_ARGS__)                   \
	LOGICAL_OPS(OP, truth, from_truth, __VA_ARGS__)                 \
	BITWISE_OPS(OP, __VA_ARGS__)

#define REAL_OPS(OP, ...)                                                                      \
	OP(FI_SUM, sum, real_arithmetic(format, ADD, a, b, members), __VA_ARGS__)              \
	OP(FI_PROD, prod, real_arithmetic(format, MULTIPLY, a, b, members), __VA_ARGS__)       \
	OP(COLL_COLUMN_AVG, avg, real_arithmetic(format, AVERAGE, a, b, members), __VA_ARGS__) \
	ORDERED_OPS(OP, real_extreme, __VA_ARGS__)                                             \
	LOGICAL_OPS(OP, truth, from_truth, __VA_ARGS__)

#define COMPLEX_OPS(OP, ...)                                                      \
	OP(FI_SUM, sum, real_arithmetic(format, ADD, a, b, members), __VA_ARGS__) \
	OP(FI_PROD, prod, complex_product(format.bits, a, b), __VA_ARGS__)        \
	LOGICAL_OPS(OP, complex_truth, complex_from_truth, __VA_ARGS__)

#define SCALAR_OPS(OP, ...)

typedef vec (*step_fn)(vec a, vec b, uint32_t members);

#define CACHE_LINE 64
/* Far enough to overlap the fetches from another core's cache; further slows long inputs. */
#define PREFETCH_BYTES 512

INLINE void run_one(step_fn step, char *dst, const char *left, const char *right, size_t at,
		    uint32_t members)
{
	vec_store(dst + at, step(vec_load(left + at), vec_load(right + at), members));
}

/* Returns how far it got. It never prefetches past the end, where another core may be writing. */
INLINE size_t run_lines(step_fn step, char *dst, const char *left, const char *right, size_t bytes)
{
	size_t at = 0;

	for (; at + PREFETCH_BYTES < bytes; at += CACHE_LINE) {
		__builtin_prefetch(left + at + PREFETCH_BYTES);
		__builtin_prefetch(right + at + PREFETCH_BYTES);
#pragma GCC unroll 4
		for (size_t offset = 0; offset < CACHE_LINE; offset += VECTOR_BYTES)
			run_one(step, dst, left, right, at + offset, 0);
	}
	return at;
}

/* The last vector may overlap the one before it, so it is computed before dst is written. */
INLINE void run_vectors(step_fn step, char *dst, const char *left, const char *right, size_t bytes,
			uint32_t members, bool by_lines)
{
	size_t last_at = bytes - VECTOR_BYTES;
	vec last = step(vec_load(left + last_at), vec_load(right + last_at), members);
	size_t at = by_lines ? run_lines(step, dst, left, right, bytes) : 0;

	for (; at < last_at; at += VECTOR_BYTES)
		run_one(step, dst, left, right, at, members);
	vec_store(dst + last_at, last);
}

#if VECTOR_BYTES == 16
INLINE vec load_ends(const char *from, size_t bytes, size_t piece)
{
	uint64_t first = 0, last = 0;

	memcpy(&first, from, piece);
	memcpy(&last, from + bytes - piece, piece);
	return (vec){ first, last };
}

/* For piece to 2 * piece bytes: the first piece and the last cover them, with no loop. */
INLINE void run_ends(step_fn step, char *dst, const char *left, const char *right, size_t bytes,
		     uint32_t members, size_t piece)
{
	vec ends = step(load_ends(left, bytes, piece), load_ends(right, bytes, piece), members);
	uint64_t first = ends[0], last = ends[1];

	memcpy(dst, &first, piece);
	memcpy(dst + bytes - piece, &last, piece);
}
#endif

INLINE void run(step_fn step, enum fi_datatype datatype, int column, size_t size, void *dst,
		const void *left, const void *right, size_t count,
		const struct coll_reduction *reduction)
{
	bool pairs = column == COLL_COLUMN_MINLOC || column == COLL_COLUMN_MAXLOC;
	size_t element = pairs ? coll_pair_size(size) : size, bytes = count * element;
	uint32_t members = column == COLL_COLUMN_AVG ? reduction->members : 0;
	/* A second loop costs code and build time, so only the common, memory-bound sums get it. */
	bool by_lines = column == FI_SUM && size >= sizeof(float);

	if (bytes >= VECTOR_BYTES)
		run_vectors(step, dst, left, right, bytes, members, by_lines);
#if VECTOR_BYTES > 16
	else
		NARROWER_KERNELS[datatype][column](dst, left, right, count, reduction);
#else
	else if (element <= 8 && bytes >= 8)
		run_ends(step, dst, left, right, bytes, members, 8);
	else if (element <= 4 && bytes >= 4)
		run_ends(step, dst, left, right, bytes, members, 4);
	else if (element <= 2 && bytes >= 2)
		run_ends(step, dst, left, right, bytes, members, 2);
	else if (element == 1 && bytes == 1)
		run_ends(step, dst, left, right, bytes, members, 1);
#endif
}

#define DEFINE_KERNEL(column, function, expression, name, datatype, size, ...)                 \
	static inline vec name##_##function##_step(vec a, vec b, uint32_t members)             \
	{                                                                                      \
		__attribute__((unused)) const struct coll_format format = { __VA_ARGS__ };     \
		return expression;                                                             \
	}                                                                                      \
	static void name##_##function(void *dst, const void *left, const void *right,          \
				      size_t count, const struct coll_reduction *reduction)    \
	{                                                                                      \
		run(name##_##function##_step, datatype, column, size, dst, left, right, count, \
		    reduction);                                                                \
	}
#define DEFINE_KERNELS(name, datatype, size, family, ...) \
	family##_OPS(DEFINE_KERNEL, name, datatype, size, __VA_ARGS__)

#define LIST_KERNEL(column, function, expression, name, datatype) \
	[datatype][column] = name##_##function,
#define LIST_KERNELS(name, datatype, size, family, ...) family##_OPS(LIST_KERNEL, name, datatype)

COLL_DATATYPES(DEFINE_KERNELS)
COLL_SHORT_FLOATS(DEFINE_CONVERSIONS)

const coll_kernel_table KERNELS = { COLL_DATATYPES(LIST_KERNELS)
					    COLL_SHORT_FLOATS(LIST_CONVERSIONS) };

#endif
