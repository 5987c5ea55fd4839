/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks MPI how a derived datatype was made. */
#ifndef COLL_MPI_DECODE_H
#define COLL_MPI_DECODE_H

#include "types.h"

/* With a reference to its layout, if it has one. False if it is not fit for use. */
bool coll_mpi_type_query(MPI_Datatype handle, struct coll_mpi_type *type);

static inline bool coll_mpi_type_find(MPI_Datatype handle, struct coll_mpi_type *type)
{
	const struct coll_mpi_type *slot = coll_mpi_type_slot(handle);

	if (!slot->size)
		return coll_mpi_type_query(handle, type);
	*type = *slot;
	coll_mpi_layout_hold(type->layout);
	return true;
}

#endif /* COLL_MPI_DECODE_H */
