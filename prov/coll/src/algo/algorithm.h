/* SPDX-License-Identifier: BSD-2-Clause */
/* What an algorithm is. To add one, write its file and give it a row in catalog.h. */
#ifndef COLL_ALGORITHM_H
#define COLL_ALGORITHM_H

#include "algo/catalog.h"
#include "algo/cost.h"
#include "algo/hierarchy.h"
#include "algo/kinds.h"
#include "plan/builder.h"

/* What an algorithm is given beside a view of the whole group, which has two members or more. */
struct coll_algo_task {
	uint32_t root;
	/* The whole of each buffer. */
	struct coll_range input, result;
	/* Operands must be combined in the fixed tree. */
	bool ordered;
	/* Only if it needs one, since other plans are cached whatever the layout. */
	const struct coll_hierarchy *hierarchy;
};

enum coll_needs {
	/* It groups operands in its own way, so it is not for reproducible mode. */
	COLL_NEEDS_ANY_TREE = 1 << 0,
	/* It also takes them out of rank order. */
	COLL_NEEDS_ANY_ORDER = 1 << 1,
	/* Several nodes, of which at least one has several members. */
	COLL_NEEDS_NODES = 1 << 2,
	/* A node with several sockets or caches. It gets all levels. */
	COLL_NEEDS_LEVELS = 1 << 3,
	/* Either of those, with no domain far fuller than the rest. It gets all levels. */
	COLL_NEEDS_LANES = 1 << 4,
	COLL_NEEDS_HIERARCHY = COLL_NEEDS_NODES | COLL_NEEDS_LEVELS | COLL_NEEDS_LANES,
};

/* Into how many parts a vector is cut. */
enum coll_cut {
	COLL_CUT_NONE,
	COLL_CUT_BY_RANK,
	COLL_CUT_BY_NODE,
	COLL_CUT_BY_LANE,
	COLL_CUT_BY_POWER_OF_TWO,
};

/* When it takes a further lane of scratch for each level of the fixed tree. */
enum coll_stack {
	COLL_STACK_NEVER,
	COLL_STACK_IF_ORDERED,
	COLL_STACK_ALWAYS,
};

struct coll_algo {
	const char *name;
	void (*build)(const struct coll_view *view, const struct coll_algo_task *task);
	void (*cost)(struct coll_cost *cost);
	unsigned int needs;
	enum coll_cut cut;
	/* A message or a lane may hold many blocks. */
	bool bundles;
	/* The most lanes of scratch that any member uses. */
	uint32_t lanes;
	enum coll_stack stack;
	/* If not 0, the largest group in which it keeps within COLL_MAX_ORDINALS. */
	uint32_t max_members;
};

static inline uint32_t coll_floor_log2(uint32_t n)
{
	return 31 - __builtin_clz(n);
}

static inline uint32_t coll_ceil_log2(uint32_t n)
{
	return n > 1 ? coll_floor_log2(n - 1) + 1 : 0;
}

static inline bool coll_is_ordered(const struct coll_shape *shape, const struct coll_call *call)
{
	return coll_kind_is(call->kind, COLL_KIND_REDUCES) &&
	       (shape->reproducible || !call->commutative);
}

static inline const struct coll_hierarchy *coll_algo_hierarchy(const struct coll_algo *algo,
							       const struct coll_shape *shape)
{
	if (algo->needs & COLL_NEEDS_NODES)
		return shape->nodes;
	return algo->needs & COLL_NEEDS_HIERARCHY ? shape->levels ?: shape->nodes : NULL;
}

static inline uint32_t coll_algo_parts(const struct coll_algo *algo, const struct coll_shape *shape)
{
	switch (algo->cut) {
	case COLL_CUT_BY_RANK:
		return shape->size;
	case COLL_CUT_BY_NODE:
		return shape->node_count;
	case COLL_CUT_BY_LANE:
		return coll_algo_hierarchy(algo, shape)->lanes;
	case COLL_CUT_BY_POWER_OF_TWO:
		return 1U << coll_floor_log2(shape->size);
	default:
		return 1;
	}
}

#define COLL_DECLARE_KIND(kind, name, traits, algos) algos
#define COLL_DECLARE_ALGO(algo) extern const struct coll_algo algo;
COLL_CATALOG(COLL_DECLARE_KIND, COLL_DECLARE_ALGO)

#endif
