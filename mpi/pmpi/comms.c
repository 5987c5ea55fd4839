/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * MPI shows no id that a communicator's ranks share. But they all make a parent's children in one
 * order, so a child is named after its parent and its place in that order.
 */
#include "comms.h"

#include <pthread.h>
#include <stdlib.h>

#include <uthash.h>

#include "core/comm.h"
#include "intercept.h"

struct entry {
	MPI_Comm handle;
	struct coll_mpi_comm *core;
	uint64_t children;
	UT_hash_handle hh;
};

struct coll_mpi_comm *coll_pmpi_world;

static MPI_Group world_group;
/* Never held across a call into MPI. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *table, *latest;

static inline struct entry *find_entry(MPI_Comm handle)
{
	struct entry *entry;

	coll_mpi_lock(&table_lock);
	if (!latest || latest->handle != handle)
		HASH_FIND(hh, table, &handle, sizeof(MPI_Comm), latest);
	entry = latest;
	coll_mpi_unlock(&table_lock);
	return entry;
}

struct coll_mpi_comm *coll_pmpi_comm_search(MPI_Comm handle)
{
	struct entry *entry = find_entry(handle);

	return entry ? entry->core : NULL;
}

static void enter(struct entry *entry)
{
	coll_mpi_lock(&table_lock);
	HASH_ADD(hh, table, handle, sizeof(MPI_Comm), entry);
	coll_mpi_unlock(&table_lock);
}

static void leave(struct entry *entry)
{
	coll_mpi_lock(&table_lock);
	HASH_DEL(table, entry);
	latest = NULL;
	coll_mpi_unlock(&table_lock);
}

static int add(MPI_Comm handle, struct coll_mpi_comm *core)
{
	struct entry *entry = core ? malloc(sizeof(*entry)) : NULL;

	if (!entry) {
		if (core)
			coll_mpi_comm_release(core);
		return MPI_ERR_NO_MEM;
	}
	*entry = (struct entry){ .handle = handle, .core = core };
	enter(entry);
	return MPI_SUCCESS;
}

/* To be freed; or NULL. A member of another job is MPI_UNDEFINED. */
static int *world_ranks_of(MPI_Comm handle, int size)
{
	int *ranks = calloc(2 * (size_t) size, sizeof(*ranks));
	MPI_Group group;

	if (!ranks)
		return NULL;
	for (int i = 0; i < size; i++)
		ranks[size + i] = i;
	PMPI_Comm_group(handle, &group);
	PMPI_Group_translate_ranks(group, size, ranks + size, world_group, ranks);
	PMPI_Group_free(&group);
	return ranks;
}

/* With no name, its rank 0 picks one that is its own, and tells the rest. */
static int adopt(MPI_Comm handle, uint64_t name)
{
	static _Atomic uint32_t picked;
	int rank, size, *ranks, ret = MPI_SUCCESS;
	bool is_foreign = false;

	PMPI_Comm_rank(handle, &rank);
	PMPI_Comm_size(handle, &size);
	ranks = world_ranks_of(handle, size);
	if (!ranks)
		return MPI_ERR_NO_MEM;
	for (int i = 0; i < size; i++)
		is_foreign |= ranks[i] == MPI_UNDEFINED;
	if (!name && !is_foreign) {
		name = (uint64_t) ++picked << 32 | ranks[0];
		ret = COLL_PMPI_REAL(MPI_Bcast)(&name, 1, MPI_UINT64_T, 0, handle);
	}
	if (!ret && !is_foreign)
		ret = add(handle, coll_mpi_comm_open(rank, size, ranks, name));
	free(ranks);
	return ret;
}

/* The copy of an MPI_Comm_idup cannot be asked anything yet. */
static int adopt_copy(MPI_Comm handle, const struct coll_mpi_comm *parent, uint64_t name)
{
	return add(handle, coll_mpi_comm_open(parent->rank, parent->size,
					      parent->is_world ? NULL : parent->world_ranks, name));
}

static int report(MPI_Comm handle, int ret)
{
	if (ret)
		PMPI_Comm_call_errhandler(handle, ret);
	return ret;
}

#define CONSTRUCTOR(function, copies, params, names)                                         \
	COLL_MPI_EXPORT int function(COLL_MPI_LIST params)                                   \
	{                                                                                    \
		struct entry *parent = find_entry(comm);                                     \
		uint64_t name =                                                              \
			parent ? coll_mpi_name(~parent->core->name, parent->children++) : 0; \
		int ret = COLL_PMPI_REAL(function)(COLL_MPI_LIST names);                     \
                                                                                             \
		if (ret || !parent || *made == MPI_COMM_NULL)                                \
			return ret;                                                          \
		return report(comm, (copies) ? adopt_copy(*made, parent->core, name)         \
					     : adopt(*made, name));                          \
	}                                                                                    \
	COLL_PMPI_ALWAYS(function);

CONSTRUCTOR(MPI_Comm_dup, true, (MPI_Comm comm, MPI_Comm *made), (comm, made))
CONSTRUCTOR(MPI_Comm_dup_with_info, true, (MPI_Comm comm, MPI_Info info, MPI_Comm *made),
	    (comm, info, made))
CONSTRUCTOR(MPI_Comm_idup, true, (MPI_Comm comm, MPI_Comm *made, MPI_Request *request),
	    (comm, made, request))
CONSTRUCTOR(MPI_Comm_create, false, (MPI_Comm comm, MPI_Group group, MPI_Comm *made),
	    (comm, group, made))
CONSTRUCTOR(MPI_Comm_split, false, (MPI_Comm comm, int color, int key, MPI_Comm *made),
	    (comm, color, key, made))
CONSTRUCTOR(MPI_Comm_split_type, false,
	    (MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *made),
	    (comm, type, key, info, made))
CONSTRUCTOR(MPI_Cart_create, false,
	    (MPI_Comm comm, int count, const int *sizes, const int *periods, int reorder,
	     MPI_Comm *made),
	    (comm, count, sizes, periods, reorder, made))
CONSTRUCTOR(MPI_Cart_sub, false, (MPI_Comm comm, const int *kept, MPI_Comm *made),
	    (comm, kept, made))
CONSTRUCTOR(MPI_Graph_create, false,
	    (MPI_Comm comm, int count, const int *index, const int *edges, int reorder,
	     MPI_Comm *made),
	    (comm, count, index, edges, reorder, made))
CONSTRUCTOR(MPI_Dist_graph_create, false,
	    (MPI_Comm comm, int count, const int *sources, const int *degrees, const int *targets,
	     const int *weights, MPI_Info info, int reorder, MPI_Comm *made),
	    (comm, count, sources, degrees, targets, weights, info, reorder, made))
CONSTRUCTOR(MPI_Dist_graph_create_adjacent, false,
	    (MPI_Comm comm, int in, const int *sources, const int *source_weights, int out,
	     const int *targets, const int *target_weights, MPI_Info info, int reorder,
	     MPI_Comm *made),
	    (comm, in, sources, source_weights, out, targets, target_weights, info, reorder, made))
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
CONSTRUCTOR(MPI_Comm_idup_with_info, true,
	    (MPI_Comm comm, MPI_Info info, MPI_Comm *made, MPI_Request *request),
	    (comm, info, made, request))
#endif

/* Only some ranks of the parent make this call. */
COLL_MPI_EXPORT int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *made)
{
	int ret = COLL_PMPI_REAL(MPI_Comm_create_group)(comm, group, tag, made);

	return ret || *made == MPI_COMM_NULL || !find_entry(comm) ? ret
								  : report(comm, adopt(*made, 0));
}
COLL_PMPI_ALWAYS(MPI_Comm_create_group);

COLL_MPI_EXPORT int MPI_Intercomm_merge(MPI_Comm comm, int high, MPI_Comm *made)
{
	int ret = COLL_PMPI_REAL(MPI_Intercomm_merge)(comm, high, made);

	return ret || !coll_pmpi_world ? ret : report(comm, adopt(*made, 0));
}
COLL_PMPI_ALWAYS(MPI_Intercomm_merge);

static void destroy(struct entry *entry)
{
	coll_mpi_comm_release(entry->core);
	free(entry);
}

/*
 * MPICH runs the program's delete callbacks at once on one rank and later on another. So the
 * collectives that they make on the communicator are all left to MPI.
 */
static int close_with(int (*release)(MPI_Comm *handle), MPI_Comm *handle)
{
	struct entry *entry = handle && *handle != MPI_COMM_WORLD && *handle != MPI_COMM_SELF
				      ? find_entry(*handle)
				      : NULL;
	int ret;

	if (!entry)
		return release(handle);
	leave(entry);
	ret = release(handle);
	if (ret)
		enter(entry);
	else
		destroy(entry);
	return ret;
}

COLL_MPI_EXPORT int MPI_Comm_free(MPI_Comm *comm)
{
	return close_with(COLL_PMPI_REAL(MPI_Comm_free), comm);
}
COLL_PMPI_ALWAYS(MPI_Comm_free);

COLL_MPI_EXPORT int MPI_Comm_disconnect(MPI_Comm *comm)
{
	return close_with(COLL_PMPI_REAL(MPI_Comm_disconnect), comm);
}
COLL_PMPI_ALWAYS(MPI_Comm_disconnect);

/* A library that was built for an MPI without it may run under one with it. */
COLL_MPI_EXPORT int MPIX_Comm_revoke(MPI_Comm comm);

int MPIX_Comm_revoke(MPI_Comm comm)
{
	struct coll_mpi_comm *core = coll_pmpi_comm_search(comm);
	int ret = COLL_PMPI_REAL(MPIX_Comm_revoke)(comm);

	if (core && !ret)
		coll_mpi_comm_revoke(core);
	return ret;
}
COLL_PMPI_ALWAYS(MPIX_Comm_revoke);

int coll_pmpi_comms_start(void)
{
	const struct coll_mpi_shell *shell = &coll_mpi_job.shell;
	int ret = add(MPI_COMM_WORLD, coll_mpi_comm_open(shell->rank, shell->size, NULL, 1))
			  ?: add(MPI_COMM_SELF, coll_mpi_comm_open(0, 1, &shell->rank, 2));

	PMPI_Comm_group(MPI_COMM_WORLD, &world_group);
	coll_pmpi_world = coll_pmpi_comm_search(MPI_COMM_WORLD);
	return ret;
}

void coll_pmpi_comms_stop(void)
{
	coll_pmpi_world = NULL;
	while (table) {
		struct entry *entry = table;

		leave(entry);
		destroy(entry);
	}
	PMPI_Group_free(&world_group);
}
