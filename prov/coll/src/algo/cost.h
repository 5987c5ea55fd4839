/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The cost model. An algorithm's cost function lists the steps of its busiest member in one window,
 * as its builder lists items. Each step adds to the critical path, and to the time for which it
 * holds that member's CPU, its node's network cards and its node's memory.
 */
#ifndef COLL_COST_H
#define COLL_COST_H

#include "algo/model.h"

/* What a view is to a builder. */
struct coll_team {
	uint32_t size;
	/* How many of its members the fullest node has, and the fullest cache. */
	uint32_t per_node, per_cache;
	/* How many such teams have members on one node, and work at once. */
	double copies;
	/* Those on one node do not follow one another. */
	bool scattered;
};

struct coll_cost {
	struct coll_model model;
	const struct coll_hierarchy *hierarchy;
	/* The whole group. */
	struct coll_team group;
	double block_bytes;
	/* Every block is a message of its own. */
	bool split;
	/* Each member passes a window on, and is done with it. */
	bool is_pipeline;
	double path, cpu, nics, memory;
};

enum coll_step_flags {
	COLL_COST_SENDS = 1 << 0,
	COLL_COST_RECEIVES = 1 << 1,
	COLL_COST_SWAPS = COLL_COST_SENDS | COLL_COST_RECEIVES,
	COLL_COST_REDUCES = 1 << 2,
	/* All its messages have the same data, which shared memory writes once. */
	COLL_COST_SAME_DATA = 1 << 3,
	/* Nothing waits for its latency. */
	COLL_COST_ASIDE = 1 << 4,
	/* Its peer's peer is this member, as in a hypercube. */
	COLL_COST_MUTUAL = 1 << 5,
};

struct coll_step {
	unsigned int flags;
	/* Of each message. */
	double blocks;
	/* The peers are so many members away, and multiples of that. */
	uint32_t distance;
	/* 0 stands for 1 in these: peers; one in how many members does this; and how often. */
	uint32_t peers, stride, times;
	/* The times are those of different members, each after the last. */
	bool is_relay;
};

void coll_cost_step(struct coll_cost *cost, const struct coll_team *team, struct coll_step step);
/*
 * For a phase that runs on the first of the data while the last is still in those before. That
 * hides this share of the shorter of the two, as far as simulations show.
 */
void coll_cost_overlap(struct coll_cost *cost, void (*phase)(struct coll_cost *cost),
		       double hidden);
/* Every member of the team copies so many blocks. */
void coll_cost_copy(struct coll_cost *cost, const struct coll_team *team, double blocks);

/* One step with every other member. Unless it swaps, only one member takes it. */
void coll_cost_flat(struct coll_cost *cost, const struct coll_team *team, unsigned int flags,
		    double blocks);
/* While a root writes for its own node, it does not see that others are ready for a long message.
 */
void coll_cost_busy_root(struct coll_cost *cost, double sent_blocks, double written_blocks);
/* A k-nomial tree, with so many blocks on each edge, and so many more for each member below. */
void coll_cost_tree(struct coll_cost *cost, const struct coll_team *team, unsigned int flags,
		    uint32_t radix, double blocks, double blocks_each);
/* Swaps at distances 1, 2, 4 and so on, of so many blocks and so many more for each member passed.
 */
void coll_cost_rounds(struct coll_cost *cost, const struct coll_team *team, unsigned int flags,
		      double blocks, double blocks_each);

#endif
