/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Picks an algorithm for a call and gives its plan. The choice rests only on facts that every
 * member shares. Nothing here does I/O or takes a lock: a cache belongs to its caller.
 */
#ifndef COLL_ALGO_H
#define COLL_ALGO_H

#include <rdma/fi_ext_coll.h>

#include "plan/cache.h"
#include "plan/plan.h"

#define COLL_KIND_COUNT (FI_COLL_EXSCAN + 1)
/* The most algorithms that one collective may have. */
#define COLL_MAX_ALGOS 12

struct coll_algo;
struct coll_hierarchy;
struct coll_rules;

#define COLL_MAX_LEVELS 4
#define COLL_MAX_NICS 15

/* Any labels for a member's node and, within each in turn, its socket, NUMA node and L3 cache. */
struct coll_site {
	uint32_t in[COLL_MAX_LEVELS];
};

#define COLL_SIZE_CLASSES 112

/* What the cost model has said lately. A zeroed one is empty. */
struct coll_choice_cache {
	struct coll_choice_row {
		uint64_t key;
		/* Each is an algorithm's index plus 1, or 0 if it is not known yet. */
		uint8_t quickest[COLL_SIZE_CLASSES];
	} entries[64];
};

/* What a join settles about a group. */
struct coll_shape {
	uint32_t size, rank;
	/* Members of a node share memory. 1 and `size` are the two flat cases. */
	uint32_t node_count;
	/* The nodes alone; NULL in the flat cases. And all levels; NULL unless a node is divided.
	 */
	struct coll_hierarchy *nodes, *levels;
	/* Fast network cards that each node has; 0 if messages go over sockets. */
	uint32_t nics;
	/* Some host has more members than cores. */
	bool oversubscribed;
	bool reproducible;
	/* Borrowed, or NULL. It saves time, and changes no choice. */
	struct coll_choice_cache *choices;
};

/* Sites are by rank. The fields from `nics` on start at 0. */
int coll_shape_init(struct coll_shape *shape, uint32_t size, uint32_t rank,
		    const struct coll_site *sites);
typedef uint32_t (*coll_parent_rank_fn)(const void *arg, uint32_t rank);
/* Of some of the parent's members; or, with no function, of all in their order. */
int coll_shape_derive(struct coll_shape *shape, const struct coll_shape *parent, uint32_t size,
		      uint32_t rank, coll_parent_rank_fn parent_rank, const void *arg);
void coll_shape_cleanup(struct coll_shape *shape);

struct coll_call {
	enum fi_coll_kind kind;
	uint32_t root;
	/*
	 * Elements in the vector or in one block. The largest block in allgatherv and
	 * reduce_scatterv; ignored in gatherv, scatterv and alltoallv, where members differ.
	 */
	size_t count;
	size_t element_size;
	bool commutative;
	/* Each window of the input and the result has a copy in scratch. */
	bool staged;
	/* Members may differ in this, so it shapes the local plan and never the messages. */
	bool in_place;
};

struct coll_choice {
	const struct coll_algo *algo;
	/* Its place among its collective's algorithms. */
	uint32_t index;
	/* Elements of the vector, or of each block, in one window; at least 1. */
	size_t window;
	/* There is only one, whose length is the count. */
	bool one_window;
	/* How many windows run at once: 1 to COLL_MAX_DEPTH. */
	uint32_t depth;
	/* The blocks of a buffer do not adjoin in a window, so every item names only one. */
	bool split;
	/* The choice is the same for all these counts, but for the length of its one window. */
	size_t min_count, max_count;
};

#define COLL_MAX_DEPTH 4
/* No message of any choice is longer. */
#define COLL_MAX_MESSAGE ((size_t) 64 << 20)

/* The first that applies of: `forced`, the rules, the table, the cost model. Both may be NULL.
 * Cannot fail. */
void coll_algo_choose(const struct coll_shape *shape, const struct coll_rules *rules,
		      const struct coll_algo *forced, const struct coll_call *call,
		      struct coll_choice *choice);

/* Gives a reference, which outlives the cache. The cache is bounded. Fails only for memory. */
int coll_algo_plan(struct coll_plan_cache *cache, const struct coll_shape *shape,
		   const struct coll_call *call, const struct coll_choice *choice,
		   struct coll_plan **plan);

/* As coll_algo_plan(), with no cache. For another member's plan, change the shape's rank. */
int coll_algo_build(const struct coll_shape *shape, const struct coll_call *call,
		    const struct coll_choice *choice, struct coll_plan **plan);

/* NULL if the algorithm applies, or else what it lacks, as in "needs a commutative operation". */
const char *coll_algo_unfit(const struct coll_algo *algo, const struct coll_shape *shape,
			    const struct coll_call *call);

/* Says why coll_algo_choose() picks what it does: a line for each algorithm that it considers. */
void coll_algo_explain(const struct coll_shape *shape, const struct coll_rules *rules,
		       const struct coll_algo *forced, const struct coll_call *call, char *text,
		       size_t text_size);

/* NULL past the last, or for an unknown name. */
const struct coll_algo *coll_algo_at(enum fi_coll_kind kind, size_t index);
const struct coll_algo *coll_algo_find(enum fi_coll_kind kind, const char *name);
const char *coll_algo_name(const struct coll_algo *algo);
const char *coll_kind_name(enum fi_coll_kind kind);
/* Names match in any letter case, here and in coll_algo_find(). */
bool coll_kind_find(const char *name, enum fi_coll_kind *kind);

/* Reads a whole text as a rules file would: 64, 64k, 64KB or 64KiB. */
bool coll_parse_number(const char *text, uint64_t *value);

/*
 * On failure, `error` holds "FILE:LINE: reason", a line for each bad line as far as there is room,
 * or "FILE: reason" if it cannot be read.
 */
int coll_rules_load(const char *path, struct coll_rules **rules, char *error, size_t error_size);
/* Equal for rules that mean the same, however they are spelled; 0 for NULL or none. */
uint64_t coll_rules_hash(const struct coll_rules *rules);
void coll_rules_free(struct coll_rules *rules);

#endif
