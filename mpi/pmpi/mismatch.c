/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The handles of one MPI cannot pass through functions that were compiled for another's. So under
 * the wrong one, the program is started again without this library.
 */
#include "mismatch.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <mpi.h>

/* MPICH and its kin share one version of their libraries, as do Open MPI 3 to 5. */
#ifdef OPEN_MPI
#define BUILT_FOR "Open MPI"
#define OTHERS_VERSION ".so.12"
#else
#define BUILT_FOR "MPICH"
#define OTHERS_VERSION ".so.40"
#endif

static int is_of_other_mpi(struct dl_phdr_info *library, size_t size, void *unused)
{
	const char *name = strrchr(library->dlpi_name, '/');

	return name && !strncmp(name, "/libmpi", strlen("/libmpi")) && strstr(name, OTHERS_VERSION);
}

static bool report_mismatch(const char *outcome, Dl_info *own)
{
	if (!dl_iterate_phdr(is_of_other_mpi, NULL) || !dladdr(report_mismatch, own))
		return false;
	fprintf(stderr,
		"ofi_coll: %s: %s was built for " BUILT_FOR ", and this program runs on another "
		"MPI; fi_coll_run picks the right library\n",
		outcome, own->dli_fname);
	return true;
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

	if (!report_mismatch("not used", &own))
		return;
	if (remove_from(getenv("LD_PRELOAD"), own.dli_fname))
		execv("/proc/self/exe", argv);
	_exit(1);
}

void coll_pmpi_exit_if_mismatched(void)
{
	Dl_info own;

	if (report_mismatch("cannot go on", &own))
		exit(1);
}
