/* SPDX-License-Identifier: BSD-2-Clause */
/* The operations that an endpoint's user has defined. */
#include <stdlib.h>

#include "engine/internal.h"

#define MAX_USER_OPS (UINT16_MAX + 1 - COLL_FIRST_USER_OP)

const struct coll_user_op *coll_user_op_find(const struct coll_engine *engine, uint32_t op)
{
	size_t index = (size_t) op - COLL_FIRST_USER_OP;

	return engine && index < engine->user_op_count && engine->user_ops[index].fn
		       ? &engine->user_ops[index]
		       : NULL;
}

int coll_user_op_create(struct coll_engine *engine, const struct coll_user_op *user_op,
			enum fi_op *op)
{
	size_t index = 0;

	while (index < engine->user_op_count && engine->user_ops[index].fn)
		index++;
	if (index == MAX_USER_OPS)
		return COLL_REFUSE(FI_ENOSPC, FI_LOG_EP_CTRL,
				   "an endpoint has at most %d operations", MAX_USER_OPS);
	if (index == engine->user_op_count) {
		void *grown = realloc(engine->user_ops, (index + 1) * sizeof(*user_op));

		if (!grown)
			return -FI_ENOMEM;
		engine->user_ops = grown;
		engine->user_op_count++;
	}
	engine->user_ops[index] = *user_op;
	*op = COLL_FIRST_USER_OP + index;
	return 0;
}

int coll_user_op_free(struct coll_engine *engine, enum fi_op op)
{
	if (!coll_user_op_find(engine, op))
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL, "%d is not a created operation", op);
	engine->user_ops[op - COLL_FIRST_USER_OP].fn = NULL;
	coll_recipe_flush(engine);
	return 0;
}
