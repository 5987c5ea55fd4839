/* SPDX-License-Identifier: BSD-2-Clause */
/* Translates MPI's predefined datatypes and operations. */
#include "types.h"

#include <limits.h>
#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

#define FORTRAN_INTEGER (COLL_MPI_ARITHMETIC | COLL_MPI_ORDER | COLL_MPI_BITWISE)
#define C_INTEGER (FORTRAN_INTEGER | COLL_MPI_LOGICAL)
#define REAL (COLL_MPI_ARITHMETIC | COLL_MPI_ORDER)

/* With a size, a format names one of the library's datatypes. */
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
	enum ofi_coll_datatype datatype;
	size_t size;
} kernels[] = {
	{ SIGNED, OFI_COLL_INT8, 1 },
	{ SIGNED, OFI_COLL_INT16, 2 },
	{ SIGNED, OFI_COLL_INT32, 4 },
	{ SIGNED, OFI_COLL_INT64, 8 },
	{ UNSIGNED, OFI_COLL_UINT8, 1 },
	{ UNSIGNED, OFI_COLL_UINT16, 2 },
	{ UNSIGNED, OFI_COLL_UINT32, 4 },
	{ UNSIGNED, OFI_COLL_UINT64, 8 },
	{ FLOATING, OFI_COLL_FLOAT, sizeof(float) },
	{ FLOATING, OFI_COLL_DOUBLE, sizeof(double) },
	{ COMPLEX, OFI_COLL_FLOAT_COMPLEX, 2 * sizeof(float) },
	{ COMPLEX, OFI_COLL_DOUBLE_COMPLEX, 2 * sizeof(double) },
	{ LONG_DOUBLE, OFI_COLL_LONG_DOUBLE, sizeof(long double) },
	{ LONG_COMPLEX, OFI_COLL_LONG_DOUBLE_COMPLEX, 2 * sizeof(long double) },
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
	{ MPI_SUM, OFI_COLL_SUM, COLL_MPI_ARITHMETIC },
	{ MPI_MAX, OFI_COLL_MAX, COLL_MPI_ORDER },
	{ MPI_MIN, OFI_COLL_MIN, COLL_MPI_ORDER },
	{ MPI_PROD, OFI_COLL_PROD, COLL_MPI_ARITHMETIC },
	{ MPI_LAND, OFI_COLL_LAND, COLL_MPI_LOGICAL },
	{ MPI_LOR, OFI_COLL_LOR, COLL_MPI_LOGICAL },
	{ MPI_LXOR, OFI_COLL_LXOR, COLL_MPI_LOGICAL },
	{ MPI_BAND, OFI_COLL_BAND, COLL_MPI_BITWISE },
	{ MPI_BOR, OFI_COLL_BOR, COLL_MPI_BITWISE },
	{ MPI_BXOR, OFI_COLL_BXOR, COLL_MPI_BITWISE },
	{ MPI_MINLOC, OFI_COLL_MINLOC, COLL_MPI_LOCATION },
	{ MPI_MAXLOC, OFI_COLL_MAXLOC, COLL_MPI_LOCATION },
	{ MPI_REPLACE, OFI_COLL_LAST_OP, 0 },
	{ MPI_NO_OP, OFI_COLL_LAST_OP, 0 },
	{ MPI_OP_NULL, OFI_COLL_LAST_OP, 0 },
	{ (MPI_Op) 0, OFI_COLL_LAST_OP, 0 },
};

struct coll_mpi_type coll_mpi_types[COLL_MPI_TYPE_SLOTS];

/* They last as long as the process. */
static struct coll_mpi_layout *layout_of_pair(size_t value, size_t extent)
{
	static struct coll_mpi_layout layouts[COUNT_OF(pairs)];
	static struct coll_mpi_node fields[COUNT_OF(pairs)][2];
	static size_t count;

	fields[count][0] = coll_mpi_node_run(0, value);
	fields[count][1] = coll_mpi_node_run(roundup(value, sizeof(int)), sizeof(int));
	layouts[count] = (struct coll_mpi_layout){ .references = 1,
						   .root = coll_mpi_node_list(fields[count], 2),
						   .extent = extent };
	return &layouts[count++];
}

static void add_type(const struct coll_mpi_shell *shell, const struct predefined *row, bool pair)
{
	/* An MPI built without Fortran leaves its datatypes null or empty. */
	size_t size = row->handle == MPI_DATATYPE_NULL ? 0 : shell->type_size(row->handle);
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
	if (!type->dense)
		type->layout = layout_of_pair(value, extent);
	for (size_t i = 0; i < COUNT_OF(kernels); i++) {
		if (kernels[i].format == row->format && kernels[i].size == value) {
			type->datatype = kernels[i].datatype;
			type->kernel =
				type->dense ? COLL_MPI_DIRECT_KERNEL : COLL_MPI_PADDED_KERNEL;
		}
	}
}

void coll_mpi_types_init(const struct coll_mpi_shell *shell)
{
	for (size_t i = 0; i < COUNT_OF(scalars); i++)
		add_type(shell, &scalars[i], false);
	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		add_type(shell, &pairs[i], true);
}
