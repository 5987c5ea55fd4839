/* SPDX-License-Identifier: BSD-2-Clause */
/* The preload library's entry points: MPI's start and its collectives. */
#include "preload.h"

#include <stdlib.h>
#include <strings.h>

#include "core/calls.h"
#include "core/run.h"

MPI_Comm coll_pmpi_quiet = MPI_COMM_NULL;

static int world_allgather(const void *mine, void *all, int bytes)
{
	return PMPI_Allgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, coll_pmpi_quiet);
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
	return PMPI_Comm_free(&coll_pmpi_quiet);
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
	struct coll_mpi_host host = {
		.verbose = logs_info(),
		.provider_dir = "libfabric",
		.allgather = world_allgather,
		.progress = coll_pmpi_drive_mpi,
		.type_size = type_size,
	};
	int level, ret;

	PMPI_Query_thread(&level);
	host.threaded = level == MPI_THREAD_MULTIPLE;
	PMPI_Comm_rank(MPI_COMM_WORLD, &host.rank);
	PMPI_Comm_size(MPI_COMM_WORLD, &host.size);
	ret = PMPI_Comm_dup(MPI_COMM_WORLD, &coll_pmpi_quiet) ?: stop_in_finalize();
	if (ret || !coll_mpi_start(&host))
		return ret;
	ret = coll_pmpi_comms_start(host.threaded);
	if (!ret)
		coll_pmpi_hook_start();
	return ret;
}

COLL_MPI_EXPORT int MPI_Init(int *argc, char ***argv)
{
	return PMPI_Init(argc, argv) ?: start();
}

COLL_MPI_EXPORT int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
	return PMPI_Init_thread(argc, argv, required, provided) ?: start();
}

static inline int find(MPI_Comm handle, bool may_block, struct coll_mpi_comm **comm)
{
	*comm = coll_pmpi_world;
	if (!*comm)
		return COLL_MPI_DECLINED;
	return handle == MPI_COMM_WORLD ? MPI_SUCCESS
					: coll_pmpi_comm_find(handle, may_block, comm);
}

static int conclude(MPI_Comm handle, int ret)
{
	if (ret == COLL_MPI_DECLINED)
		coll_mpi_count_fallback();
	else
		PMPI_Comm_call_errhandler(handle, ret);
	return ret;
}

static int post(MPI_Comm handle, const struct coll_mpi_call *call, MPI_Request *request)
{
	struct coll_mpi_comm *comm;
	int ret = COLL_MPI_DECLINED;

	if (coll_pmpi_hooked() && request)
		ret = find(handle, false, &comm) ?: coll_pmpi_post(comm, call, request);
	return ret ? conclude(handle, ret) : MPI_SUCCESS;
}

#define ENTRY_POINTS(name, Name, call_kind, params, names, fields)                           \
	__attribute__((flatten)) COLL_MPI_EXPORT int MPI_##Name(COLL_MPI_LIST params)        \
	{                                                                                    \
		struct coll_mpi_call call = { .kind = (call_kind), COLL_MPI_LIST fields };   \
		struct coll_mpi_comm *core;                                                  \
		int ret = find(comm, true, &core) ?: coll_mpi_run(core, &call);              \
                                                                                             \
		ret = ret ? conclude(comm, ret) : MPI_SUCCESS;                               \
		return ret == COLL_MPI_DECLINED ? PMPI_##Name(COLL_MPI_LIST names) : ret;    \
	}                                                                                    \
	COLL_MPI_EXPORT int MPI_I##name(COLL_MPI_LIST params, MPI_Request *request)          \
	{                                                                                    \
		struct coll_mpi_call call = { .kind = (call_kind), COLL_MPI_LIST fields };   \
		int ret = post(comm, &call, request);                                        \
                                                                                             \
		return ret == COLL_MPI_DECLINED ? PMPI_I##name(COLL_MPI_LIST names, request) \
						: ret;                                       \
	}

COLL_MPI_CALLS(ENTRY_POINTS)
