/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts the library with MPI, and stops it. */
#include <dlfcn.h>
#include <stdlib.h>
#include <strings.h>

#include "comms.h"
#include "core/start.h"
#include "hook.h"
#include "intercept.h"
#include "mismatch.h"

/* Open MPI 5's, for a library that was built with the headers of 4. */
#define OMPI_PROC_FAILED 75
#define OMPI_REVOKED 77

static int world_allgather(const void *mine, void *all, int bytes)
{
	return COLL_PMPI_REAL(MPI_Allgather)(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE,
					     coll_pmpi_private);
}

static void find_error_classes(struct coll_mpi_shell *shell)
{
#if defined(OPEN_MPI)
	const bool *tolerates_faults = dlsym(RTLD_DEFAULT, "ompi_ftmpi_enabled");

	if (tolerates_faults && *tolerates_faults) {
		shell->proc_failed = OMPI_PROC_FAILED;
		shell->revoked = OMPI_REVOKED;
	}
#elif defined(MPIX_ERR_PROC_FAILED)
	shell->proc_failed = MPIX_ERR_PROC_FAILED;
#endif
}

static size_t type_size(MPI_Datatype type)
{
	int size;

	return PMPI_Type_size(type, &size) ? 0 : size;
}

static bool logs_info(void)
{
	const char *level = getenv("FI_LOG_LEVEL");

	return level && (!strcasecmp(level, "info") || !strcasecmp(level, "debug"));
}

static int stop(MPI_Comm self, int keyval, void *value, void *state)
{
	if (coll_pmpi_world) {
		coll_pmpi_comms_stop();
		coll_pmpi_hook_stop();
	}
	coll_mpi_stop();
	return COLL_PMPI_REAL(MPI_Comm_free)(&coll_pmpi_private);
}

/*
 * MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF, the newest first. So this one
 * outlasts the program's, whose callbacks may still run collectives.
 */
static int stop_in_finalize(void)
{
	int keyval, ret = PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &keyval, NULL);

	ret = ret ?: PMPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
	return ret ?: PMPI_Comm_free_keyval(&keyval);
}

static int start(void)
{
	struct coll_mpi_shell shell = {
		.verbose = logs_info(),
		.allgather = world_allgather,
		.progress = coll_pmpi_drive_mpi,
		.messages = coll_pmpi_messages,
		.type_size = type_size,
	};
	int level, ret;

	PMPI_Query_thread(&level);
	shell.threaded = level == MPI_THREAD_MULTIPLE;
	PMPI_Comm_rank(MPI_COMM_WORLD, &shell.rank);
	PMPI_Comm_size(MPI_COMM_WORLD, &shell.size);
	find_error_classes(&shell);
	ret = COLL_PMPI_REAL(MPI_Comm_dup)(MPI_COMM_WORLD, &coll_pmpi_private) ?: PMPI_Comm_set_errhandler(coll_pmpi_private, MPI_ERRORS_RETURN) ?: stop_in_finalize();
	if (ret || !coll_mpi_start(&shell))
		return ret;
	ret = coll_pmpi_comms_start();
	if (!ret)
		coll_pmpi_hook_start();
	return ret;
}

COLL_MPI_EXPORT int MPI_Init(int *argc, char ***argv)
{
	coll_pmpi_exit_if_mismatched();
	return COLL_PMPI_REAL(MPI_Init)(argc, argv) ?: start();
}
COLL_PMPI_FOR_FORTRAN(MPI_Init, (int *argc, char ***argv), (argc, argv))

COLL_MPI_EXPORT int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
	coll_pmpi_exit_if_mismatched();
	return COLL_PMPI_REAL(MPI_Init_thread)(argc, argv, required, provided) ?: start();
}
COLL_PMPI_FOR_FORTRAN(MPI_Init_thread, (int *argc, char ***argv, int required, int *provided),
		      (argc, argv, required, provided))
