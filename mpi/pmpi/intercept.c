/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks the dynamic linker for MPI's functions, and who is calling. */
#include "intercept.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *coll_pmpi_find_real(const char *name, void *_Atomic *cache)
{
	void *real = dlsym(RTLD_NEXT, name);

	if (!real) {
		fprintf(stderr, "ofi_coll: this MPI has no %s\n", name);
		abort();
	}
	*cache = real;
	return real;
}

static bool is_in_fortran_bindings(void *caller)
{
	static const char *const libraries[] = { "/libmpi_mpifh", "/libmpi_usempi", "/libmpifort",
						 "/libmpichfort" };
	Dl_info where;

	for (size_t i = dladdr(caller, &where) ? 0 : SIZE_MAX;
	     i < sizeof(libraries) / sizeof(*libraries); i++) {
		if (strstr(where.dli_fname, libraries[i]))
			return true;
	}
	return false;
}

bool coll_pmpi_is_fortran(void *caller, void *_Atomic cache[2])
{
	bool is_fortran = caller == cache[true];

	if (is_fortran || caller == cache[false])
		return is_fortran;
	is_fortran = is_in_fortran_bindings(caller);
	cache[is_fortran] = caller;
	return is_fortran;
}
