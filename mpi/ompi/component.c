/* SPDX-License-Identifier: BSD-2-Clause */
/* Open MPI's coll/ofi component: its parameters, its start and its end. */
#include "module.h"

#include <dlfcn.h>

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/coll/base/coll_base_functions.h"
#include "ompi/proc/proc.h"
#include "opal/mca/installdirs/installdirs.h"
#include "opal/runtime/opal_progress.h"
#if OMPI_MAJOR_VERSION >= 5
#include "opal/mca/pmix/pmix-internal.h"
#define MODEX_SCOPE PMIX_GLOBAL
#else
#include "opal/mca/pmix/pmix.h"
#define MODEX_SCOPE OPAL_PMIX_GLOBAL
#endif

#include "core/run.h"
#include "core/start.h"
#include "memory.h"
#include "messages.h"
#include "request.h"

COLL_MPI_EXPORT extern mca_coll_base_component_t mca_coll_ofi_component;

static int priority = 100, enable, verbose, min_ranks = 1;
static char *provider;
static bool attempted, started;

static void add_parameter(const char *name, const char *help, mca_base_var_type_t type, void *value)
{
	mca_base_component_var_register(&mca_coll_ofi_component.collm_version, name, help, type,
					NULL, 0, 0, OPAL_INFO_LVL_3, MCA_BASE_VAR_SCOPE_ALL_EQ,
					value);
}

/* In Open MPI's own folder, every job loads it. */
static bool was_asked_for(void)
{
	size_t len = strlen(opal_install_dirs.opallibdir);
	Dl_info own;

	return !dladdr(&priority, &own) ||
	       strncmp(own.dli_fname, opal_install_dirs.opallibdir, len) != 0 ||
	       own.dli_fname[len] != '/';
}

static int component_register(void)
{
	enable = was_asked_for();
	add_parameter("priority", "Priority of the ofi coll component", MCA_BASE_VAR_TYPE_INT,
		      &priority);
	add_parameter("enable", "0 leaves all collectives to the other components",
		      MCA_BASE_VAR_TYPE_INT, &enable);
	add_parameter("verbose", "1 prints at finalize how many calls were carried and fell back",
		      MCA_BASE_VAR_TYPE_INT, &verbose);
	add_parameter("provider",
		      "A provider of libfabric's to use between nodes, such as \"net\" (default: "
		      "Open MPI's own messages)",
		      MCA_BASE_VAR_TYPE_STRING, &provider);
	add_parameter("np", "The smallest communicator that the component takes",
		      MCA_BASE_VAR_TYPE_INT, &min_ranks);
	return OMPI_SUCCESS;
}

/* The settings that decide whether this rank takes a communicator. */
struct terms {
	int priority, enable, min_ranks;
};

/* Published now, before MPI_Init's fence, so that the others know whether to wait for us. */
static int component_open(void)
{
	struct terms mine = { priority, enable != 0, min_ranks };
	int ret;

	/* ompi_info opens components with no job around them. */
	if (ompi_mpi_state != OMPI_MPI_STATE_INIT_STARTED)
		return OMPI_SUCCESS;
	OPAL_MODEX_SEND(ret, MODEX_SCOPE, &mca_coll_ofi_component.collm_version, &mine,
			sizeof(mine));
	return ret;
}

/* NULL if the rank will make the same choices as this one. */
static const char *objection_of(int rank)
{
	opal_process_name_t name = ompi_group_get_proc_name(MPI_COMM_WORLD->c_local_group, rank);
	const char *objection = NULL;
	const struct terms *theirs;
	uint8_t *bytes = NULL;
	size_t size = 0;
	int ret;

	OPAL_MODEX_RECV(ret, &mca_coll_ofi_component.collm_version, &name, &bytes, &size);
	theirs = (const struct terms *) bytes;
	if (ret != OPAL_SUCCESS || size != sizeof(*theirs))
		objection = "it has not loaded the component";
	else if (!theirs->enable)
		objection = "coll_ofi_enable is 0";
	else if (theirs->priority != priority || theirs->min_ranks != min_ranks)
		objection = "coll_ofi_priority or coll_ofi_np differs between ranks";
	free(bytes);
	return objection;
}

static bool all_ranks_take_part(void)
{
	int me = ompi_comm_rank(MPI_COMM_WORLD), speaker = 0;

	for (int rank = 0; rank < ompi_comm_size(MPI_COMM_WORLD); rank++) {
		const char *objection = objection_of(rank);

		if (!objection)
			continue;
		/* The lowest of the ranks that agree with this one says it. */
		while (speaker < me && objection_of(speaker))
			speaker++;
		if (speaker == me)
			coll_mpi_say_why_not(rank, objection);
		return false;
	}
	return true;
}

/*
 * Plain point-to-point, since the world has no collectives yet. Until MPI_Init ends, Open MPI does
 * not yield by itself, and with more ranks than cores each round would take a time slice.
 */
static int world_allgather(const void *mine, void *all, int bytes)
{
	bool yielded = opal_progress_set_yield_when_idle(true);
	int ret = ompi_coll_base_allgather_intra_bruck(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE,
						       MPI_COMM_WORLD, NULL);

	opal_progress_set_yield_when_idle(yielded);
	return ret;
}

static size_t type_size(MPI_Datatype type)
{
	size_t size;

	ompi_datatype_type_size(type, &size);
	return size;
}

static bool type_is_internal(MPI_Datatype type)
{
	return !type->args && !ompi_datatype_is_predefined(type);
}

static void progress(void)
{
	opal_progress();
}

static void start(void)
{
	struct coll_mpi_shell shell = {
		.rank = ompi_comm_rank(MPI_COMM_WORLD),
		.size = ompi_comm_size(MPI_COMM_WORLD),
		.threaded = opal_using_threads(),
		.verbose = verbose > 0,
		.provider = provider && *provider ? provider : NULL,
		.allgather = world_allgather,
		.progress = progress,
		.type_size = type_size,
		.type_is_internal = type_is_internal,
	};

	if (!all_ranks_take_part())
		return;
	attempted = true;
	shell.messages = coll_ofi_messages();
	started = coll_mpi_start(&shell);
	if (started) {
		opal_progress_register(coll_mpi_progress);
		coll_ofi_requests_start();
		coll_ofi_memory_start();
	}
}

static void stop(void)
{
	if (started) {
		coll_ofi_memory_stop();
		coll_ofi_requests_stop();
		opal_progress_unregister(coll_mpi_progress);
	}
	if (attempted)
		coll_mpi_stop();
	attempted = started = false;
}

/* Open MPI's own collectives are the ones that know its fault tolerance. */
static bool is_fault_tolerant(void)
{
#if OMPI_MAJOR_VERSION >= 5 && OPAL_ENABLE_FT_MPI
	return ompi_ftmpi_enabled;
#else
	return false;
#endif
}

/* The world is asked about first, by all ranks, inside MPI_Init. It ends before the PML does. */
static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *module_priority)
{
	if (priority < 0 || ompi_comm_size(comm) < min_ranks || is_fault_tolerant())
		return NULL;
	if (comm == MPI_COMM_WORLD)
		start();
	*module_priority = priority;
	return attempted ? coll_ofi_module_create(comm == MPI_COMM_WORLD ? stop : NULL) : NULL;
}

static int init_query(bool progress_threads, bool mpi_threads)
{
	return enable ? OMPI_SUCCESS : OMPI_ERR_NOT_AVAILABLE;
}

static int component_close(void)
{
	coll_ofi_modules_cleanup();
	return OMPI_SUCCESS;
}

mca_coll_base_component_t mca_coll_ofi_component = {
	.collm_version = {
#if OMPI_MAJOR_VERSION >= 5
		MCA_COLL_BASE_VERSION_2_4_0,
#else
		MCA_COLL_BASE_VERSION_2_0_0,
#endif
		.mca_component_name = "ofi",
		MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
				      OMPI_RELEASE_VERSION),
		.mca_open_component = component_open,
		.mca_close_component = component_close,
		.mca_register_component_params = component_register,
	},
	.collm_init_query = init_query,
	.collm_comm_query = comm_query,
};
