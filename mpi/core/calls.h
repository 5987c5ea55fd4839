/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of MPI's collectives, from which both shells generate their entry points. */
#ifndef COLL_MPI_CALLS_H
#define COLL_MPI_CALLS_H

#include "core.h"

#define COLL_MPI_LIST(...) __VA_ARGS__

/* clang-format off */

#define COLL_MPI_ARRAY(array) { array, sizeof(*(array)) }

/*
 * A signature has three parts: the parameters up to the communicator, their names, and the fields
 * of struct coll_mpi_call that they fill. C and D are the types of counts and displacements.
 */
#define COLL_MPI_BARRIER (MPI_Comm comm), (comm), ()

#define COLL_MPI_BCAST(C) \
	(void *buf, C count, MPI_Datatype type, int root, MPI_Comm comm), \
	(buf, count, type, root, comm), \
	(.root = root, .send = { .base = buf, .type = type, .count = count }, \
	 .recv = { .base = buf, .type = type, .count = count })

#define COLL_MPI_REDUCE(C) \
	(const void *sbuf, void *rbuf, C count, MPI_Datatype type, MPI_Op op, int root, \
	 MPI_Comm comm), \
	(sbuf, rbuf, count, type, op, root, comm), \
	(.root = root, .op = op, .send.base = sbuf, \
	 .recv = { .base = rbuf, .type = type, .count = count })

#define COLL_MPI_ALLREDUCE(C) \
	(const void *sbuf, void *rbuf, C count, MPI_Datatype type, MPI_Op op, MPI_Comm comm), \
	(sbuf, rbuf, count, type, op, comm), \
	(.op = op, .send.base = sbuf, .recv = { .base = rbuf, .type = type, .count = count })

#define COLL_MPI_REDUCE_SCATTER(C) \
	(const void *sbuf, void *rbuf, const C *counts, MPI_Datatype type, MPI_Op op, \
	 MPI_Comm comm), \
	(sbuf, rbuf, counts, type, op, comm), \
	(.op = op, .send.base = sbuf, \
	 .recv = { .base = rbuf, .type = type, .counts = COLL_MPI_ARRAY(counts) })

/*
 * The others have two sides, each with equal blocks (EQ), varying ones (V), or a datatype for each
 * (W). They are among all ranks, rooted, or among neighbours.
 */
#define COLL_MPI_EQ_PARAMS(s, C, D) C s##count, MPI_Datatype s##type
#define COLL_MPI_EQ_NAMES(s) s##count, s##type
#define COLL_MPI_EQ_FIELDS(s) { .base = s##buf, .type = s##type, .count = s##count }
#define COLL_MPI_V_PARAMS(s, C, D) const C *s##counts, const D *s##displs, MPI_Datatype s##type
#define COLL_MPI_V_NAMES(s) s##counts, s##displs, s##type
#define COLL_MPI_V_FIELDS(s) \
	{ .base = s##buf, .type = s##type, .counts = COLL_MPI_ARRAY(s##counts), \
	  .displs = COLL_MPI_ARRAY(s##displs) }
#define COLL_MPI_W_PARAMS(s, C, D) \
	const C *s##counts, const D *s##displs, const MPI_Datatype *s##types
#define COLL_MPI_W_NAMES(s) s##counts, s##displs, s##types
#define COLL_MPI_W_FIELDS(s) \
	{ .base = s##buf, .counts = COLL_MPI_ARRAY(s##counts), \
	  .displs = COLL_MPI_ARRAY(s##displs), .types = s##types, .has_types = true }
#define COLL_MPI_ROOT_PARAMS int root, MPI_Comm comm
#define COLL_MPI_ROOT_NAMES root, comm
#define COLL_MPI_ROOT_FIELDS .root = root
#define COLL_MPI_ALL_PARAMS MPI_Comm comm
#define COLL_MPI_ALL_NAMES comm
#define COLL_MPI_ALL_FIELDS
#define COLL_MPI_NEAR_PARAMS MPI_Comm comm
#define COLL_MPI_NEAR_NAMES comm
#define COLL_MPI_NEAR_FIELDS .of_neighbors = true, .comm = comm

#define COLL_MPI_MOVE(S, R, WHO, C, D) \
	(const void *sbuf, COLL_MPI_##S##_PARAMS(s, C, D), void *rbuf, \
	 COLL_MPI_##R##_PARAMS(r, C, D), COLL_MPI_##WHO##_PARAMS), \
	(sbuf, COLL_MPI_##S##_NAMES(s), rbuf, COLL_MPI_##R##_NAMES(r), COLL_MPI_##WHO##_NAMES), \
	(.send = COLL_MPI_##S##_FIELDS(s), .recv = COLL_MPI_##R##_FIELDS(r), \
	 COLL_MPI_##WHO##_FIELDS)

#define COLL_MPI_EXPAND(X, ...) X(__VA_ARGS__)
#define COLL_MPI_ROW(X, name, Name, KIND, signature) \
	COLL_MPI_EXPAND(X, name, Name, OFI_COLL_##KIND, signature)

/* Calls X(name, Name, kind, params, names, fields) for each collective that has a count. */
#define COLL_MPI_COUNTED_CALLS(X, C, D) \
	COLL_MPI_ROW(X, bcast, Bcast, BROADCAST, \
		     COLL_MPI_BCAST(C)) \
	COLL_MPI_ROW(X, reduce, Reduce, REDUCE, \
		     COLL_MPI_REDUCE(C)) \
	COLL_MPI_ROW(X, allreduce, Allreduce, ALLREDUCE, \
		     COLL_MPI_ALLREDUCE(C)) \
	COLL_MPI_ROW(X, scan, Scan, SCAN, \
		     COLL_MPI_ALLREDUCE(C)) \
	COLL_MPI_ROW(X, exscan, Exscan, EXSCAN, \
		     COLL_MPI_ALLREDUCE(C)) \
	COLL_MPI_ROW(X, reduce_scatter_block, Reduce_scatter_block, REDUCE_SCATTER, \
		     COLL_MPI_ALLREDUCE(C)) \
	COLL_MPI_ROW(X, reduce_scatter, Reduce_scatter, REDUCE_SCATTERV, \
		     COLL_MPI_REDUCE_SCATTER(C)) \
	COLL_MPI_ROW(X, allgather, Allgather, ALLGATHER, \
		     COLL_MPI_MOVE(EQ, EQ, ALL, C, D)) \
	COLL_MPI_ROW(X, allgatherv, Allgatherv, ALLGATHERV, \
		     COLL_MPI_MOVE(EQ, V, ALL, C, D)) \
	COLL_MPI_ROW(X, gather, Gather, GATHER, \
		     COLL_MPI_MOVE(EQ, EQ, ROOT, C, D)) \
	COLL_MPI_ROW(X, gatherv, Gatherv, GATHERV, \
		     COLL_MPI_MOVE(EQ, V, ROOT, C, D)) \
	COLL_MPI_ROW(X, scatter, Scatter, SCATTER, \
		     COLL_MPI_MOVE(EQ, EQ, ROOT, C, D)) \
	COLL_MPI_ROW(X, scatterv, Scatterv, SCATTERV, \
		     COLL_MPI_MOVE(V, EQ, ROOT, C, D)) \
	COLL_MPI_ROW(X, alltoall, Alltoall, ALLTOALL, \
		     COLL_MPI_MOVE(EQ, EQ, ALL, C, D)) \
	COLL_MPI_ROW(X, alltoallv, Alltoallv, ALLTOALLV, \
		     COLL_MPI_MOVE(V, V, ALL, C, D)) \
	COLL_MPI_ROW(X, alltoallw, Alltoallw, ALLTOALLV, \
		     COLL_MPI_MOVE(W, W, ALL, C, D)) \
	COLL_MPI_ROW(X, neighbor_allgather, Neighbor_allgather, ALLGATHER, \
		     COLL_MPI_MOVE(EQ, EQ, NEAR, C, D)) \
	COLL_MPI_ROW(X, neighbor_allgatherv, Neighbor_allgatherv, ALLGATHERV, \
		     COLL_MPI_MOVE(EQ, V, NEAR, C, D)) \
	COLL_MPI_ROW(X, neighbor_alltoall, Neighbor_alltoall, ALLTOALL, \
		     COLL_MPI_MOVE(EQ, EQ, NEAR, C, D)) \
	COLL_MPI_ROW(X, neighbor_alltoallv, Neighbor_alltoallv, ALLTOALLV, \
		     COLL_MPI_MOVE(V, V, NEAR, C, D)) \
	COLL_MPI_ROW(X, neighbor_alltoallw, Neighbor_alltoallw, ALLTOALLV, \
		     COLL_MPI_MOVE(W, W, NEAR, C, MPI_Aint))

#define COLL_MPI_CALLS(X) \
	COLL_MPI_ROW(X, barrier, Barrier, BARRIER, COLL_MPI_BARRIER) \
	COLL_MPI_COUNTED_CALLS(X, int, int)
#define COLL_MPI_LARGE_CALLS(X) COLL_MPI_COUNTED_CALLS(X, MPI_Count, MPI_Aint)

/* clang-format on */

#endif /* COLL_MPI_CALLS_H */
