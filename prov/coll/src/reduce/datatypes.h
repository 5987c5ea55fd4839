/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of datatypes, from which their sizes and their vector kernels are generated. */
#ifndef COLL_DATATYPES_H
#define COLL_DATATYPES_H

#include <stddef.h>
#include <stdint.h>

#include <rdma/fi_ext_coll.h>

enum coll_encoding {
	COLL_SIGNED,
	COLL_UNSIGNED,
	COLL_IEEE,
	/* No infinity: the top exponent holds numbers, and the only NaN has every bit set. */
	COLL_FINITE,
};

struct coll_format {
	enum coll_encoding encoding;
	int bits;     /* of one number; a complex element holds two */
	int fraction; /* a float's bits below its exponent */
};

/*
 * ROW(name, datatype, element size, family, encoding, bits, fraction). The family names a list of
 * operations in kernels.h. What no vector unit can do is in scalar.c.
 */
#define COLL_DATATYPES(ROW)                                                          \
	ROW(int8, FI_INT8, 1, INTEGER, COLL_SIGNED, 8, 0)                            \
	ROW(uint8, FI_UINT8, 1, INTEGER, COLL_UNSIGNED, 8, 0)                        \
	ROW(int16, FI_INT16, 2, INTEGER, COLL_SIGNED, 16, 0)                         \
	ROW(uint16, FI_UINT16, 2, INTEGER, COLL_UNSIGNED, 16, 0)                     \
	ROW(int32, FI_INT32, 4, INTEGER, COLL_SIGNED, 32, 0)                         \
	ROW(uint32, FI_UINT32, 4, INTEGER, COLL_UNSIGNED, 32, 0)                     \
	ROW(int64, FI_INT64, 8, INTEGER, COLL_SIGNED, 64, 0)                         \
	ROW(uint64, FI_UINT64, 8, INTEGER, COLL_UNSIGNED, 64, 0)                     \
	ROW(int128, FI_INT128, 16, BITWISE, COLL_SIGNED, 128, 0)                     \
	ROW(uint128, FI_UINT128, 16, BITWISE, COLL_UNSIGNED, 128, 0)                 \
	ROW(float32, FI_FLOAT, 4, REAL, COLL_IEEE, 32, 23)                           \
	ROW(float64, FI_DOUBLE, 8, REAL, COLL_IEEE, 64, 52)                          \
	COLL_SHORT_FLOATS(ROW)                                                       \
	ROW(complex32, FI_FLOAT_COMPLEX, 8, COMPLEX, COLL_IEEE, 32, 23)              \
	ROW(complex64, FI_DOUBLE_COMPLEX, 16, COMPLEX, COLL_IEEE, 64, 52)            \
	ROW(long_real, FI_LONG_DOUBLE, sizeof(long double), SCALAR, COLL_IEEE, 0, 0) \
	ROW(long_complex, FI_LONG_DOUBLE_COMPLEX, 2 * sizeof(long double), SCALAR, COLL_IEEE, 0, 0)

#define COLL_SHORT_FLOATS(ROW)                                     \
	ROW(float16, FI_COLL_FLOAT16, 2, REAL, COLL_IEEE, 16, 10)  \
	ROW(bfloat16, FI_COLL_BFLOAT16, 2, REAL, COLL_IEEE, 16, 7) \
	ROW(e4m3, FI_COLL_FLOAT8_E4M3, 1, REAL, COLL_FINITE, 8, 3) \
	ROW(e5m2, FI_COLL_FLOAT8_E5M2, 1, REAL, COLL_IEEE, 8, 2)

/* Datatypes index tables, and are all below this. */
#define COLL_DATATYPE_LIMIT 32

/* The size of minloc's and maxloc's struct { T value; int32_t index; }. */
static inline size_t coll_pair_size(size_t value_size)
{
	return 2 * (value_size < sizeof(int32_t) ? sizeof(int32_t) : value_size);
}

#endif
