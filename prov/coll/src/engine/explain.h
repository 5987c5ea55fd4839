/* SPDX-License-Identifier: BSD-2-Clause */
/* Says who is behind a rank, for the texts of errors and warnings. */
#ifndef COLL_ENGINE_EXPLAIN_H
#define COLL_ENGINE_EXPLAIN_H

#include "engine/state.h"

/* Adds "; rank 2 is pid 71 on node3", if that is known. */
static inline void coll_explain_rank(struct coll_text *text, const struct coll_group *group,
				     uint32_t rank)
{
	if (rank < coll_group_size(group))
		group->engine->hooks->identify(text, group, rank);
}

/* The fault's ranks are this group's. Returns the error's text, for the caller to add to. */
static inline struct coll_text coll_explain(struct coll_error *error,
					    const struct coll_group *group,
					    const struct coll_fault *fault)
{
	struct coll_text text = coll_text_in(error->text, sizeof(error->text));

	error->fault = *fault;
	coll_fault_text(&text, fault);
	for (uint32_t i = 0; i < MIN(fault->count, 3); i++)
		coll_explain_rank(&text, group, fault->ranks[i]);
	return text;
}

#endif
