/* SPDX-License-Identifier: BSD-2-Clause */
/* MPI_Alloc_mem gives buffers that need no copy, unless the program has hints for MPI. */
#include "core/memory.h"

#include "intercept.h"

COLL_MPI_EXPORT int MPI_Alloc_mem(MPI_Aint size, MPI_Info info, void *base)
{
	void *buf = size > 0 && info == MPI_INFO_NULL && base ? coll_mpi_alloc(size) : NULL;

	if (!buf)
		return COLL_PMPI_REAL(MPI_Alloc_mem)(size, info, base);
	*(void **) base = buf;
	return MPI_SUCCESS;
}
COLL_PMPI_FOR_FORTRAN(MPI_Alloc_mem, (MPI_Aint size, MPI_Info info, void *base), (size, info, base))

COLL_MPI_EXPORT int MPI_Free_mem(void *base)
{
	return base && !ofi_coll_mem_free(base) ? MPI_SUCCESS : COLL_PMPI_REAL(MPI_Free_mem)(base);
}
COLL_PMPI_FOR_FORTRAN(MPI_Free_mem, (void *base), (base))
