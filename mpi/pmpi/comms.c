/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps the state of each communicator that has run a collective, and gives it a key.
 *
 * MPI shows no id that a communicator's ranks share. So its rank 0 picks a key that none of its
 * own live communicators has, and MPI broadcasts that in the place of the first collective.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <uthash.h>
#include <utlist.h>

#include "preload.h"

#define WORLD_KEY 0

struct entry {
	MPI_Comm handle;
	struct coll_mpi_comm *core; /* NULL if all its calls are MPI's */
	uint32_t key;
	bool owns_key;
	bool closing; /* the program is freeing it */
	MPI_Request broadcast;
	atomic_bool awaits_key;
	struct entry *next; /* among those that await a key, or the spare ones */
	UT_hash_handle hh;
};

/* A call of MPI_Comm_free that this thread is in. Attribute callbacks may nest them. */
struct closing {
	MPI_Comm handle;
	struct closing *outer;
};

struct coll_mpi_comm *coll_pmpi_world;

static _Thread_local struct closing *innermost;
static MPI_Group world_group;
static int keyval; /* its attribute tells when a communicator is freed */
static bool threaded;

/* Never held across a call into MPI. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *table, *latest, *newly_awaiting;
/* Freed entries, kept for their keys: the provider remembers each key that it has seen. */
static struct entry *spare;
static uint32_t last_key = WORLD_KEY;

/* Whoever sets polling owns awaiting. The flag also stops MPI's progress from coming back in. */
static atomic_flag polling = ATOMIC_FLAG_INIT;
static struct entry *awaiting;
static atomic_size_t keys_awaited;

static void lock(void)
{
	if (threaded)
		pthread_mutex_lock(&table_lock);
}

static void unlock(void)
{
	if (threaded)
		pthread_mutex_unlock(&table_lock);
}

/* In MPICH the request holds the communicator, so releasing it may free the entry. */
static void take_key(struct entry *entry)
{
	MPI_Request broadcast = entry->broadcast;

	coll_mpi_comm_set_key(entry->core, entry->key);
	keys_awaited--;
	entry->awaits_key = false;
	PMPI_Wait(&broadcast, MPI_STATUS_IGNORE);
}

void coll_pmpi_comms_progress(void)
{
	struct entry **link = &awaiting, *entry;

	if (!atomic_load_explicit(&keys_awaited, memory_order_relaxed) ||
	    atomic_flag_test_and_set(&polling))
		return;
	lock();
	LL_CONCAT(awaiting, newly_awaiting);
	newly_awaiting = NULL;
	unlock();
	while ((entry = *link)) {
		if (!coll_pmpi_is_complete(entry->broadcast)) {
			link = &entry->next;
			continue;
		}
		*link = entry->next;
		take_key(entry);
	}
	atomic_flag_clear(&polling);
}

static int forget(MPI_Comm handle, int key, void *value, void *state)
{
	struct entry *entry = value;
	bool reusable;

	while (entry->awaits_key)
		coll_pmpi_drive_mpi();
	reusable = entry->core && coll_mpi_comm_close(entry->core) && entry->owns_key;
	lock();
	HASH_DEL(table, entry);
	latest = NULL;
	if (reusable)
		LL_PREPEND(spare, entry);
	unlock();
	if (!reusable)
		free(entry);
	return MPI_SUCCESS;
}

/* Gives NULL for an intercommunicator, or one with members from another job. */
static int open_core(MPI_Comm handle, int rank, struct coll_mpi_comm **core)
{
	int inter, size, *ranks;
	bool foreign = false;
	MPI_Group group;

	*core = NULL;
	PMPI_Comm_test_inter(handle, &inter);
	if (inter)
		return MPI_SUCCESS;
	PMPI_Comm_size(handle, &size);
	ranks = calloc(2 * (size_t) size, sizeof(*ranks));
	if (!ranks)
		return MPI_ERR_NO_MEM;
	for (int i = 0; i < size; i++)
		ranks[size + i] = i;
	PMPI_Comm_group(handle, &group);
	PMPI_Group_translate_ranks(group, size, ranks + size, world_group, ranks);
	PMPI_Group_free(&group);
	for (int i = 0; i < size; i++)
		foreign |= ranks[i] == MPI_UNDEFINED;
	if (!foreign)
		*core = coll_mpi_comm_open(rank, size, ranks);
	free(ranks);
	return foreign || *core ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

static struct entry *add_entry(MPI_Comm handle, struct coll_mpi_comm *core, bool owns_key)
{
	struct entry *entry;
	uint32_t key = 0;

	lock();
	entry = owns_key ? spare : NULL;
	if (entry) {
		spare = entry->next;
		key = entry->key;
	} else {
		entry = malloc(sizeof(*entry));
		key = owns_key ? ++last_key : 0;
	}
	if (entry) {
		*entry = (struct entry){
			.handle = handle, .core = core, .key = key, .owns_key = owns_key
		};
		HASH_ADD(hh, table, handle, sizeof(MPI_Comm), entry);
	}
	unlock();
	return entry;
}

static int share_key(struct entry *entry, bool may_block)
{
	int ret;

	if (may_block) {
		ret = PMPI_Bcast(&entry->key, 1, MPI_UINT32_T, 0, entry->handle);
		if (!ret)
			coll_mpi_comm_set_key(entry->core, entry->key);
		return ret;
	}
	ret = PMPI_Ibcast(&entry->key, 1, MPI_UINT32_T, 0, entry->handle, &entry->broadcast);
	if (ret)
		return ret;
	entry->awaits_key = true;
	lock();
	LL_PREPEND(newly_awaiting, entry);
	keys_awaited++;
	unlock();
	return MPI_SUCCESS;
}

static bool is_closing(MPI_Comm handle)
{
	for (const struct closing *each = innermost; each; each = each->outer)
		if (each->handle == handle)
			return true;
	return false;
}

static int adopt(MPI_Comm handle, bool may_block, struct coll_mpi_comm **core)
{
	struct entry *entry;
	int rank, ret;

	if (!handle || handle == MPI_COMM_NULL || is_closing(handle) ||
	    PMPI_Comm_rank(handle, &rank))
		return COLL_MPI_DECLINED;
	ret = open_core(handle, rank, core);
	if (ret)
		return ret;
	entry = add_entry(handle, *core, *core && rank == 0);
	if (!entry) {
		if (*core)
			coll_mpi_comm_close(*core);
		return MPI_ERR_NO_MEM;
	}
	PMPI_Comm_set_attr(handle, keyval, entry);
	return *core ? share_key(entry, may_block) : COLL_MPI_DECLINED;
}

static inline struct entry *find_entry(MPI_Comm handle)
{
	struct entry *entry;

	lock();
	if (!latest || latest->handle != handle)
		HASH_FIND(hh, table, &handle, sizeof(MPI_Comm), latest);
	entry = latest;
	unlock();
	return entry;
}

int coll_pmpi_comm_find(MPI_Comm handle, bool may_block, struct coll_mpi_comm **comm)
{
	struct entry *entry = find_entry(handle);

	if (!entry)
		return adopt(handle, may_block, comm);
	*comm = entry->core;
	return *comm && !entry->closing ? MPI_SUCCESS : COLL_MPI_DECLINED;
}

/*
 * The program's attribute callbacks may run collectives on the communicator, before forget on one
 * rank and after it on another. So all of those are left to MPI.
 */
static int close_with(int (*release)(MPI_Comm *handle), MPI_Comm *handle)
{
	struct closing closing = { handle ? *handle : MPI_COMM_NULL, innermost };
	struct entry *entry = find_entry(closing.handle);
	int ret;

	if (entry)
		entry->closing = true;
	innermost = &closing;
	ret = release(handle);
	innermost = closing.outer;
	return ret;
}

COLL_MPI_EXPORT int MPI_Comm_free(MPI_Comm *comm)
{
	return close_with(PMPI_Comm_free, comm);
}

COLL_MPI_EXPORT int MPI_Comm_disconnect(MPI_Comm *comm)
{
	return close_with(PMPI_Comm_disconnect, comm);
}

int coll_pmpi_comms_start(bool with_threads)
{
	struct coll_mpi_comm *self;
	int rank, size, ret;

	threaded = with_threads;
	PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
	PMPI_Comm_size(MPI_COMM_WORLD, &size);
	coll_pmpi_world = coll_mpi_comm_open(rank, size, NULL);
	if (!coll_pmpi_world)
		return MPI_ERR_NO_MEM;
	coll_mpi_comm_set_key(coll_pmpi_world, WORLD_KEY);
	PMPI_Comm_group(MPI_COMM_WORLD, &world_group);
	ret = PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &keyval, NULL);
	/* Now, so that in MPI_Finalize its attribute outlasts the program's. */
	return ret ?: adopt(MPI_COMM_SELF, true, &self);
}

void coll_pmpi_comms_stop(void)
{
	struct entry *entry;

	while (table && !PMPI_Comm_delete_attr(table->handle, keyval))
		;
	while ((entry = spare)) {
		spare = entry->next;
		free(entry);
	}
	PMPI_Comm_free_keyval(&keyval);
	PMPI_Group_free(&world_group);
	coll_mpi_comm_close(coll_pmpi_world);
	coll_pmpi_world = NULL;
}
