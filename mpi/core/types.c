/* SPDX-License-Identifier: BSD-2-Clause */
/* Translates MPI's predefined datatypes and operations. */
#include "types.h"

#include <limits.h>
#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

#define FORTRAN_INTEGER (COLL_MPI_ARITHMETIC | COLL_MPI_ORDER | COLL_MPI_BITWISE)
#define C_INTEGER (FORTRAN_INTEGER | COLL_MPI_LOGICAL)
#define REAL (COLL_MPI_ARITHMETIC | COLL_MPI_ORDER)

/* With a size, a format names one of libfabric's datatypes. */
enum format {
	SIGNED,
	UNSIGNED,
	FLOATING,
	COMPLEX,
	LONG_DOUBLE,
	LONG_COMPLEX,
	OPAQUE,
};

struct predefined {
	MPI_Datatype handle;
	enum format format;
	uint8_t families;
};

static const struct {
	enum format format;
	enum fi_datatype datatype;
	size_t size;
} kernels[] = {
	{ SIGNED, FI_INT8, 1 },
	{ SIGNED, FI_INT16, 2 },
	{ SIGNED, FI_INT32, 4 },
	{ SIGNED, FI_INT64, 8 },
	{ UNSIGNED, FI_UINT8, 1 },
	{ UNSIGNED, FI_UINT16, 2 },
	{ UNSIGNED, FI_UINT32, 4 },
	{ UNSIGNED, FI_UINT64, 8 },
	{ FLOATING, FI_FLOAT, sizeof(float) },
	{ FLOATING, FI_DOUBLE, sizeof(double) },
	{ COMPLEX, FI_FLOAT_COMPLEX, 2 * sizeof(float) },
	{ COMPLEX, FI_DOUBLE_COMPLEX, 2 * sizeof(double) },
	{ LONG_DOUBLE, FI_LONG_DOUBLE, sizeof(long double) },
	{ LONG_COMPLEX, FI_LONG_DOUBLE_COMPLEX, 2 * sizeof(long double) },
};

static const struct predefined scalars[] = {
	{ MPI_FLOAT, FLOATING, REAL },
	{ MPI_DOUBLE, FLOATING, REAL },
	{ MPI_INT, SIGNED, C_INTEGER },
	{ MPI_BYTE, UNSIGNED, COLL_MPI_BITWISE },
	{ MPI_CHAR, CHAR_MIN ? SIGNED : UNSIGNED, C_INTEGER },
	{ MPI_SIGNED_CHAR, SIGNED, C_INTEGER },
	{ MPI_SHORT, SIGNED, C_INTEGER },
	{ MPI_LONG, SIGNED, C_INTEGER },
	{ MPI_LONG_LONG, SIGNED, C_INTEGER },
	{ MPI_INT8_T, SIGNED, C_INTEGER },
	{ MPI_INT16_T, SIGNED, C_INTEGER },
	{ MPI_INT32_T, SIGNED, C_INTEGER },
	{ MPI_INT64_T, SIGNED, C_INTEGER },
	{ MPI_UNSIGNED_CHAR, UNSIGNED, C_INTEGER },
	{ MPI_UNSIGNED_SHORT, UNSIGNED, C_INTEGER },
	{ MPI_UNSIGNED, UNSIGNED, C_INTEGER },
	{ MPI_UNSIGNED_LONG, UNSIGNED, C_INTEGER },
	{ MPI_UNSIGNED_LONG_LONG, UNSIGNED, C_INTEGER },
	{ MPI_UINT8_T, UNSIGNED, C_INTEGER },
	{ MPI_UINT16_T, UNSIGNED, C_INTEGER },
	{ MPI_UINT32_T, UNSIGNED, C_INTEGER },
	{ MPI_UINT64_T, UNSIGNED, C_INTEGER },
	{ MPI_AINT, SIGNED, FORTRAN_INTEGER },
	{ MPI_OFFSET, SIGNED, FORTRAN_INTEGER },
	{ MPI_COUNT, SIGNED, FORTRAN_INTEGER },
	{ MPI_LONG_DOUBLE, LONG_DOUBLE, REAL },
	{ MPI_C_BOOL, UNSIGNED, COLL_MPI_LOGICAL },
	{ MPI_C_FLOAT_COMPLEX, COMPLEX, COLL_MPI_ARITHMETIC },
	{ MPI_C_DOUBLE_COMPLEX, COMPLEX, COLL_MPI_ARITHMETIC },
	{ MPI_C_LONG_DOUBLE_COMPLEX, LONG_COMPLEX, COLL_MPI_ARITHMETIC },
	{ MPI_CXX_BOOL, UNSIGNED, COLL_MPI_LOGICAL },
	{ MPI_CXX_FLOAT_COMPLEX, COMPLEX, COLL_MPI_ARITHMETIC },
	{ MPI_CXX_DOUBLE_COMPLEX, COMPLEX, COLL_MPI_ARITHMETIC },
	{ MPI_CXX_LONG_DOUBLE_COMPLEX, LONG_COMPLEX, COLL_MPI_ARITHMETIC },
	{ MPI_WCHAR, OPAQUE, 0 },
	{ MPI_PACKED, OPAQUE, 0 },
	{ MPI_CHARACTER, OPAQUE, 0 },
	{ MPI_INTEGER, SIGNED, FORTRAN_INTEGER },
	{ MPI_REAL, FLOATING, REAL },
	{ MPI_DOUBLE_PRECISION, FLOATING, REAL },
	{ MPI_COMPLEX, COMPLEX, COLL_MPI_ARITHMETIC },
	{ MPI_DOUBLE_COMPLEX, COMPLEX, COLL_MPI_ARITHMETIC },
	/* The value of .TRUE. is the compiler's choice, and these pairs have a real index. */
	{ MPI_LOGICAL, OPAQUE, COLL_MPI_LOGICAL },
	{ MPI_2REAL, OPAQUE, COLL_MPI_LOCATION },
	{ MPI_2DOUBLE_PRECISION, OPAQUE, COLL_MPI_LOCATION },
	{ MPI_2INTEGER, OPAQUE, COLL_MPI_LOCATION },
#ifdef MPI_INTEGER8
	{ MPI_INTEGER1, SIGNED, FORTRAN_INTEGER },
	{ MPI_INTEGER2, SIGNED, FORTRAN_INTEGER },
	{ MPI_INTEGER4, SIGNED, FORTRAN_INTEGER },
	{ MPI_INTEGER8, SIGNED, FORTRAN_INTEGER },
#endif
#ifdef MPI_REAL8
	{ MPI_REAL4, FLOATING, REAL },
	{ MPI_REAL8, FLOATING, REAL },
	{ MPI_COMPLEX8, COMPLEX, COLL_MPI_ARITHMETIC },
	{ MPI_COMPLEX16, COMPLEX, COLL_MPI_ARITHMETIC },
#endif
};

/* A value followed by an int. */
static const struct predefined pairs[] = {
	{ MPI_SHORT_INT, SIGNED, COLL_MPI_LOCATION },
	{ MPI_2INT, SIGNED, COLL_MPI_LOCATION },
	{ MPI_LONG_INT, SIGNED, COLL_MPI_LOCATION },
	{ MPI_FLOAT_INT, FLOATING, COLL_MPI_LOCATION },
	{ MPI_DOUBLE_INT, FLOATING, COLL_MPI_LOCATION },
	{ MPI_LONG_DOUBLE_INT, LONG_DOUBLE, COLL_MPI_LOCATION },
};

const struct coll_mpi_operation coll_mpi_operations[COLL_MPI_OPERATIONS] = {
	{ MPI_SUM, FI_SUM, COLL_MPI_ARITHMETIC },
	{ MPI_MAX, FI_MAX, COLL_MPI_ORDER },
	{ MPI_MIN, FI_MIN, COLL_MPI_ORDER },
	{ MPI_PROD, FI_PROD, COLL_MPI_ARITHMETIC },
	{ MPI_LAND, FI_LAND, COLL_MPI_LOGICAL },
	{ MPI_LOR, FI_LOR, COLL_MPI_LOGICAL },
	{ MPI_LXOR, FI_LXOR, COLL_MPI_LOGICAL },
	{ MPI_BAND, FI_BAND, COLL_MPI_BITWISE },
	{ MPI_BOR, FI_BOR, COLL_MPI_BITWISE },
	{ MPI_BXOR, FI_BXOR, COLL_MPI_BITWISE },
	{ MPI_MINLOC, FI_COLL_MINLOC, COLL_MPI_LOCATION },
	{ MPI_MAXLOC, FI_COLL_MAXLOC, COLL_MPI_LOCATION },
	{ MPI_REPLACE, FI_NOOP, 0 },
	{ MPI_NO_OP, FI_NOOP, 0 },
	{ MPI_OP_NULL, FI_NOOP, 0 },
	{ (MPI_Op) 0, FI_NOOP, 0 },
};

struct coll_mpi_type coll_mpi_types[COLL_MPI_TYPE_SLOTS];

static void add_type(const struct coll_mpi_host *host, const struct predefined *row, bool pair)
{
	/* An MPI built without Fortran leaves its datatypes null or empty. */
	size_t size = row->handle == MPI_DATATYPE_NULL ? 0 : host->type_size(row->handle);
	size_t value = pair ? size - sizeof(int) : size, extent = size;
	struct coll_mpi_type *type = coll_mpi_type_slot(row->handle);

	if (!size)
		return;
	if (pair)
		extent = roundup(roundup(size, sizeof(int)), value);
	*type = (struct coll_mpi_type){ .handle = row->handle,
					.size = size,
					.extent = (MPI_Aint) extent,
					.families = row->families,
					.dense = size == extent };
	for (size_t i = 0; i < COUNT_OF(kernels); i++) {
		if (kernels[i].format == row->format && kernels[i].size == value) {
			type->datatype = kernels[i].datatype;
			type->kernel =
				type->dense ? COLL_MPI_DIRECT_KERNEL : COLL_MPI_PADDED_KERNEL;
		}
	}
}

void coll_mpi_types_init(const struct coll_mpi_host *host)
{
	for (size_t i = 0; i < COUNT_OF(scalars); i++)
		add_type(host, &scalars[i], false);
	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		add_type(host, &pairs[i], true);
}
