/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of MPI's collectives, from which both shells generate their entry points. */
#ifndef COLL_MPI_CALLS_H
#define COLL_MPI_CALLS_H

#include "core.h"

#define COLL_MPI_LIST(...) __VA_ARGS__

/* clang-format off */

/*
 * A signature has three parts: the parameters up to the communicator, their names, and the
 * fields of struct coll_mpi_call that they fill.
 */
#define COLL_MPI_BARRIER (MPI_Comm comm), (comm), ()

#define COLL_MPI_BCAST \
	(void *buf, int count, MPI_Datatype type, int root, MPI_Comm comm), \
	(buf, count, type, root, comm), \
	(.root = root, .send = { buf, type, count, NULL, NULL }, \
	 .recv = { buf, type, count, NULL, NULL })

#define COLL_MPI_REDUCE \
	(const void *sbuf, void *rbuf, int count, MPI_Datatype type, MPI_Op op, int root, \
	 MPI_Comm comm), \
	(sbuf, rbuf, count, type, op, root, comm), \
	(.root = root, .op = op, .send.base = sbuf, .recv = { rbuf, type, count, NULL, NULL })

#define COLL_MPI_ALLREDUCE \
	(const void *sbuf, void *rbuf, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm), \
	(sbuf, rbuf, count, type, op, comm), \
	(.op = op, .send.base = sbuf, .recv = { rbuf, type, count, NULL, NULL })

#define COLL_MPI_REDUCE_SCATTER \
	(const void *sbuf, void *rbuf, const int *counts, MPI_Datatype type, MPI_Op op, \
	 MPI_Comm comm), \
	(sbuf, rbuf, counts, type, op, comm), \
	(.op = op, .send.base = sbuf, .recv = { rbuf, type, 0, counts, NULL })

/* The others have two sides, each with equal blocks (EQ) or varying ones (V), and may be rooted. */
#define COLL_MPI_EQ_PARAMS(s) int s##count, MPI_Datatype s##type
#define COLL_MPI_EQ_NAMES(s) s##count, s##type
#define COLL_MPI_EQ_FIELDS(s) { s##buf, s##type, s##count, NULL, NULL }
#define COLL_MPI_V_PARAMS(s) const int *s##counts, const int *s##displs, MPI_Datatype s##type
#define COLL_MPI_V_NAMES(s) s##counts, s##displs, s##type
#define COLL_MPI_V_FIELDS(s) { s##buf, s##type, 0, s##counts, s##displs }
#define COLL_MPI_ROOT_PARAMS int root, MPI_Comm comm
#define COLL_MPI_ROOT_NAMES root, comm
#define COLL_MPI_ROOT_FIELDS .root = root
#define COLL_MPI_ALL_PARAMS MPI_Comm comm
#define COLL_MPI_ALL_NAMES comm
#define COLL_MPI_ALL_FIELDS

#define COLL_MPI_MOVE(S, R, WHO) \
	(const void *sbuf, COLL_MPI_##S##_PARAMS(s), void *rbuf, COLL_MPI_##R##_PARAMS(r), \
	 COLL_MPI_##WHO##_PARAMS), \
	(sbuf, COLL_MPI_##S##_NAMES(s), rbuf, COLL_MPI_##R##_NAMES(r), COLL_MPI_##WHO##_NAMES), \
	(.send = COLL_MPI_##S##_FIELDS(s), .recv = COLL_MPI_##R##_FIELDS(r), \
	 COLL_MPI_##WHO##_FIELDS)

#define COLL_MPI_ALLTOALLW \
	(const void *sbuf, const int *scounts, const int *sdispls, const MPI_Datatype *stypes, \
	 void *rbuf, const int *rcounts, const int *rdispls, const MPI_Datatype *rtypes, \
	 MPI_Comm comm), \
	(sbuf, scounts, sdispls, stypes, rbuf, rcounts, rdispls, rtypes, comm), ()

#define COLL_MPI_ROW(X, ...) X(__VA_ARGS__)

/* Calls X(name, Name, kind, params, names, fields) for each collective. */
#define COLL_MPI_CALLS(X) \
	COLL_MPI_ROW(X, barrier, Barrier, FI_COLL_BARRIER, COLL_MPI_BARRIER) \
	COLL_MPI_ROW(X, bcast, Bcast, FI_COLL_BROADCAST, COLL_MPI_BCAST) \
	COLL_MPI_ROW(X, reduce, Reduce, FI_COLL_REDUCE, COLL_MPI_REDUCE) \
	COLL_MPI_ROW(X, allreduce, Allreduce, FI_COLL_ALLREDUCE, COLL_MPI_ALLREDUCE) \
	COLL_MPI_ROW(X, scan, Scan, FI_COLL_SCAN, COLL_MPI_ALLREDUCE) \
	COLL_MPI_ROW(X, exscan, Exscan, FI_COLL_EXSCAN, COLL_MPI_ALLREDUCE) \
	COLL_MPI_ROW(X, reduce_scatter_block, Reduce_scatter_block, FI_COLL_REDUCE_SCATTER, \
		     COLL_MPI_ALLREDUCE) \
	COLL_MPI_ROW(X, reduce_scatter, Reduce_scatter, FI_COLL_REDUCE_SCATTERV, \
		     COLL_MPI_REDUCE_SCATTER) \
	COLL_MPI_ROW(X, allgather, Allgather, FI_COLL_ALLGATHER, COLL_MPI_MOVE(EQ, EQ, ALL)) \
	COLL_MPI_ROW(X, allgatherv, Allgatherv, FI_COLL_ALLGATHERV, COLL_MPI_MOVE(EQ, V, ALL)) \
	COLL_MPI_ROW(X, gather, Gather, FI_COLL_GATHER, COLL_MPI_MOVE(EQ, EQ, ROOT)) \
	COLL_MPI_ROW(X, gatherv, Gatherv, FI_COLL_GATHERV, COLL_MPI_MOVE(EQ, V, ROOT)) \
	COLL_MPI_ROW(X, scatter, Scatter, FI_COLL_SCATTER, COLL_MPI_MOVE(EQ, EQ, ROOT)) \
	COLL_MPI_ROW(X, scatterv, Scatterv, FI_COLL_SCATTERV, COLL_MPI_MOVE(V, EQ, ROOT)) \
	COLL_MPI_ROW(X, alltoall, Alltoall, FI_COLL_ALLTOALL, COLL_MPI_MOVE(EQ, EQ, ALL)) \
	COLL_MPI_ROW(X, alltoallv, Alltoallv, FI_COLL_ALLTOALLV, COLL_MPI_MOVE(V, V, ALL)) \
	COLL_MPI_ROW(X, alltoallw, Alltoallw, COLL_MPI_OTHER_KIND, COLL_MPI_ALLTOALLW)

/* clang-format on */

#endif /* COLL_MPI_CALLS_H */
