/* SPDX-License-Identifier: BSD-2-Clause */
/* A carried call, translated for the provider. */
#ifndef COLL_MPI_OP_H
#define COLL_MPI_OP_H

#include "side.h"

/* An op of a v form borrows this many arrays, each with an entry for each rank. */
#define COLL_MPI_OP_ARRAYS (2 * COLL_MPI_SIDE_ARRAYS)

/* The largest element that the provider's op_create takes. */
#define COLL_MPI_MAX_ELEMENT 65536

/* A reduction that MPI_Reduce_local computes for the provider. */
struct coll_mpi_user_op {
	MPI_Op handle;
	bool commutative;
	size_t batch; /* elements in one call */
	/* For a datatype that is not dense: room for a batch of each operand, unpacked. */
	void *memory;
	char *in, *inout;
};

struct coll_mpi_op {
	struct coll_mpi_request *request;
	enum fi_coll_kind kind;
	int root;
	size_t count; /* in this rank's own block: elements of a reduction, or else bytes */
	enum fi_datatype datatype;
	enum fi_op op;
	size_t *arrays;
	struct coll_mpi_side send, recv;
	bool empty;	     /* no rank has any data, so the provider is not needed */
	bool unpack;	     /* the result lands elsewhere than in the user's buffer */
	bool by_mpi;	     /* user is valid */
	const char *refusal; /* why this rank cannot take part */
	struct coll_mpi_user_op user;
	struct coll_mpi_op *prev, *next; /* in a lane's queue, under the lock */
};

static inline bool coll_mpi_kind_varies(enum fi_coll_kind kind)
{
	return kind >= FI_COLL_ALLGATHERV && kind <= FI_COLL_REDUCE_SCATTERV;
}

/* Returns NULL, or why it cannot. */
const char *coll_mpi_user_op_init(struct coll_mpi_user_op *user, MPI_Op handle,
				  const struct coll_mpi_type *type);
/* As coll_mpi_op_post, for an op that is by_mpi. */
ssize_t coll_mpi_user_op_post(struct coll_mpi_op *op, fi_addr_t group, fi_addr_t root);

#endif /* COLL_MPI_OP_H */
