/* SPDX-License-Identifier: BSD-2-Clause */
/* Lets the library apply an MPI operation that it has no kernel for to packed elements. */
#include "user_op.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#define BATCH_BYTES (64 * 1024)
#define ALIGNMENT ((MPI_Aint) _Alignof(max_align_t))

/*
 * The operation may take an element for a C object as large as the extent, and write all of it.
 * That object holds the data but may reach past either end, so each operand gets a margin.
 */
static const char *make_room(struct coll_mpi_user_op *user, const struct coll_mpi_type *type)
{
	MPI_Aint low, span, margin;

	PMPI_Type_get_true_extent(type->handle, &low, &span);
	/* Elements that lie among each other may share bytes in an input, so they go one by one. */
	user->batch = type->extent >= span ? BATCH_BYTES / type->extent + 1 : 1;
	margin = MAX(labs(type->extent) - span, 0);
	low -= margin;
	span += (MPI_Aint) (user->batch - 1) * type->extent + 2 * margin;
	/* Each operand is placed so that its origin is aligned, wherever its first byte lies. */
	span = (span + 2 * ALIGNMENT) & -ALIGNMENT;
	user->memory = malloc(2 * span);
	if (!user->memory)
		return "out of memory for unpacked operands";
	user->in = (char *) ((uintptr_t) user->memory - (low & -ALIGNMENT));
	user->inout = (char *) ((uintptr_t) user->in + span);
	return NULL;
}

const char *coll_mpi_user_op_init(struct coll_mpi_user_op *user, MPI_Op handle,
				  const struct coll_mpi_type *type)
{
	int commutative;

	PMPI_Op_commutative(handle, &commutative);
	*user = (struct coll_mpi_user_op){ .handle = handle,
					   .commutative = commutative,
					   .batch = INT_MAX };
	return type->dense ? NULL : make_room(user, type);
}

static void apply(const void *in, void *inout, size_t count, void *context)
{
	const struct coll_mpi_op *op = context;
	const struct coll_mpi_user_op *user = &op->user;
	const struct coll_mpi_type *type = &op->send.type;

	for (size_t done = 0; done < count; done += user->batch) {
		size_t batch = count - done < user->batch ? count - done : user->batch;
		const char *left = (const char *) in + done * type->size;
		char *right = (char *) inout + done * type->size;

		if (type->dense) {
			PMPI_Reduce_local(left, right, (int) batch, type->handle, user->handle);
			continue;
		}
		coll_mpi_unpack(type, left, user->in, batch * type->size);
		coll_mpi_unpack(type, right, user->inout, batch * type->size);
		PMPI_Reduce_local(user->in, user->inout, (int) batch, type->handle, user->handle);
		coll_mpi_pack(type, user->inout, right, batch * type->size);
	}
}

int coll_mpi_user_op_create(struct coll_mpi_op *op)
{
	return ofi_coll_op_create(coll_mpi_job.world, apply, op->send.type.size,
				  op->user.commutative ? OFI_COLL_COMMUTATIVE : 0, op, &op->op);
}
