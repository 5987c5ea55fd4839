/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Carries MPI's collectives over ofi_coll, for the Open MPI component and the preload library.
 * A shell finds each communicator's state, makes requests, and hands MPI what the core declines.
 */
#ifndef COLL_MPI_CORE_H
#define COLL_MPI_CORE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include <mpi.h>
#include <rdma/fi_ext_coll.h>

#define COLL_MPI_EXPORT __attribute__((visibility("default")))

/* Not an MPI error code: the call is MPI's to run, or to reject. Nothing has been done. */
#define COLL_MPI_DECLINED (-1)

/* The kind of a call that is only counted. */
#define COLL_MPI_OTHER_KIND ((enum fi_coll_kind)(FI_COLL_EXSCAN + 1))

/* What the core needs from a shell. Ranks are those of MPI_COMM_WORLD. */
struct coll_mpi_host {
	int rank;
	int size;
	bool threaded;
	bool verbose;
	const char *lower;	  /* the one lower provider to try, or NULL */
	const char *provider_dir; /* where the provider is installed, from the shell's folder */
	/* MPI's own allgather. */
	int (*allgather)(const void *mine, void *all, int bytes);
	/* Runs MPI's progress engine once. */
	void (*progress)(void);
	/* Of a predefined datatype. Unlike MPI_Type_size, it must work inside MPI_Init. */
	size_t (*type_size)(MPI_Datatype type);
	/* Whether MPI made the datatype for itself, with no record of how. May be NULL. */
	bool (*type_is_internal)(MPI_Datatype type);
};

/* One side of a call. Only the v forms have counts and displs. */
struct coll_mpi_buffer {
	const void *base;
	MPI_Datatype type;
	int count;
	const int *counts;
	const int *displs;
};

struct coll_mpi_call {
	enum fi_coll_kind kind;
	int root;
	MPI_Op op;
	struct coll_mpi_buffer send;
	struct coll_mpi_buffer recv;
};

struct coll_mpi_comm;
struct coll_mpi_lane;
struct coll_mpi_op;

/* A carried call, until it ends. A nonblocking one is embedded in a shell's request. */
struct coll_mpi_request {
	struct fi_context2 context; /* first, as completions name the request by it */
	/* The one field that a shell sets. Called once, with no lock held. NULL if blocking. */
	void (*complete)(struct coll_mpi_request *request, int error);
	/* Guarded by the lock. */
	struct coll_mpi_lane *lane;
	struct coll_mpi_op *op;	       /* owned; NULL in a plain call, unset in a blocking one */
	struct coll_mpi_request *next; /* among those that have ended */
	int error;
	atomic_bool done; /* released by whichever thread reads the completion */
};

/* Collective over the world, with one answer for all ranks. If false, a rank has said why. */
bool coll_mpi_start(const struct coll_mpi_host *host);
/* Also after a start that failed. Close the communicators first. */
void coll_mpi_stop(void);
void coll_mpi_say_why_not(int rank, const char *reason);

/* Local. NULL when memory runs out. */
struct coll_mpi_comm *coll_mpi_comm_open(int rank, int size, const int *world_ranks);
/*
 * The key is the same on all members, and sets the communicator apart from live ones with the
 * same members. Calls wait for it.
 */
void coll_mpi_comm_set_key(struct coll_mpi_comm *comm, uint32_t key);
/* Pending calls go on. True if all members are known to be done joining under the key. */
bool coll_mpi_comm_close(struct coll_mpi_comm *comm);

/* For MPI's progress engine. Returns how many requests it completed. */
int coll_mpi_progress(void);
/*
 * For a shell that is about to wait in MPI's progress engine: first polls the provider alone, for
 * a short while. True if the request has ended by then.
 */
bool coll_mpi_poll_briefly(const struct coll_mpi_request *request);

void coll_mpi_count_fallback(void);

/* This process's calls so far. Programs may look it up with dlsym. */
COLL_MPI_EXPORT void ofi_coll_mpi_counts(uint64_t *carried, uint64_t *fell_back);

#endif /* COLL_MPI_CORE_H */
