/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Choices that were measured, for what the cost model leaves out: a pair's caches, and members that
 * take turns on a core. The first row that matches a call, and whose algorithm applies to it, wins.
 * Bytes are those of the vector, or of one block.
 */
#include "algo/select.h"
#include "base/base.h"

#define NODE COLL_PAIR_ON_NODE
#define NETWORK COLL_PAIR_ON_NETWORK
#define OVERSUB COLL_OVERSUBSCRIBED
#define ALL (NODE | NETWORK | OVERSUB)

#define KIB COLL_KIB

/* clang-format off */
#define ANY { 0, UINT64_MAX }
#define UPTO(max) { 0, (max) }
#define FROM(min) { (min), UINT64_MAX }

/*	  collective               shape    ranks     bytes            algorithm */
const struct coll_row coll_table[] = {
	{ FI_COLL_BARRIER,         ALL,     UPTO(8),  ANY,             &coll_barrier_flat },
	{ FI_COLL_BARRIER,         OVERSUB, ANY,      ANY,             &coll_barrier_central },
	{ FI_COLL_BROADCAST,       ALL,     ANY,      ANY,             &coll_broadcast_flat },
	{ FI_COLL_ALLTOALL,        ALL,     UPTO(64), ANY,             &coll_alltoall_flat },
	{ FI_COLL_ALLREDUCE,       NODE,    ANY,      UPTO(256 * KIB), &coll_allreduce_doubling },
	{ FI_COLL_ALLREDUCE,       NODE,    ANY,      ANY,             &coll_allreduce_split },
	{ FI_COLL_ALLREDUCE,       NETWORK, ANY,      UPTO(512 * KIB), &coll_allreduce_doubling },
	{ FI_COLL_ALLREDUCE,       NETWORK, ANY,      ANY,             &coll_allreduce_split },
	{ FI_COLL_ALLREDUCE,       OVERSUB, UPTO(8),  UPTO(1 * KIB),   &coll_allreduce_flat },
	{ FI_COLL_ALLREDUCE,       OVERSUB, ANY,      UPTO(64 * KIB),  &coll_allreduce_central },
	{ FI_COLL_ALLREDUCE,       OVERSUB, UPTO(64), ANY,             &coll_allreduce_split },
	{ FI_COLL_ALLGATHER,       ALL,     UPTO(64), ANY,             &coll_allgather_flat },
	{ FI_COLL_REDUCE_SCATTER,  ALL,     UPTO(64), ANY,             &coll_reduce_scatter_flat },
	{ FI_COLL_REDUCE,          ALL,     ANY,      ANY,             &coll_reduce_flat },
	{ FI_COLL_SCATTER,         ALL,     ANY,      ANY,             &coll_scatter_flat },
	{ FI_COLL_GATHER,          ALL,     ANY,      ANY,             &coll_gather_flat },
	{ FI_COLL_ALLGATHERV,      ALL,     UPTO(64), ANY,             &coll_allgather_flat },
	{ FI_COLL_REDUCE_SCATTERV, ALL,     UPTO(64), ANY,             &coll_reduce_scatter_flat },
	{ FI_COLL_SCAN,            OVERSUB, ANY,      FROM(16 * KIB),  &coll_scan_chain },
	{ FI_COLL_EXSCAN,          OVERSUB, ANY,      FROM(16 * KIB),  &coll_exscan_chain },
	{ 0 },
};
/* clang-format on */
