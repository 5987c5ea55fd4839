/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The selection table. The first row that matches a call, and whose algorithm applies to it, wins.
 * Bytes are those of the vector, or of one block.
 */
#include "algo/select.h"
#include "base/base.h"

#define NODE COLL_ON_NODE
#define OVERSUB COLL_ON_OVERSUBSCRIBED
#define NETWORK COLL_ON_NETWORK
#define CLUSTER COLL_ON_CLUSTER
#define PACKED COLL_ON_PACKED
#define LOCAL (NODE | OVERSUB)
#define REMOTE (NETWORK | CLUSTER)
#define ALL (LOCAL | REMOTE)

#define KIB COLL_KIB
#define MIB COLL_MIB

/* clang-format off */
#define ANY { 0, UINT64_MAX }
#define UPTO(max) { 0, (max) }
#define FROM(min) { (min), UINT64_MAX }
/* Rows for 9 or more ranks on several nodes come from simulation (docs/scaling.md). */
#define MANY(max) { 9, (max) }
#define MEDIUM { 8 * KIB, 128 * KIB }

/*	  shape    ranks      bytes            algorithm */
static const struct coll_row barrier[] = {
	{ ALL,     UPTO(2),   ANY,             &coll_barrier_flat },
	{ NODE,    UPTO(4),   ANY,             &coll_barrier_flat },
	{ OVERSUB, UPTO(8),   ANY,             &coll_barrier_flat },
	{ OVERSUB, ANY,       ANY,             &coll_barrier_central },
	{ CLUSTER, ANY,       ANY,             &coll_barrier_two_level },
	{ ALL,     ANY,       ANY,             &coll_barrier_dissemination },
};

static const struct coll_row broadcast[] = {
	{ ALL,     UPTO(2),   ANY,             &coll_broadcast_flat },
	{ OVERSUB, ANY,       ANY,             &coll_broadcast_flat },
	{ NODE,    UPTO(8),   ANY,             &coll_broadcast_flat },
	{ NODE,    UPTO(64),  FROM(8 * KIB),   &coll_broadcast_flat },
	{ NODE,    ANY,       ANY,             &coll_broadcast_knomial },
	{ CLUSTER, ANY,       UPTO(32 * KIB),  &coll_broadcast_two_level },
	{ CLUSTER, ANY,       ANY,             &coll_broadcast_two_level_split },
	{ NETWORK, FROM(9),   UPTO(16 * KIB),  &coll_broadcast_knomial },
	{ ALL,     ANY,       UPTO(4 * KIB),   &coll_broadcast_knomial },
	{ ALL,     ANY,       UPTO(32 * KIB),  &coll_broadcast_binomial },
	{ ALL,     UPTO(8),   FROM(8 * MIB),   &coll_broadcast_chain },
	{ ALL,     ANY,       ANY,             &coll_broadcast_scatter_allgather },
};

static const struct coll_row alltoall[] = {
	{ ALL,     UPTO(8),   ANY,             &coll_alltoall_flat },
	{ OVERSUB, UPTO(64),  ANY,             &coll_alltoall_flat },
	{ NODE,    UPTO(32),  ANY,             &coll_alltoall_flat },
	{ ALL,     ANY,       UPTO(256),       &coll_alltoall_bruck },
	{ ALL,     ANY,       UPTO(32 * KIB),  &coll_alltoall_flat },
	{ ALL,     ANY,       ANY,             &coll_alltoall_pairwise },
};

static const struct coll_row allreduce[] = {
	{ NODE,    UPTO(2),   UPTO(256 * KIB), &coll_allreduce_doubling },
	{ NETWORK, UPTO(2),   UPTO(512 * KIB), &coll_allreduce_doubling },
	{ NODE,    UPTO(4),   UPTO(1 * KIB),   &coll_allreduce_flat },
	{ OVERSUB, UPTO(8),   UPTO(1 * KIB),   &coll_allreduce_flat },
	{ OVERSUB, ANY,       UPTO(64 * KIB),  &coll_allreduce_central },
	{ CLUSTER, ANY,       UPTO(16 * KIB),  &coll_allreduce_two_level },
	{ CLUSTER, ANY,       ANY,             &coll_allreduce_two_level_split },
	{ NODE,    ANY,       UPTO(4 * KIB),   &coll_allreduce_doubling },
	{ REMOTE,  ANY,       UPTO(16 * KIB),  &coll_allreduce_doubling },
	{ NETWORK, MANY(16),  ANY,             &coll_allreduce_split },
	{ NETWORK, MANY(32),  FROM(256 * KIB), &coll_allreduce_split },
	{ NETWORK, MANY(128), FROM(1 * MIB),   &coll_allreduce_split },
	{ NODE,    UPTO(16),  ANY,             &coll_allreduce_split },
	{ OVERSUB, UPTO(64),  ANY,             &coll_allreduce_split },
	{ ALL,     UPTO(32),  FROM(8 * MIB),   &coll_allreduce_ring },
	{ ALL,     ANY,       ANY,             &coll_allreduce_circulant },
	{ ALL,     UPTO(16),  ANY,             &coll_allreduce_split },
	{ ALL,     ANY,       ANY,             &coll_allreduce_halving },
};

static const struct coll_row allgather[] = {
	{ ALL,     UPTO(3),   ANY,             &coll_allgather_flat },
	{ NODE,    UPTO(8),   ANY,             &coll_allgather_flat },
	{ NODE,    UPTO(64),  FROM(8 * KIB),   &coll_allgather_flat },
	{ OVERSUB, UPTO(64),  ANY,             &coll_allgather_flat },
	{ PACKED,  FROM(9),   MEDIUM,          &coll_allgather_ring },
	{ CLUSTER, ANY,       ANY,             &coll_allgather_two_level },
	{ NETWORK, MANY(32),  FROM(8 * KIB),   &coll_allgather_flat },
	{ ALL,     ANY,       UPTO(256),       &coll_allgather_bruck },
	{ ALL,     ANY,       UPTO(128 * KIB), &coll_allgather_circulant },
	{ ALL,     ANY,       ANY,             &coll_allgather_ring },
};

static const struct coll_row reduce_scatter[] = {
	{ PACKED,  FROM(9),   FROM(8 * KIB),   &coll_reduce_scatter_ring },
	{ CLUSTER, ANY,       ANY,             &coll_reduce_scatter_two_level },
	{ ALL,     UPTO(3),   ANY,             &coll_reduce_scatter_flat },
	{ NODE,    UPTO(8),   ANY,             &coll_reduce_scatter_flat },
	{ NODE,    UPTO(64),  FROM(8 * KIB),   &coll_reduce_scatter_flat },
	{ OVERSUB, UPTO(64),  ANY,             &coll_reduce_scatter_flat },
	{ NETWORK, MANY(32),  MEDIUM,          &coll_reduce_scatter_flat },
	{ NETWORK, FROM(9),   ANY,             &coll_reduce_scatter_circulant },
	{ ALL,     ANY,       UPTO(128 * KIB), &coll_reduce_scatter_circulant },
	{ ALL,     ANY,       ANY,             &coll_reduce_scatter_ring },
	{ ALL,     FROM(16),  UPTO(256),       &coll_reduce_scatter_binomial },
	{ ALL,     ANY,       ANY,             &coll_reduce_scatter_flat },
};

static const struct coll_row reduce[] = {
	{ ALL,     UPTO(2),   ANY,             &coll_reduce_flat },
	{ OVERSUB, ANY,       ANY,             &coll_reduce_flat },
	{ NODE,    UPTO(8),   UPTO(16 * KIB),  &coll_reduce_flat },
	{ CLUSTER, ANY,       UPTO(32 * KIB),  &coll_reduce_two_level },
	{ CLUSTER, ANY,       ANY,             &coll_reduce_two_level_split },
	{ NETWORK, FROM(9),   UPTO(16 * KIB),  &coll_reduce_knomial },
	{ ALL,     ANY,       UPTO(4 * KIB),   &coll_reduce_knomial },
	{ ALL,     ANY,       UPTO(32 * KIB),  &coll_reduce_binomial },
	{ NETWORK, MANY(16),  ANY,             &coll_reduce_split },
	{ NETWORK, MANY(32),  FROM(256 * KIB), &coll_reduce_split },
	{ NETWORK, MANY(128), FROM(1 * MIB),   &coll_reduce_split },
	{ NODE,    UPTO(16),  ANY,             &coll_reduce_split },
	{ NETWORK, UPTO(8),   FROM(8 * MIB),   &coll_reduce_chain },
	{ ALL,     ANY,       ANY,             &coll_reduce_circulant },
	{ ALL,     UPTO(64),  ANY,             &coll_reduce_split },
	{ ALL,     ANY,       ANY,             &coll_reduce_binomial },
};

static const struct coll_row scatter[] = {
	{ NETWORK, FROM(24),  UPTO(2 * KIB),   &coll_scatter_binomial },
	{ CLUSTER, FROM(9),   UPTO(2 * KIB),   &coll_scatter_binomial },
	{ NODE,    FROM(33),  UPTO(256),       &coll_scatter_binomial },
	{ ALL,     ANY,       ANY,             &coll_scatter_flat },
};

static const struct coll_row gather[] = {
	{ NETWORK, FROM(24),  UPTO(2 * KIB),   &coll_gather_binomial },
	{ CLUSTER, FROM(9),   UPTO(2 * KIB),   &coll_gather_binomial },
	{ NODE,    FROM(33),  UPTO(256),       &coll_gather_binomial },
	{ ALL,     ANY,       ANY,             &coll_gather_flat },
};

static const struct coll_row allgatherv[] = {
	{ REMOTE,  FROM(4),   FROM(128 * KIB), &coll_allgather_ring },
	{ CLUSTER, FROM(4),   FROM(8 * KIB),   &coll_allgather_ring },
	{ ALL,     UPTO(64),  ANY,             &coll_allgather_flat },
	{ ALL,     ANY,       ANY,             &coll_allgather_circulant },
};

static const struct coll_row gatherv[] = {
	{ ALL,     ANY,       ANY,             &coll_gather_flat },
};

static const struct coll_row scatterv[] = {
	{ ALL,     ANY,       ANY,             &coll_scatter_flat },
};

static const struct coll_row alltoallv[] = {
	{ ALL,     UPTO(64),  ANY,             &coll_alltoall_flat },
	{ ALL,     ANY,       ANY,             &coll_alltoall_pairwise },
};

static const struct coll_row reduce_scatterv[] = {
	{ REMOTE,  FROM(4),   FROM(128 * KIB), &coll_reduce_scatter_ring },
	{ CLUSTER, FROM(4),   FROM(8 * KIB),   &coll_reduce_scatter_ring },
	{ ALL,     FROM(65),  ANY,             &coll_reduce_scatter_circulant },
	{ ALL,     ANY,       ANY,             &coll_reduce_scatter_flat },
};

static const struct coll_row scan[] = {
	{ OVERSUB, ANY,       FROM(16 * KIB),  &coll_scan_chain },
	{ NETWORK, FROM(9),   UPTO(8 * MIB),   &coll_scan_doubling },
	{ PACKED,  MANY(128), FROM(16 * MIB),  &coll_scan_chain },
	{ ALL,     UPTO(16),  FROM(4 * MIB),   &coll_scan_chain },
	{ ALL,     ANY,       ANY,             &coll_scan_doubling },
};

static const struct coll_row exscan[] = {
	{ OVERSUB, ANY,       FROM(16 * KIB),  &coll_exscan_chain },
	{ NETWORK, FROM(9),   UPTO(8 * MIB),   &coll_exscan_doubling },
	{ PACKED,  MANY(128), FROM(16 * MIB),  &coll_exscan_chain },
	{ ALL,     UPTO(16),  FROM(4 * MIB),   &coll_exscan_chain },
	{ ALL,     ANY,       ANY,             &coll_exscan_doubling },
};
/* clang-format on */

const struct coll_row *const coll_table[COLL_KIND_COUNT] = {
	[FI_COLL_BARRIER] = barrier,	 [FI_COLL_BROADCAST] = broadcast,
	[FI_COLL_ALLTOALL] = alltoall,	 [FI_COLL_ALLREDUCE] = allreduce,
	[FI_COLL_ALLGATHER] = allgather, [FI_COLL_REDUCE_SCATTER] = reduce_scatter,
	[FI_COLL_REDUCE] = reduce,	 [FI_COLL_SCATTER] = scatter,
	[FI_COLL_GATHER] = gather,	 [FI_COLL_ALLGATHERV] = allgatherv,
	[FI_COLL_GATHERV] = gatherv,	 [FI_COLL_SCATTERV] = scatterv,
	[FI_COLL_ALLTOALLV] = alltoallv, [FI_COLL_REDUCE_SCATTERV] = reduce_scatterv,
	[FI_COLL_SCAN] = scan,		 [FI_COLL_EXSCAN] = exscan,
};
