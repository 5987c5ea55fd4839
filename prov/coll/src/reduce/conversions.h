/* SPDX-License-Identifier: BSD-2-Clause */
/* Generates the kernels that convert arrays of short floats to float, and back. */
#ifndef COLL_CONVERSIONS_H
#define COLL_CONVERSIONS_H

#include "reduce/floats.h"
#include "reduce/isa.h"

#define FLOAT_LANE_COUNT (VECTOR_BYTES / sizeof(float))

typedef uint8_t lanes_u8 __attribute__((vector_size(FLOAT_LANE_COUNT)));
typedef uint16_t lanes_u16 __attribute__((vector_size(2 * FLOAT_LANE_COUNT)));

/* In both, count is at most a vector's floats. */
INLINE void widen_some(struct coll_format format, char *to, const char *from, size_t count)
{
	lanes_u16 halves = { 0 };
	lanes_u8 bytes = { 0 };
	vec floats;

	if (format.bits == 8) {
		memcpy(&bytes, from, count);
		halves = __builtin_convertvector(bytes, lanes_u16);
	} else {
		memcpy(&halves, from, 2 * count);
	}
	floats = widen(format, __builtin_convertvector(halves, vec_u32));
	memcpy(to, &floats, count * sizeof(float));
}

INLINE void narrow_some(struct coll_format format, char *to, const char *from, size_t count)
{
	vec floats = { 0 };
	lanes_u16 halves;
	lanes_u8 bytes;

	memcpy(&floats, from, count * sizeof(float));
	halves = __builtin_convertvector(narrow(format, floats), lanes_u16);
	bytes = __builtin_convertvector(halves, lanes_u8);
	if (format.bits == 8)
		memcpy(to, &bytes, count);
	else
		memcpy(to, &halves, 2 * count);
}

#define DEFINE_CONVERSION(function, to_size, from_size, name, ...)                          \
	static void name##_##function(void *dst, const void *left, const void *right,       \
				      size_t count, const struct coll_reduction *reduction) \
	{                                                                                   \
		const struct coll_format format = { __VA_ARGS__ };                          \
		const char *from = left;                                                    \
		char *to = dst;                                                             \
                                                                                            \
		for (; count > FLOAT_LANE_COUNT; count -= FLOAT_LANE_COUNT) {               \
			function##_some(format, to, from, FLOAT_LANE_COUNT);                \
			to += FLOAT_LANE_COUNT * (to_size);                                 \
			from += FLOAT_LANE_COUNT * (from_size);                             \
		}                                                                           \
		function##_some(format, to, from, count);                                   \
	}
#define DEFINE_CONVERSIONS(name, datatype, size, family, ...)            \
	DEFINE_CONVERSION(widen, sizeof(float), size, name, __VA_ARGS__) \
	DEFINE_CONVERSION(narrow, size, sizeof(float), name, __VA_ARGS__)
#define LIST_CONVERSIONS(name, datatype, ...)         \
	[datatype][COLL_COLUMN_WIDEN] = name##_widen, \
	[datatype][COLL_COLUMN_NARROW] = name##_narrow,

#endif
