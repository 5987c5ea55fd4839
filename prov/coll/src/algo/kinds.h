/* SPDX-License-Identifier: BSD-2-Clause */
/* What each collective's buffers look like. */
#ifndef COLL_KINDS_H
#define COLL_KINDS_H

#include "algo/algo.h"

enum coll_kind_traits {
	COLL_KIND_ROOTED = 1 << 0,
	COLL_KIND_REDUCES = 1 << 1,
	/* It works on one vector, cut into the plan's parts. */
	COLL_KIND_VECTOR = 1 << 2,
	/* That buffer has a block for each rank. */
	COLL_KIND_WIDE_INPUT = 1 << 3,
	COLL_KIND_WIDE_RESULT = 1 << 4,
	/* Blocks differ in length. */
	COLL_KIND_RAGGED = 1 << 5,
	/* Members share no count, so a choice takes it to be 0. */
	COLL_KIND_UNSIZED = 1 << 6,
	COLL_KIND_NEVER_IN_PLACE = 1 << 7,
};

struct coll_kind {
	const char *name;
	unsigned int traits;
	const struct coll_algo *algos[COLL_MAX_ALGOS];
};

extern const struct coll_kind coll_kinds[COLL_KIND_COUNT];

static inline bool coll_kind_is(enum fi_coll_kind kind, enum coll_kind_traits trait)
{
	return coll_kinds[kind].traits & trait;
}

#endif
