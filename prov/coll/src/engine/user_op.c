/* SPDX-License-Identifier: BSD-2-Clause */
/* Numbers the user's operations. A request copies the one that it uses. */
#include "engine/user_op.h"

#include <stdlib.h>

#define MAX_USER_OPS (UINT16_MAX + 1 - COLL_FIRST_USER_OP)

int coll_user_op_create(struct coll_user_ops *table, const struct coll_user_op *user_op,
			enum fi_op *op)
{
	size_t index = 0;

	table->stage = table->stage ?: malloc(COLL_STAGE_SIZE);
	if (!table->stage)
		return -FI_ENOMEM;
	while (index < table->count && table->ops[index].fn)
		index++;
	if (index == MAX_USER_OPS)
		return COLL_REFUSE(FI_ENOSPC, FI_LOG_EP_CTRL,
				   "an endpoint has at most %d operations", MAX_USER_OPS);
	if (index == table->count) {
		void *grown = realloc(table->ops, (index + 1) * sizeof(*user_op));

		if (!grown)
			return -FI_ENOMEM;
		table->ops = grown;
		table->count++;
	}
	table->ops[index] = *user_op;
	*op = COLL_FIRST_USER_OP + index;
	return 0;
}

int coll_user_op_free(struct coll_user_ops *table, enum fi_op op)
{
	if (!coll_user_op_find(table, op))
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL, "%d is not a created operation", op);
	table->ops[op - COLL_FIRST_USER_OP].fn = NULL;
	return 0;
}
