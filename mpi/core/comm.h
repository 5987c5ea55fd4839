/* SPDX-License-Identifier: BSD-2-Clause */
/* What the core keeps of a communicator. */
#ifndef COLL_MPI_COMM_H
#define COLL_MPI_COMM_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core.h"

/*
 * Blocking and nonblocking calls never match in MPI, and each sort gets a lane of its own:
 * Open MPI's MPI_Comm_idup makes nonblocking calls whenever progress happens to run, so their
 * order against the program's blocking calls differs from rank to rank. Each persistent request
 * has a further one.
 */
enum {
	COLL_MPI_BLOCKING,
	COLL_MPI_NONBLOCKING,
	COLL_MPI_LANES,
};

/* One of the library's communicators, made at its first call, and with no message. */
struct coll_mpi_lane {
	struct ofi_coll_comm *_Atomic group;
	struct coll_mpi_comm *comm;
	uint64_t number;
	/* MPI's code for its first failure. */
	_Atomic int error;
	bool is_revoked;
	/* Among those that are open, under their lock. */
	struct coll_mpi_lane *prev, *next;
};

struct coll_mpi_comm {
	int rank;
	int size;
	struct coll_mpi_lane lanes[COLL_MPI_LANES];
	/* The shell's, and one for each nonblocking call and persistent request. */
	_Atomic int64_t references;
	uint64_t name, lane_count;
	/* For the call that the program is making, which can be only one: room for `width` blocks.
	 */
	size_t *arrays;
	int width;
	/* Read at the first call that needs it. Owned. */
	struct coll_mpi_topology *topology;
	bool is_world;
	int world_ranks[];
};

/*
 * Local. All members give one name, which no other communicator of these members has had. With no
 * ranks it has those of the world. NULL when memory runs out.
 */
struct coll_mpi_comm *coll_mpi_comm_open(int rank, int size, const int *world_ranks, uint64_t name);
/* Pending calls go on. */
void coll_mpi_comm_release(struct coll_mpi_comm *comm);
/* Fails its calls on all ranks. */
void coll_mpi_comm_revoke(struct coll_mpi_comm *comm);

/* Any thread may start such a one's call, so it borrows no arrays. */
static inline bool coll_mpi_lane_is_persistent(const struct coll_mpi_lane *lane)
{
	return lane->number >= COLL_MPI_LANES;
}

/* Returns an MPI error code; or COLL_MPI_DECLINED once the library has stopped. */
int coll_mpi_lane_open(struct coll_mpi_lane *lane);
void coll_mpi_lane_close(struct coll_mpi_lane *lane);
void coll_mpi_lanes_close_all(void);
/* Gives MPI's code for the library's error, whose text is this thread's last. */
int coll_mpi_lane_error(struct coll_mpi_lane *lane, int error);
/* For a call that this rank cannot make. The others would wait for it, so it breaks the lane. */
int coll_mpi_lane_refuse(struct coll_mpi_lane *lane, const char *reason);

/* A name that is derived from two others. */
static inline uint64_t coll_mpi_name(uint64_t first, uint64_t second)
{
	return XXH3_64bits_withSeed(&second, sizeof(second), first);
}

#endif /* COLL_MPI_COMM_H */
