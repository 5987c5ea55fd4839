/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of collectives and their algorithms, from which both are declared and listed. */
#ifndef COLL_CATALOG_H
#define COLL_CATALOG_H

/*
 * KIND(collective, name, traits, algorithms). A list starts with one that always applies, and holds
 * up to COLL_MAX_ALGOS. Add to its end, since a call's signature has the algorithm's place.
 */
/* clang-format off */
#define COLL_CATALOG(KIND, ALGO) \
	KIND(FI_COLL_BARRIER, "barrier", COLL_KIND_UNSIZED | COLL_KIND_NEVER_IN_PLACE, \
		ALGO(coll_barrier_dissemination) \
		ALGO(coll_barrier_flat) \
		ALGO(coll_barrier_central) \
		ALGO(coll_barrier_knomial) \
		ALGO(coll_barrier_two_level) \
		ALGO(coll_barrier_multi_level) \
	) \
	KIND(FI_COLL_BROADCAST, "broadcast", \
	     COLL_KIND_VECTOR | COLL_KIND_ROOTED | COLL_KIND_NEVER_IN_PLACE, \
		ALGO(coll_broadcast_binomial) \
		ALGO(coll_broadcast_flat) \
		ALGO(coll_broadcast_knomial) \
		ALGO(coll_broadcast_scatter_allgather) \
		ALGO(coll_broadcast_chain) \
		ALGO(coll_broadcast_two_level) \
		ALGO(coll_broadcast_two_level_split) \
		ALGO(coll_broadcast_multi_level) \
		ALGO(coll_broadcast_multi_leader) \
	) \
	KIND(FI_COLL_ALLTOALL, "alltoall", \
	     COLL_KIND_WIDE_INPUT | COLL_KIND_WIDE_RESULT | COLL_KIND_NEVER_IN_PLACE, \
		ALGO(coll_alltoall_pairwise) \
		ALGO(coll_alltoall_flat) \
		ALGO(coll_alltoall_bruck) \
		ALGO(coll_alltoall_two_level) \
	) \
	KIND(FI_COLL_ALLREDUCE, "allreduce", COLL_KIND_VECTOR | COLL_KIND_REDUCES, \
		ALGO(coll_allreduce_doubling) \
		ALGO(coll_allreduce_flat) \
		ALGO(coll_allreduce_central) \
		ALGO(coll_allreduce_split) \
		ALGO(coll_allreduce_knomial) \
		ALGO(coll_allreduce_halving) \
		ALGO(coll_allreduce_circulant) \
		ALGO(coll_allreduce_ring) \
		ALGO(coll_allreduce_two_level) \
		ALGO(coll_allreduce_two_level_split) \
		ALGO(coll_allreduce_multi_level) \
		ALGO(coll_allreduce_multi_leader) \
	) \
	KIND(FI_COLL_ALLGATHER, "allgather", COLL_KIND_WIDE_RESULT, \
		ALGO(coll_allgather_circulant) \
		ALGO(coll_allgather_flat) \
		ALGO(coll_allgather_bruck) \
		ALGO(coll_allgather_ring) \
		ALGO(coll_allgather_two_level) \
	) \
	KIND(FI_COLL_REDUCE_SCATTER, "reduce_scatter", COLL_KIND_WIDE_INPUT | COLL_KIND_REDUCES, \
		ALGO(coll_reduce_scatter_flat) \
		ALGO(coll_reduce_scatter_binomial) \
		ALGO(coll_reduce_scatter_circulant) \
		ALGO(coll_reduce_scatter_ring) \
		ALGO(coll_reduce_scatter_two_level) \
	) \
	KIND(FI_COLL_REDUCE, "reduce", COLL_KIND_VECTOR | COLL_KIND_REDUCES | COLL_KIND_ROOTED, \
		ALGO(coll_reduce_binomial) \
		ALGO(coll_reduce_flat) \
		ALGO(coll_reduce_split) \
		ALGO(coll_reduce_knomial) \
		ALGO(coll_reduce_circulant) \
		ALGO(coll_reduce_chain) \
		ALGO(coll_reduce_two_level) \
		ALGO(coll_reduce_two_level_split) \
		ALGO(coll_reduce_multi_level) \
		ALGO(coll_reduce_multi_leader) \
	) \
	KIND(FI_COLL_SCATTER, "scatter", COLL_KIND_WIDE_INPUT | COLL_KIND_ROOTED, \
		ALGO(coll_scatter_flat) \
		ALGO(coll_scatter_binomial) \
	) \
	KIND(FI_COLL_GATHER, "gather", COLL_KIND_WIDE_RESULT | COLL_KIND_ROOTED, \
		ALGO(coll_gather_flat) \
		ALGO(coll_gather_binomial) \
	) \
	KIND(FI_COLL_ALLGATHERV, "allgatherv", COLL_KIND_WIDE_RESULT | COLL_KIND_RAGGED, \
		ALGO(coll_allgather_flat) \
		ALGO(coll_allgather_circulant) \
		ALGO(coll_allgather_ring) \
	) \
	KIND(FI_COLL_GATHERV, "gatherv", \
	     COLL_KIND_WIDE_RESULT | COLL_KIND_ROOTED | COLL_KIND_RAGGED | COLL_KIND_UNSIZED, \
		ALGO(coll_gather_flat) \
	) \
	KIND(FI_COLL_SCATTERV, "scatterv", \
	     COLL_KIND_WIDE_INPUT | COLL_KIND_ROOTED | COLL_KIND_RAGGED | COLL_KIND_UNSIZED, \
		ALGO(coll_scatter_flat) \
	) \
	KIND(FI_COLL_ALLTOALLV, "alltoallv", \
	     COLL_KIND_WIDE_INPUT | COLL_KIND_WIDE_RESULT | COLL_KIND_NEVER_IN_PLACE | \
	     COLL_KIND_RAGGED | COLL_KIND_UNSIZED, \
		ALGO(coll_alltoall_flat) \
		ALGO(coll_alltoall_pairwise) \
	) \
	KIND(FI_COLL_REDUCE_SCATTERV, "reduce_scatterv", \
	     COLL_KIND_WIDE_INPUT | COLL_KIND_REDUCES | COLL_KIND_RAGGED, \
		ALGO(coll_reduce_scatter_flat) \
		ALGO(coll_reduce_scatter_binomial) \
		ALGO(coll_reduce_scatter_circulant) \
		ALGO(coll_reduce_scatter_ring) \
	) \
	KIND(FI_COLL_SCAN, "scan", COLL_KIND_VECTOR | COLL_KIND_REDUCES, \
		ALGO(coll_scan_doubling) \
		ALGO(coll_scan_chain) \
	) \
	KIND(FI_COLL_EXSCAN, "exscan", COLL_KIND_VECTOR | COLL_KIND_REDUCES, \
		ALGO(coll_exscan_doubling) \
		ALGO(coll_exscan_chain) \
	)
/* clang-format on */

#endif
