/* SPDX-License-Identifier: BSD-2-Clause */
/* A plain serial model of every reduction, which shares no code or table with the kernels. */
#ifndef REFERENCE_H
#define REFERENCE_H

#include <stdbool.h>

#include <rdma/fi_ext_coll.h>

/* The largest element: a long double complex, or a 16-byte value with an index. */
#define MAX_ELEMENT 32

enum kind {
	SIGNED,
	UNSIGNED,
	REAL,
	COMPLEX
};

struct type {
	const char *name;
	enum fi_datatype datatype;
	enum kind kind;
	size_t bytes; /* of one number; a complex element holds two */
	/* For the floats that C lacks: also the NaN that kernels write, and the largest number. */
	int exponent_bits;
	uint16_t nan, largest;
};

struct operation {
	const char *name;
	enum fi_op op;
};

/* Each ends with a NULL name. */
extern const struct type types[];
extern const struct operation operations[];

/* NULL if there is none. */
const struct type *type_of(enum fi_datatype datatype);
bool is_supported(const struct type *type, enum fi_op op);
bool is_located(enum fi_op op);
size_t element_size(const struct type *type, enum fi_op op);
size_t index_offset(const struct type *type);

/* Rounds to a floating-point type. */
void put_real(const struct type *type, void *to, long double value);

/* One element's final result, so the average divides. result overlaps neither operand. */
void reference(const struct type *type, enum fi_op op, uint32_t members, void *result,
	       const void *left, const void *right);

#endif
