/* SPDX-License-Identifier: BSD-2-Clause */
/* Names a communicator, and gives it the component's entry points. */
#include "module.h"

#include <pthread.h>

#include <uthash.h>

#include "ompi/runtime/mpiruntime.h"

#include "core/calls.h"
#include "core/run.h"
#include "request.h"

/* The entry that the next component in line gave the communicator. */
#define PREVIOUS(name)                                             \
	typeof(((mca_coll_base_module_t *) 0)->coll_##name)(name); \
	mca_coll_base_module_t *name##_module;
#define PREVIOUS_FORMS(name, ...) PREVIOUS(name) PREVIOUS(i##name) PREVIOUS(name##_init)

typedef struct {
	mca_coll_base_module_t super;
	/* That has grown between two releases of 5.0, under the same version of the interface. */
	void *room_to_grow[8];
	/* NULL if all its calls are handed on. */
	struct coll_mpi_comm *core;
	void (*at_end)(void);
	COLL_MPI_CALLS(PREVIOUS_FORMS)
} coll_ofi_module_t;

/* How many communicators have had one list of ranks and one id. Their members all count alike. */
struct generation {
	uint64_t key, count;
	UT_hash_handle hh;
};

static pthread_mutex_t generations_lock = PTHREAD_MUTEX_INITIALIZER;
static struct generation *generations;

/* Those of a session have ids that their ranks do not share, and may outlive the world. */
static bool find_id(ompi_communicator_t *comm, uint32_t *id)
{
#if OMPI_MAJOR_VERSION >= 5
	*id = ompi_comm_get_local_cid(comm);
	return OMPI_COMM_IS_GLOBAL_INDEX(comm);
#else
	*id = ompi_comm_get_cid(comm);
	return true;
#endif
}

static bool find_world_ranks(ompi_communicator_t *comm, int *ranks)
{
	for (int rank = 0; rank < ompi_comm_size(comm); rank++) {
		opal_process_name_t name = ompi_group_get_proc_name(comm->c_local_group, rank);

		if (name.jobid != OMPI_PROC_MY_NAME->jobid)
			return false;
		ranks[rank] = (int) name.vpid;
	}
	return true;
}

/* Open MPI gives an id out again, and a late message must not reach its next holder. */
static bool find_name(uint64_t key, uint64_t *name)
{
	struct generation *generation;

	pthread_mutex_lock(&generations_lock);
	HASH_FIND(hh, generations, &key, sizeof(key), generation);
	if (!generation && (generation = calloc(1, sizeof(*generation)))) {
		generation->key = key;
		HASH_ADD(hh, generations, key, sizeof(key), generation);
	}
	if (generation)
		*name = coll_mpi_name(key, generation->count++);
	pthread_mutex_unlock(&generations_lock);
	return generation;
}

void coll_ofi_modules_cleanup(void)
{
	struct generation *generation = generations, *next;

	HASH_CLEAR(hh, generations);
	for (; generation; generation = next) {
		next = generation->hh.next;
		free(generation);
	}
}

static void open_core(coll_ofi_module_t *module, ompi_communicator_t *comm)
{
	int size = ompi_comm_size(comm), *ranks;
	uint64_t name;
	uint32_t id;

	if (!coll_mpi_job.world || OMPI_COMM_IS_INTER(comm) || !find_id(comm, &id))
		return;
	ranks = calloc(size, sizeof(*ranks));
	if (ranks && !find_world_ranks(comm, ranks)) {
		free(ranks);
		return;
	}
	if (ranks && find_name(XXH3_64bits_withSeed(ranks, size * sizeof(*ranks), id), &name))
		module->core = coll_mpi_comm_open(ompi_comm_rank(comm), size, ranks, name);
	free(ranks);
	/* If this rank alone went without, the others would wait for it. */
	if (!module->core)
		ompi_mpi_abort(comm, MPI_ERR_NO_MEM);
}

static int post(coll_ofi_module_t *module, ompi_communicator_t *comm,
		const struct coll_mpi_call *call, ompi_request_t **handle)
{
	struct coll_mpi_request *request = coll_ofi_request_take(comm, NULL, handle);
	int ret;

	if (!request)
		return MPI_ERR_NO_MEM;
	ret = coll_mpi_post(&module->core->lanes[COLL_MPI_NONBLOCKING], call, request);
	if (ret)
		coll_ofi_request_give_back(handle);
	return ret;
}

__attribute__((noinline)) static int prepare_persistent(coll_ofi_module_t *module,
							ompi_communicator_t *comm,
							const struct coll_mpi_call *call,
							ompi_request_t **handle)
{
	struct coll_mpi_persistent *persistent;
	int ret = coll_mpi_persistent_create(module->core, call, &persistent);

	if (ret || coll_ofi_request_take(comm, persistent, handle))
		return ret;
	coll_mpi_persistent_free(persistent);
	return MPI_ERR_NO_MEM;
}

#define ENTRY_POINT(name, call_kind, fields, carry, params, names)                         \
	__attribute__((flatten)) static int ofi_##name(COLL_MPI_LIST params,               \
						       mca_coll_base_module_t *base)       \
	{                                                                                  \
		coll_ofi_module_t *module = (coll_ofi_module_t *) base;                    \
		struct coll_mpi_call call = { .kind = (call_kind), COLL_MPI_LIST fields }; \
		int ret = module->core ? (carry) : COLL_MPI_DECLINED;                      \
                                                                                           \
		if (ret != COLL_MPI_DECLINED)                                              \
			return ret;                                                        \
		coll_mpi_count_fallback(#name, module->core, call_kind);                   \
		return module->name(COLL_MPI_LIST names, module->name##_module);           \
	}
#define ENTRY_POINTS(name, Name, call_kind, params, names, fields)                                \
	ENTRY_POINT(name, call_kind, fields, coll_mpi_run(module->core, &call), params, names)    \
	ENTRY_POINT(i##name, call_kind, fields, post(module, comm, &call, request),               \
		    (COLL_MPI_LIST params, ompi_request_t * *request),                            \
		    (COLL_MPI_LIST names, request))                                               \
	ENTRY_POINT(name##_init, call_kind, fields,                                               \
		    prepare_persistent(module, comm, &call, request),                             \
		    (COLL_MPI_LIST params, struct ompi_info_t * info, ompi_request_t * *request), \
		    (COLL_MPI_LIST names, info, request))

COLL_MPI_CALLS(ENTRY_POINTS)

/* An entry is taken only where another component stands behind it. */
#define TAKE(name)                                                          \
	if (comm->c_coll->coll_##name) {                                    \
		module->name = comm->c_coll->coll_##name;                   \
		module->name##_module = comm->c_coll->coll_##name##_module; \
		OBJ_RETAIN(module->name##_module);                          \
		base->coll_##name = ofi_##name;                             \
	}
#define TAKE_FORMS(name, ...) TAKE(name) TAKE(i##name) TAKE(name##_init)

static int module_enable(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
	coll_ofi_module_t *module = (coll_ofi_module_t *) base;

	COLL_MPI_CALLS(TAKE_FORMS)
	open_core(module, comm);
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

#define RELEASE_FORMS(name, ...)                    \
	release_previous(module->name##_module);    \
	release_previous(module->i##name##_module); \
	release_previous(module->name##_init_module);

static void module_destruct(coll_ofi_module_t *module)
{
	if (module->core)
		coll_mpi_comm_release(module->core);
	if (module->at_end)
		module->at_end();
	COLL_MPI_CALLS(RELEASE_FORMS)
}

static OBJ_CLASS_INSTANCE(coll_ofi_module_t, mca_coll_base_module_t, module_construct,
			  module_destruct);

mca_coll_base_module_t *coll_ofi_module_create(void (*at_end)(void))
{
	coll_ofi_module_t *module = OBJ_NEW(coll_ofi_module_t);

	if (module)
		module->at_end = at_end;
	return (mca_coll_base_module_t *) module;
}
