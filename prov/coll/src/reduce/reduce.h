/* SPDX-License-Identifier: BSD-2-Clause */
/* Datatypes and the kernels that combine them. Everything here is pure, and needs no lock. */
#ifndef COLL_REDUCE_H
#define COLL_REDUCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rdma/fi_ext_coll.h>

struct coll_reduction;

/*
 * dst[i] = left[i] op right[i]. dst may be left or right, and otherwise overlaps neither.
 * Buffers need only their element's alignment.
 */
typedef void (*coll_kernel_fn)(void *dst, const void *left, const void *right, size_t count,
			       const struct coll_reduction *reduction);

struct coll_reduction {
	coll_kernel_fn combine;
	/* In place of combine where the outcome holds every input. It differs for the average. */
	coll_kernel_fn finish;
	/*
	 * For a result made of one input, given as both operands: logical operations still give
	 * 0 or 1. NULL where a copy is right.
	 */
	coll_kernel_fn single;
	size_t element_size;
	uint32_t members;
	bool commutative;
	fi_coll_user_fn user_fn;
	void *user_context;
	/* Room for the operands that a user's function cannot use in place: COLL_STAGE_SIZE. */
	char *stage;
};

/* The largest element of a user-defined operation. */
#define COLL_MAX_ELEMENT_SIZE 65536
#define COLL_STAGE_SIZE (2 * (size_t) COLL_MAX_ELEMENT_SIZE)

/* 0 for a datatype that is not supported. */
size_t coll_datatype_size(enum fi_datatype datatype);

/* Returns -FI_EOPNOTSUPP for a pair that has no kernel. */
int coll_reduction_init(struct coll_reduction *reduction, enum fi_datatype datatype, enum fi_op op,
			uint32_t members);
void coll_reduction_init_user(struct coll_reduction *reduction, fi_coll_user_fn fn, void *context,
			      size_t element_size, bool commutative);

/* Between a short float and float. The kernels read only `left`. */
struct coll_conversion {
	coll_kernel_fn widen, narrow;
};

/*
 * Both are NULL unless the reduction would round more than once in its own datatype, and is
 * therefore to be done in float.
 */
struct coll_conversion coll_conversion_for(enum fi_datatype datatype, enum fi_op op,
					   uint32_t members);

/* The instruction set that this process's kernels use: "avx512", "avx2", "neon" or "portable". */
const char *coll_reduce_isa(void);

#endif
