/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The handles of one MPI cannot pass through functions that were compiled for another's. So under
 * the wrong one, the program is started again without this library.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <mpi.h>

#ifdef OPEN_MPI
#define BUILT_FOR_OPEN_MPI 1
#else
#define BUILT_FOR_OPEN_MPI 0
#endif
/* MPICH's MPI_MAX_LIBRARY_VERSION_STRING, which is the largest. */
#define VERSION_ROOM 8192

/* The program's MPI comes before the one that this library has brought along. */
static int runs_on_open_mpi(void)
{
	int (*get_version)(char *, int *) = dlsym(RTLD_NEXT, "PMPI_Get_library_version");
	static char version[VERSION_ROOM];
	int len;

	if (!get_version || get_version(version, &len))
		return BUILT_FOR_OPEN_MPI;
	return strstr(version, "Open MPI") != NULL;
}

/* Returns whether the list had it. */
static int remove_from(char *list, const char *path)
{
	char *found =
		list ? strstr(list, strrchr(path, '/') ? strrchr(path, '/') + 1 : path) : NULL;
	size_t len;

	if (!found)
		return 0;
	while (found > list && !strchr(": ", found[-1]))
		found--;
	len = strcspn(found, ": ");
	memset(found, ':', len);
	return 1;
}

__attribute__((constructor)) static void leave_if_mismatched(int argc, char **argv)
{
	Dl_info own;

	if (runs_on_open_mpi() == BUILT_FOR_OPEN_MPI || !dladdr(leave_if_mismatched, &own))
		return;
	fprintf(stderr,
		"ofi_coll: not used: %s was built for %s, and this program runs on another MPI; "
		"fi_coll_run picks the right library\n",
		own.dli_fname, BUILT_FOR_OPEN_MPI ? "Open MPI" : "MPICH");
	if (remove_from(getenv("LD_PRELOAD"), own.dli_fname))
		execv("/proc/self/exe", argv);
	_exit(1);
}
