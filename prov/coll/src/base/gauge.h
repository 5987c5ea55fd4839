/* SPDX-License-Identifier: BSD-2-Clause */
/* The cost of something, from its last few timings. */
#ifndef COLL_GAUGE_H
#define COLL_GAUGE_H

#include "base/base.h"

#define COLL_GAUGE_SAMPLES 3

struct coll_gauge {
	uint32_t samples[COLL_GAUGE_SAMPLES];
	uint32_t count;
};

static inline void coll_gauge_add(struct coll_gauge *gauge, uint32_t cost)
{
	gauge->samples[gauge->count++ % COLL_GAUGE_SAMPLES] = cost;
}

static inline bool coll_gauge_is_full(const struct coll_gauge *gauge)
{
	return gauge->count >= COLL_GAUGE_SAMPLES;
}

/* The least, since interrupts and cold caches only ever add. */
static inline uint64_t coll_gauge_cost(const struct coll_gauge *gauge)
{
	return MIN(MIN(gauge->samples[0], gauge->samples[1]), gauge->samples[2]);
}

static inline uint64_t coll_gauge_median(const struct coll_gauge *gauge)
{
	const uint32_t *samples = gauge->samples;

	return MAX(MIN(samples[0], samples[1]), MIN(MAX(samples[0], samples[1]), samples[2]));
}

#endif
