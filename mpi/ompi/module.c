/* SPDX-License-Identifier: BSD-2-Clause */
/* The component's module for one communicator, with its entry points. */
#include "module.h"

#include <pthread.h>
#include <stdatomic.h>

#include "core/calls.h"
#include "core/run.h"

/* The entry that the next component in line gave the communicator. */
#define PREVIOUS(name)                           \
	mca_coll_base_module_##name##_fn_t name; \
	mca_coll_base_module_t *name##_module;
#define PREVIOUS_PAIR(name, ...) PREVIOUS(name) PREVIOUS(i##name)

typedef struct {
	mca_coll_base_module_t super;
	/* Opened at the first call. Released, since MPI_Comm_idup calls from any thread. */
	struct coll_mpi_comm *_Atomic core;
	bool declines_all;
	COLL_MPI_CALLS(PREVIOUS_PAIR)
} coll_ofi_module_t;

static bool is_within_world(ompi_communicator_t *comm)
{
	if (OMPI_COMM_IS_INTER(comm))
		return false;
	for (int rank = 0; rank < ompi_comm_size(comm); rank++)
		if (ompi_group_get_proc_name(comm->c_local_group, rank).jobid !=
		    OMPI_PROC_MY_NAME->jobid)
			return false;
	return true;
}

static struct coll_mpi_comm *open_core(ompi_communicator_t *comm)
{
	int size = ompi_comm_size(comm), *ranks = malloc(size * sizeof(*ranks));
	struct coll_mpi_comm *core;

	if (!ranks)
		return NULL;
	for (int rank = 0; rank < size; rank++)
		ranks[rank] = (int) ompi_group_get_proc_name(comm->c_local_group, rank).vpid;
	core = coll_mpi_comm_open(ompi_comm_rank(comm), size, ranks);
	free(ranks);
	/* Open MPI reuses an id only once every member has freed its last holder. */
	if (core)
		coll_mpi_comm_set_key(core, ompi_comm_get_cid(comm));
	return core;
}

/* Returns MPI_SUCCESS once the module has its core, an MPI error, or COLL_MPI_DECLINED. */
__attribute__((cold, noinline)) static int attach(coll_ofi_module_t *module,
						  ompi_communicator_t *comm)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	if (module->declines_all)
		return COLL_MPI_DECLINED;
	pthread_mutex_lock(&lock);
	if (!module->core)
		module->core = open_core(comm);
	pthread_mutex_unlock(&lock);
	return module->core ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

static int run(coll_ofi_module_t *module, ompi_communicator_t *comm,
	       const struct coll_mpi_call *call)
{
	int ret = module->core ? MPI_SUCCESS : attach(module, comm);

	return ret ?: coll_mpi_run(module->core, call);
}

static int post(coll_ofi_module_t *module, ompi_communicator_t *comm,
		const struct coll_mpi_call *call, ompi_request_t **handle)
{
	int ret = module->core ? MPI_SUCCESS : attach(module, comm);
	struct coll_mpi_request *request;

	if (ret)
		return ret;
	request = coll_ofi_request_take(comm, handle);
	if (!request)
		return MPI_ERR_NO_MEM;
	ret = coll_mpi_post(module->core, call, request);
	if (ret)
		coll_ofi_request_give_back(handle);
	return ret;
}

#define ENTRY_POINTS(name, Name, call_kind, params, names, fields)                              \
	__attribute__((flatten)) static int ofi_##name(COLL_MPI_LIST params,                    \
						       mca_coll_base_module_t *base)            \
	{                                                                                       \
		coll_ofi_module_t *module = (coll_ofi_module_t *) base;                         \
		struct coll_mpi_call call = { .kind = (call_kind), COLL_MPI_LIST fields };      \
		int ret = run(module, comm, &call);                                             \
                                                                                                \
		if (ret != COLL_MPI_DECLINED)                                                   \
			return ret;                                                             \
		coll_mpi_count_fallback();                                                      \
		return module->name(COLL_MPI_LIST names, module->name##_module);                \
	}                                                                                       \
	__attribute__((flatten)) static int ofi_i##name(                                        \
		COLL_MPI_LIST params, ompi_request_t **request, mca_coll_base_module_t *base)   \
	{                                                                                       \
		coll_ofi_module_t *module = (coll_ofi_module_t *) base;                         \
		struct coll_mpi_call call = { .kind = (call_kind), COLL_MPI_LIST fields };      \
		int ret = post(module, comm, &call, request);                                   \
                                                                                                \
		if (ret != COLL_MPI_DECLINED)                                                   \
			return ret;                                                             \
		coll_mpi_count_fallback();                                                      \
		return module->i##name(COLL_MPI_LIST names, request, module->i##name##_module); \
	}

COLL_MPI_CALLS(ENTRY_POINTS)

/* An entry is taken only where another component stands behind it. */
#define TAKE(name)                                                          \
	if (comm->c_coll->coll_##name) {                                    \
		module->name = comm->c_coll->coll_##name;                   \
		module->name##_module = comm->c_coll->coll_##name##_module; \
		OBJ_RETAIN(module->name##_module);                          \
		base->coll_##name = ofi_##name;                             \
	}
#define TAKE_PAIR(name, ...) TAKE(name) TAKE(i##name)

static int module_enable(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
	coll_ofi_module_t *module = (coll_ofi_module_t *) base;

	module->declines_all |= !is_within_world(comm);
	COLL_MPI_CALLS(TAKE_PAIR)
	return OMPI_SUCCESS;
}

static void module_construct(coll_ofi_module_t *module)
{
	memset((char *) module + sizeof(module->super), 0, sizeof(*module) - sizeof(module->super));
	module->super.coll_module_enable = module_enable;
}

static void release_previous(mca_coll_base_module_t *previous)
{
	if (previous)
		OBJ_RELEASE(previous);
}

#define RELEASE_PAIR(name, ...)                  \
	release_previous(module->name##_module); \
	release_previous(module->i##name##_module);

static void module_destruct(coll_ofi_module_t *module)
{
	if (module->core)
		coll_mpi_comm_close(module->core);
	COLL_MPI_CALLS(RELEASE_PAIR)
}

static OBJ_CLASS_INSTANCE(coll_ofi_module_t, mca_coll_base_module_t, module_construct,
			  module_destruct);

mca_coll_base_module_t *coll_ofi_module_create(bool started)
{
	coll_ofi_module_t *module = OBJ_NEW(coll_ofi_module_t);

	if (module)
		module->declines_all = !started;
	return (mca_coll_base_module_t *) module;
}
