/* SPDX-License-Identifier: BSD-2-Clause */
/* Every member's plan for one call, packed into one graph in which sends know their receives. */
#ifndef PLAN_GRAPH_H
#define PLAN_GRAPH_H

#include "windows.h"

/* Over all members and windows. They keep a simulation within a minute and 4 GiB. */
#define GRAPH_MAX_STEPS 50e6
#define GRAPH_MAX_EDGES ((size_t) 1 << 28)

struct step {
	uint32_t rank : 24, kind : 4;
	/* Its peer is on the same node. */
	uint32_t local : 1;
	/* And in the same cache. */
	uint32_t near : 1;
	/* It sends what an earlier send has already written to shared memory. */
	uint32_t repeats : 1;
	/* The other end of its message. */
	uint32_t match;
	/* Its successors run from here up to where the next step's start. */
	uint32_t first_successor;
	uint32_t waits;
	/* In every window but the last, and in the last. */
	uint32_t bytes, last_bytes;
};

/* The most that any one member sends, and holds for the call. */
struct load {
	uint64_t messages, bytes, memory;
};

struct graph {
	struct windows windows;
	uint32_t size, ranks_per_node;
	/* NULL unless nodes are divided. */
	const struct coll_hierarchy *levels;
	/* One more step follows the last, to end its successors. */
	struct step *steps;
	size_t step_count, step_room;
	/* Rank r has the steps from first_step[r] up to first_step[r + 1]. */
	uint32_t *first_step;
	uint32_t *successors;
	size_t edge_count, edge_room;
	struct load load;
};

/* Returns false, and needs no cleanup, if the graph would be too big. */
bool graph_build(struct graph *graph, const struct request *request,
		 const struct coll_choice *choice);
void graph_cleanup(struct graph *graph);

/* timing.c. When the last member finishes, if all start at 0; in microseconds. */
double graph_time(const struct graph *graph, const struct coll_model *model);

static inline size_t step_bytes(const struct graph *graph, const struct step *step, uint32_t window)
{
	return window + 1 == graph->windows.count ? step->last_bytes : step->bytes;
}

static inline uint32_t graph_node(const struct graph *graph, uint32_t rank)
{
	return rank / graph->ranks_per_node;
}

#endif
