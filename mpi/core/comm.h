/* SPDX-License-Identifier: BSD-2-Clause */
/* A communicator's groups, and the ops that wait for them. */
#ifndef COLL_MPI_COMM_H
#define COLL_MPI_COMM_H

#include "endpoint.h"
#include "op.h"

#define COLL_MPI_COMPLETION_BATCH 64

/*
 * Blocking and nonblocking calls never match in MPI, and each sort gets a group of its own:
 * Open MPI's MPI_Comm_idup makes nonblocking calls whenever progress happens to run, so their
 * order against the program's blocking calls differs from rank to rank.
 */
enum {
	COLL_MPI_BLOCKING,
	COLL_MPI_NONBLOCKING,
	COLL_MPI_LANES,
};

enum coll_mpi_lane_state {
	COLL_MPI_UNUSED,
	COLL_MPI_JOINING,
	COLL_MPI_READY,
	COLL_MPI_BROKEN,
};

/* Guarded by the lock. */
struct coll_mpi_lane {
	enum coll_mpi_lane_state state;
	fi_addr_t address;
	struct coll_mpi_op *queue; /* not yet posted */
	size_t *arrays;		   /* lent to one op of a v form at a time */
	struct coll_mpi_comm *comm;
	struct fid_mc *group;
	struct coll_mpi_lane *prev, *next; /* among the ready lanes that have a queue */
	char *failure;			   /* why it is broken */
	int error;			   /* MPI's code for that text, once it has one */
};

struct coll_mpi_comm {
	int rank;
	int size;
	/* Guarded by the lock. */
	struct coll_mpi_lane lanes[COLL_MPI_LANES];
	size_t references; /* the shell's, and one for each nonblocking call */
	bool has_key;
	uint32_t key;
	fi_addr_t members[];
};

/*
 * For a communicator opened with no list of ranks, which stands for the world: joins it, for a
 * limited time. Returns NULL, or why it could not.
 */
const char *coll_mpi_comm_try_join(struct coll_mpi_comm *comm);

/* The rest need the lock. */
struct coll_mpi_lanes {
	struct coll_mpi_lane *backlogged; /* the ready ones that have a queue */
	size_t joins;
	/*
	 * Nonblocking requests that have ended, oldest first, for whoever holds the lock to take.
	 */
	struct coll_mpi_request *ended, **ended_tail;
};

extern struct coll_mpi_lanes coll_mpi_lanes;

void coll_mpi_comm_destroy(struct coll_mpi_comm *comm);
/* Posts the op on its request's lane, now or when it can. */
void coll_mpi_lane_submit(struct coll_mpi_op *op);
/* The rare part of a poll: a failure in the CQ, joins, and the ops that wait. */
void coll_mpi_lanes_attend(bool has_failure);

static inline void coll_mpi_comm_release(struct coll_mpi_comm *comm)
{
	if (!--comm->references)
		coll_mpi_comm_destroy(comm);
}

/* A blocking call's request may be gone as soon as it is done. */
static inline void coll_mpi_request_end(struct coll_mpi_request *request, int error)
{
	request->error = error;
	if (request->complete) {
		request->next = NULL;
		*coll_mpi_lanes.ended_tail = request;
		coll_mpi_lanes.ended_tail = &request->next;
	}
	atomic_store_explicit(&request->done, true, memory_order_release);
}

/* Drives the provider once. */
static inline void coll_mpi_lanes_poll(void)
{
	struct fi_cq_entry entries[COLL_MPI_COMPLETION_BATCH];
	ssize_t count = fi_cq_read(coll_mpi_endpoint.cq, entries, COLL_MPI_COMPLETION_BATCH);

	for (ssize_t i = 0; i < count; i++)
		coll_mpi_request_end(entries[i].op_context, MPI_SUCCESS);
	if (count == -FI_EAVAIL || coll_mpi_lanes.joins || coll_mpi_lanes.backlogged)
		coll_mpi_lanes_attend(count == -FI_EAVAIL);
}

#endif /* COLL_MPI_COMM_H */
