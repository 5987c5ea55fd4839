/* SPDX-License-Identifier: BSD-2-Clause */
/* When to sample a peer's distance, and what the samples say. */
#include "transport/shm/distance.h"

/* A far peer's sample costs more, and taking a near peer for far costs less than the reverse. */
#define SAMPLE_NEAR_EVERY (2 * COLL_MIB)
#define SAMPLE_FAR_EVERY (4 * COLL_MIB)
/* Memory's speed is the yardstick, and changes little. */
#define STREAMED_EVERY 8
/* Some CPUs' counters tick too slowly to tell two fetches apart. */
#define MIN_READABLE_COST 64

enum coll_sample coll_distance_pick(struct coll_distance *distance, size_t len)
{
	distance->traffic += len;
	if (distance->traffic < distance->sample_due)
		return COLL_SAMPLE_NONE;
	if (!coll_gauge_is_full(&distance->cached) || !coll_gauge_is_full(&distance->streamed))
		return ++distance->samples % 2 ? COLL_SAMPLE_CACHED : COLL_SAMPLE_STREAMED;
	distance->sample_due =
		distance->traffic + (distance->far ? SAMPLE_FAR_EVERY : SAMPLE_NEAR_EVERY);
	return ++distance->samples % STREAMED_EVERY ? COLL_SAMPLE_CACHED : COLL_SAMPLE_STREAMED;
}

/*
 * A near fetch takes about half as long as one from memory, and a far one a little longer than
 * that. Between the two the answer stays as it is. A prefetcher can make memory look quick.
 */
static bool looks_far(const struct coll_distance *distance, uint64_t cost)
{
	uint64_t memory = coll_gauge_median(&distance->streamed);

	return memory >= MIN_READABLE_COST && 16 * cost > (distance->far ? 11 : 14) * memory;
}

void coll_distance_record(struct coll_distance *distance, bool streamed, uint32_t cost)
{
	coll_gauge_add(streamed ? &distance->streamed : &distance->cached, cost);
	if (!coll_gauge_is_full(&distance->cached) || !coll_gauge_is_full(&distance->streamed))
		return;
	distance->far = looks_far(distance, coll_gauge_cost(&distance->cached));
	/* An interrupt, or the first sign of a move: the next samples will tell. */
	if (!streamed && looks_far(distance, cost) != distance->far)
		distance->sample_due = 0;
}
