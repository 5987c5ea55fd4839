/* SPDX-License-Identifier: BSD-2-Clause */
/* The operations that a context's user has defined. A zeroed table is empty. */
#ifndef COLL_USER_OP_H
#define COLL_USER_OP_H

#include "base/base.h"
#include "reduce/reduce.h"

#define COLL_FIRST_USER_OP 1024

struct coll_user_op {
	fi_coll_user_fn fn; /* NULL if the place is free */
	void *context;
	size_t element_size;
	bool commutative;
};

struct coll_user_ops {
	struct coll_user_op *ops;
	size_t count;
	/* One at a time runs, so they share it. A thread's stack might have no room. */
	char *stage;
};

int coll_user_op_create(struct coll_user_ops *table, const struct coll_user_op *user_op,
			enum fi_op *op);
int coll_user_op_free(struct coll_user_ops *table, enum fi_op op);

/* NULL for any other operation. */
static inline const struct coll_user_op *coll_user_op_find(const struct coll_user_ops *table,
							   uint32_t op)
{
	size_t index = (size_t) op - COLL_FIRST_USER_OP;

	return index < table->count && table->ops[index].fn ? &table->ops[index] : NULL;
}

#endif
