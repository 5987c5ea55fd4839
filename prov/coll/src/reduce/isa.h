/* SPDX-License-Identifier: BSD-2-Clause */
/* The tables of kernels, one for each instruction set. Private to reduce/ and its tests. */
#ifndef COLL_ISA_H
#define COLL_ISA_H

#include "reduce/datatypes.h"
#include "reduce/reduce.h"

/* A table's columns: FI_MIN to FI_BXOR under their own values, then these. */
enum {
	COLL_COLUMN_MINLOC = FI_BXOR + 1,
	COLL_COLUMN_MAXLOC,
	COLL_COLUMN_AVG,
	/* Conversions of `left`, to float and back. */
	COLL_COLUMN_WIDEN,
	COLL_COLUMN_NARROW,
	COLL_COLUMNS,
};

typedef coll_kernel_fn coll_kernel_table[COLL_DATATYPE_LIMIT][COLL_COLUMNS];

extern const coll_kernel_table coll_avx512_kernels, coll_avx2_kernels, coll_neon_kernels,
	coll_portable_kernels;
/* Fills the gaps that all of those leave. */
extern const coll_kernel_table coll_scalar_kernels;

struct coll_isa {
	const char *name;
	const coll_kernel_table *kernels;
	bool (*usable)(void);
};

/* Those built for this architecture, fastest first. The last has a NULL name. */
extern const struct coll_isa coll_isas[];

/* coll_reduction_init with the given kernels. */
int coll_reduction_init_with(const coll_kernel_table *kernels, struct coll_reduction *reduction,
			     enum fi_datatype datatype, enum fi_op op, uint32_t members);

#endif
