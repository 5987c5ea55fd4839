/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Translates MPI's collectives for libofi_coll, for the Open MPI component and the preload library.
 * A shell finds each communicator's state, makes requests, and hands MPI what the core declines.
 */
#ifndef COLL_MPI_CORE_H
#define COLL_MPI_CORE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include <mpi.h>
#include <ofi_coll.h>

#define COLL_MPI_EXPORT __attribute__((visibility("default")))

/* Not an MPI error code: the call is MPI's to run, or to reject. Nothing has been done. */
#define COLL_MPI_DECLINED (-1)

/* MPI's own messages, which none of the program's can match. Tags are those of ofi_coll_host. */
struct coll_mpi_messages {
	/* The request is MPI_REQUEST_NULL if it has ended already. */
	int (*start)(bool sends, int rank, int tag, void *buf, int bytes, MPI_Request *request);
	/* As MPI_Testsome, but it only runs MPI's progress engine if `reaping_drives`. */
	int (*reap)(int count, MPI_Request *requests, int *indices, MPI_Status *statuses);
	bool reaping_drives;
	void (*cancel)(MPI_Request *request);
	void (*release)(MPI_Request *request);
};

/* What the core needs from a shell. Ranks are those of MPI_COMM_WORLD. */
struct coll_mpi_shell {
	int rank;
	int size;
	bool threaded;
	bool verbose;
	/* The provider that the user has named, or NULL. */
	const char *provider;
	/* MPI's classes for a dead rank and a revoked communicator, or 0. */
	int proc_failed, revoked;
	/* MPI's own allgather. */
	int (*allgather)(const void *mine, void *all, int bytes);
	/* Runs MPI's progress engine once. */
	void (*progress)(void);
	struct coll_mpi_messages messages;
	/* Of a predefined datatype. Unlike MPI_Type_size, it must work inside MPI_Init. */
	size_t (*type_size)(MPI_Datatype type);
	/* Whether MPI made the datatype for itself, with no record of how. May be NULL. */
	bool (*type_is_internal)(MPI_Datatype type);
};

/* Constant once MPI has started. */
extern struct coll_mpi_job {
	struct coll_mpi_shell shell;
	/* All lanes are subsets of it. NULL unless the library runs. */
	struct ofi_coll_comm *world;
	/* Whether any rank may pass buffers on a GPU. */
	bool has_gpus;
} coll_mpi_job;

/* An array of int, or of a wider type. */
struct coll_mpi_array {
	const void *entries;
	uint8_t entry_size;
};

static inline int64_t coll_mpi_entry(struct coll_mpi_array array, size_t index)
{
	return array.entry_size == sizeof(int) ? ((const int *) array.entries)[index]
					       : ((const MPI_Count *) array.entries)[index];
}

/* One side of a call. Only the v and w forms have counts and displs; a w form's are in bytes. */
struct coll_mpi_buffer {
	const void *base;
	MPI_Datatype type;
	MPI_Count count;
	struct coll_mpi_array counts, displs;
	const MPI_Datatype *types;
	bool has_types;
};

struct coll_mpi_call {
	enum ofi_coll_kind kind;
	/* The blocks are for the neighbours in the communicator's topology. */
	bool of_neighbors;
	int root;
	MPI_Op op;
	MPI_Comm comm;
	struct coll_mpi_buffer send;
	struct coll_mpi_buffer recv;
};

struct coll_mpi_comm;
struct coll_mpi_lane;
struct coll_mpi_op;

/* A nonblocking call, until it ends. It is embedded in a shell's request. */
struct coll_mpi_request {
	/* The one field that a shell sets. Called once, with no lock held. */
	void (*complete)(struct coll_mpi_request *request, int error);
	struct coll_mpi_lane *lane;
	struct coll_mpi_op *op; /* owned; NULL in a plain call */
};

/* Not an atomic step unless it has to be, since that would stall a small call on its own stores. */
static inline int64_t coll_mpi_add(_Atomic int64_t *counter, int change)
{
	int64_t value;

	if (coll_mpi_job.shell.threaded)
		return atomic_fetch_add(counter, change) + change;
	value = atomic_load_explicit(counter, memory_order_relaxed) + change;
	atomic_store_explicit(counter, value, memory_order_relaxed);
	return value;
}

static inline void coll_mpi_lock(pthread_mutex_t *mutex)
{
	if (coll_mpi_job.shell.threaded)
		pthread_mutex_lock(mutex);
}

static inline void coll_mpi_unlock(pthread_mutex_t *mutex)
{
	if (coll_mpi_job.shell.threaded)
		pthread_mutex_unlock(mutex);
}

/* This process's calls so far. Programs may look it up with dlsym. */
COLL_MPI_EXPORT void ofi_coll_mpi_counts(uint64_t *carried, uint64_t *fell_back);

#endif /* COLL_MPI_CORE_H */
