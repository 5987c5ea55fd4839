/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How the preload library stands in for MPI's functions. Fortran's bindings call the PMPI names, so
 * it defines those too, and reaches MPI's own through the dynamic linker.
 */
#ifndef COLL_PMPI_INTERCEPT_H
#define COLL_PMPI_INTERCEPT_H

#include "core/calls.h"

void *coll_pmpi_find_real(const char *name, void *_Atomic *cache);
/* `cache` keeps the last caller that was, and the last that was not. */
bool coll_pmpi_is_fortran(void *caller, void *_Atomic cache[2]);

/* MPI's own function of a name such as MPI_Wait. */
#define COLL_PMPI_REAL(name)                                       \
	((typeof(&(name))) ({                                      \
		static void *_Atomic real_;                        \
		atomic_load_explicit(&real_, memory_order_relaxed) \
			?: coll_pmpi_find_real("P" #name, &real_); \
	}))

/* For a function that keeps our books, which must see every call. It goes after the definition. */
#define COLL_PMPI_ALWAYS(name) \
	COLL_MPI_EXPORT extern typeof(name) P##name __attribute__((alias(#name)))

/* For any other: a C program or a tool that calls the PMPI name still gets MPI's own. */
#define COLL_PMPI_FOR_FORTRAN(name, params, names)                                 \
	COLL_MPI_EXPORT typeof(name) P##name;                                      \
	int P##name(COLL_MPI_LIST params)                                          \
	{                                                                          \
		static void *_Atomic callers[2];                                   \
                                                                                   \
		return (coll_pmpi_is_fortran(__builtin_return_address(0), callers) \
				? (name)                                           \
				: COLL_PMPI_REAL(name))(COLL_MPI_LIST names);      \
	}

#endif /* COLL_PMPI_INTERCEPT_H */
