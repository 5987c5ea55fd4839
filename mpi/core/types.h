/* SPDX-License-Identifier: BSD-2-Clause */
/* What the core knows about MPI's datatypes and operations. */
#ifndef COLL_MPI_TYPES_H
#define COLL_MPI_TYPES_H

#include "layout.h"

/* The families of predefined operations. A datatype allows some of them. */
enum {
	COLL_MPI_ARITHMETIC = 1 << 0,
	COLL_MPI_ORDER = 1 << 1,
	COLL_MPI_LOGICAL = 1 << 2,
	COLL_MPI_BITWISE = 1 << 3,
	COLL_MPI_LOCATION = 1 << 4,
};

enum {
	COLL_MPI_NO_KERNEL,
	COLL_MPI_DIRECT_KERNEL,
	/* In a copy, since the library may write to the padding of a pair. */
	COLL_MPI_PADDED_KERNEL,
};

struct coll_mpi_type {
	MPI_Datatype handle;
	size_t size;
	MPI_Aint extent;
	/* Unless it is dense; but NULL too if only MPI can pack it. */
	struct coll_mpi_layout *layout;
	uint8_t datatype; /* an ofi_coll_datatype; narrow, as each call copies this struct */
	uint8_t families;
	uint8_t kernel; /* how the library reduces it, as datatype */
	bool freeable;	/* the program made it */
	bool dense;	/* an array of it is its own packed form */
	/* Unless 0, it packs as a C struct with padding: so many bytes of value, then an int. */
	uint8_t padded_value;
};

struct coll_mpi_operation {
	MPI_Op handle;
	enum ofi_coll_op op;
	uint8_t family;
};

/* An open-addressed table of the predefined datatypes, constant once MPI has started. */
#define COLL_MPI_TYPE_SLOTS 256
extern struct coll_mpi_type coll_mpi_types[COLL_MPI_TYPE_SLOTS];

void coll_mpi_types_init(const struct coll_mpi_shell *shell);

#define COLL_MPI_OPERATIONS 16
extern const struct coll_mpi_operation coll_mpi_operations[COLL_MPI_OPERATIONS];

/* NULL for a user-defined operation. */
static inline const struct coll_mpi_operation *coll_mpi_operation_find(MPI_Op handle)
{
	for (size_t i = 0; i < COLL_MPI_OPERATIONS; i++)
		if (coll_mpi_operations[i].handle == handle)
			return &coll_mpi_operations[i];
	return NULL;
}

/* The datatype's slot, or the free one where it would be. */
static inline struct coll_mpi_type *coll_mpi_type_slot(MPI_Datatype handle)
{
	size_t slot = ((uint64_t) (uintptr_t) handle * 0x9e3779b97f4a7c15ULL) >> 56;

	while (coll_mpi_types[slot].handle != handle && coll_mpi_types[slot].size)
		slot = (slot + 1) % COLL_MPI_TYPE_SLOTS;
	return &coll_mpi_types[slot];
}

#endif /* COLL_MPI_TYPES_H */
