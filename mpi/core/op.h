/* SPDX-License-Identifier: BSD-2-Clause */
/* A carried call, translated for the library. */
#ifndef COLL_MPI_OP_H
#define COLL_MPI_OP_H

#include "side.h"

/* An op of a v form, or on a topology, borrows this many arrays, each with an entry for each block.
 */
#define COLL_MPI_OP_ARRAYS (2 * COLL_MPI_SIDE_ARRAYS + 4)

/* The largest element that the library's op_create takes. */
#define COLL_MPI_MAX_ELEMENT 65536

/* A reduction that MPI_Reduce_local computes for the library. */
struct coll_mpi_user_op {
	MPI_Op handle;
	bool commutative;
	size_t batch; /* elements in one call */
	/* For a datatype that is not dense: room for a batch of each operand, unpacked. */
	void *memory;
	char *in, *inout;
};

struct coll_mpi_op {
	enum ofi_coll_kind kind;
	int root;
	size_t count; /* in this rank's own block: elements of a reduction, or else bytes */
	enum ofi_coll_datatype datatype;
	enum ofi_coll_op op;
	size_t *arrays;
	struct coll_mpi_side send, recv;
	bool empty;	     /* no rank has any data, so the library is not needed */
	bool unpack;	     /* the result lands elsewhere than in the user's buffer */
	bool by_mpi;	     /* user is valid */
	const char *refusal; /* why this rank cannot take part */
	struct coll_mpi_user_op user;
	/* Only in a call on a topology. */
	struct ofi_coll_call exchange;
};

static inline bool coll_mpi_kind_varies(enum ofi_coll_kind kind)
{
	return kind >= OFI_COLL_ALLGATHERV && kind <= OFI_COLL_REDUCE_SCATTERV;
}

#endif /* COLL_MPI_OP_H */
