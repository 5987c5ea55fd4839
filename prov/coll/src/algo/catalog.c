/* SPDX-License-Identifier: BSD-2-Clause */
/* The collectives and their algorithms, by name. Each list starts with one that always applies. */
#include "algo/algorithm.h"

#include <strings.h>

#define SCATTERS COLL_KIND_WIDE_INPUT
#define GATHERS COLL_KIND_WIDE_RESULT
#define REDUCES_VECTOR (COLL_KIND_REDUCES | COLL_KIND_VECTOR)
#define NEVER_IN_PLACE COLL_KIND_NEVER_IN_PLACE
#define OWN_COUNTS (COLL_KIND_RAGGED | COLL_KIND_UNSIZED)

/* clang-format off */
const struct coll_kind coll_kinds[COLL_KIND_COUNT] = {
	[FI_COLL_BARRIER] = { "barrier", COLL_KIND_UNSIZED | NEVER_IN_PLACE, {
		&coll_barrier_dissemination, &coll_barrier_flat, &coll_barrier_central,
		&coll_barrier_knomial, &coll_barrier_two_level } },
	[FI_COLL_BROADCAST] = { "broadcast", COLL_KIND_VECTOR | COLL_KIND_ROOTED | NEVER_IN_PLACE, {
		&coll_broadcast_binomial, &coll_broadcast_flat, &coll_broadcast_knomial,
		&coll_broadcast_scatter_allgather, &coll_broadcast_chain,
		&coll_broadcast_two_level, &coll_broadcast_two_level_split } },
	[FI_COLL_ALLTOALL] = { "alltoall", SCATTERS | GATHERS | NEVER_IN_PLACE, {
		&coll_alltoall_pairwise, &coll_alltoall_flat, &coll_alltoall_bruck } },
	[FI_COLL_ALLREDUCE] = { "allreduce", REDUCES_VECTOR, {
		&coll_allreduce_doubling, &coll_allreduce_flat, &coll_allreduce_central,
		&coll_allreduce_split, &coll_allreduce_knomial, &coll_allreduce_halving,
		&coll_allreduce_circulant, &coll_allreduce_ring, &coll_allreduce_two_level,
		&coll_allreduce_two_level_split } },
	[FI_COLL_ALLGATHER] = { "allgather", GATHERS, {
		&coll_allgather_circulant, &coll_allgather_flat, &coll_allgather_bruck,
		&coll_allgather_ring, &coll_allgather_two_level } },
	[FI_COLL_REDUCE_SCATTER] = { "reduce_scatter", SCATTERS | COLL_KIND_REDUCES, {
		&coll_reduce_scatter_flat, &coll_reduce_scatter_binomial,
		&coll_reduce_scatter_circulant, &coll_reduce_scatter_ring,
		&coll_reduce_scatter_two_level } },
	[FI_COLL_REDUCE] = { "reduce", REDUCES_VECTOR | COLL_KIND_ROOTED, {
		&coll_reduce_binomial, &coll_reduce_flat, &coll_reduce_split, &coll_reduce_knomial,
		&coll_reduce_circulant, &coll_reduce_chain, &coll_reduce_two_level,
		&coll_reduce_two_level_split } },
	[FI_COLL_SCATTER] = { "scatter", SCATTERS | COLL_KIND_ROOTED, {
		&coll_scatter_flat, &coll_scatter_binomial } },
	[FI_COLL_GATHER] = { "gather", GATHERS | COLL_KIND_ROOTED, {
		&coll_gather_flat, &coll_gather_binomial } },
	[FI_COLL_ALLGATHERV] = { "allgatherv", GATHERS | COLL_KIND_RAGGED, {
		&coll_allgather_flat, &coll_allgather_circulant, &coll_allgather_ring } },
	[FI_COLL_GATHERV] = { "gatherv", GATHERS | COLL_KIND_ROOTED | OWN_COUNTS, {
		&coll_gather_flat } },
	[FI_COLL_SCATTERV] = { "scatterv", SCATTERS | COLL_KIND_ROOTED | OWN_COUNTS, {
		&coll_scatter_flat } },
	[FI_COLL_ALLTOALLV] = { "alltoallv", SCATTERS | GATHERS | NEVER_IN_PLACE | OWN_COUNTS, {
		&coll_alltoall_flat, &coll_alltoall_pairwise } },
	[FI_COLL_REDUCE_SCATTERV] = { "reduce_scatterv",
				      SCATTERS | COLL_KIND_REDUCES | COLL_KIND_RAGGED, {
		&coll_reduce_scatter_flat, &coll_reduce_scatter_binomial,
		&coll_reduce_scatter_circulant, &coll_reduce_scatter_ring } },
	[FI_COLL_SCAN] = { "scan", REDUCES_VECTOR, { &coll_scan_doubling, &coll_scan_chain } },
	[FI_COLL_EXSCAN] = { "exscan", REDUCES_VECTOR, {
		&coll_exscan_doubling, &coll_exscan_chain } },
};
/* clang-format on */

const struct coll_algo *coll_algo_at(enum fi_coll_kind kind, size_t index)
{
	if ((size_t) kind >= COLL_KIND_COUNT || index >= COLL_MAX_ALGOS)
		return NULL;
	return coll_kinds[kind].algos[index];
}

const struct coll_algo *coll_algo_find(enum fi_coll_kind kind, const char *name)
{
	for (size_t i = 0;; i++) {
		const struct coll_algo *algo = coll_algo_at(kind, i);

		if (!algo || !strcasecmp(algo->name, name))
			return algo;
	}
}

const char *coll_algo_name(const struct coll_algo *algo)
{
	return algo->name;
}

const char *coll_kind_name(enum fi_coll_kind kind)
{
	return (size_t) kind < COLL_KIND_COUNT ? coll_kinds[kind].name : NULL;
}

bool coll_kind_find(const char *name, enum fi_coll_kind *kind)
{
	for (size_t i = 0; i < COLL_KIND_COUNT; i++) {
		if (!strcasecmp(coll_kinds[i].name, name)) {
			*kind = i;
			return true;
		}
	}
	return false;
}
