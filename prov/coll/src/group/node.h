/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The part of a join in which the members of each node come to hold one segment. The lowest rank
 * leads: it names a segment that they may all have, and creates one if they turn out not to. A
 * member that is not allowed to attach becomes a node of its own. One that has run out of something
 * fails the join, since another transport would give other sums.
 */
#ifndef COLL_NODE_H
#define COLL_NODE_H

#include "algo/algo.h"
#include "group/wire.h"
#include "transport/shm/segment.h"

/* A zeroed one owns nothing. */
struct coll_node_setup {
	uint32_t size, rank;
	/* The caller's, by rank. A member that drops out loses its shm_id. */
	struct coll_process_info *infos;
	/* By rank: the lowest rank that it shares memory with. */
	uint32_t *node_of;
	uint32_t node_count;
	/* By rank; their nodes are set last. */
	struct coll_site *sites;
	/* Rounds since a member last dropped out. */
	uint32_t quiet_rounds;
	/* This member's, if it shares a node. */
	struct coll_transport *shm;
	struct coll_segment *segment;
	/* What it says in the next round, and what its leader said in the last. */
	struct coll_segment_record record, leader_record;
	/* While it is passing a new segment to the others. */
	uint64_t offering_since_ms;
};

/* The caller has set the first three fields, and `shm`. Logs who on this host is left out. */
int coll_node_start(struct coll_node_setup *node);
/*
 * Fills in `record`. Returns 1; 0 if it must be called again, after others have had a turn; or an
 * error.
 */
int coll_node_prepare_round(struct coll_node_setup *node);
/* Takes every member's record. Returns 1 if all nodes are settled, 0 if not, or an error. */
int coll_node_finish_round(struct coll_node_setup *node, const struct coll_segment_record *records);
void coll_node_cleanup(struct coll_node_setup *node);

static inline bool coll_node_is_local(const struct coll_node_setup *node, uint32_t rank)
{
	return rank != node->rank && node->node_of[rank] == node->node_of[node->rank];
}

#endif
