/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls that make and free a user's operation. */
#include "library/error.h"
#include "library/progress.h"

int ofi_coll_op_create(struct ofi_coll_comm *comm, ofi_coll_op_fn fn, size_t element_size,
		       unsigned int flags, void *context, enum ofi_coll_op *op)
{
	struct coll_user_op user_op = { fn, context, element_size, flags & OFI_COLL_COMMUTATIVE };
	enum fi_op created;
	int ret;

	if (!comm || !fn || !op)
		return coll_error_set(EINVAL, "op_create: a pointer is NULL");
	if (!element_size || element_size > COLL_MAX_ELEMENT_SIZE || flags & ~OFI_COLL_COMMUTATIVE)
		return coll_error_set(EINVAL, "op_create: an element has from 1 to 65,536 bytes, "
					      "and the only flag is OFI_COLL_COMMUTATIVE");
	coll_library_enter(comm->library);
	ret = coll_user_op_create(&comm->library->ctx.engine.schedules.user_ops, &user_op,
				  &created);
	coll_library_unlock(comm->library);
	if (ret)
		return coll_error_from_core(ret);
	*op = (enum ofi_coll_op) created;
	return 0;
}

int ofi_coll_op_free(struct ofi_coll_comm *comm, enum ofi_coll_op op)
{
	int ret;

	if (!comm)
		return coll_error_set(EINVAL, "op_free: a pointer is NULL");
	coll_library_enter(comm->library);
	ret = coll_user_op_free(&comm->library->ctx.engine.schedules.user_ops, (enum fi_op) op);
	coll_library_unlock(comm->library);
	return ret ? coll_error_from_core(ret) : 0;
}
