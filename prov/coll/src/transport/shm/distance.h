/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Tells whether a peer's core is far: whether lines that we have just written cost it as much to
 * fetch from our cache as from memory. It learns that from samples, short chunks
 * whose fetch the peer times. What a sample costs does not depend on the collective, the size or
 * the callers' buffers, so all traffic shares the answer, which can change from second to second.
 */
#ifndef COLL_DISTANCE_H
#define COLL_DISTANCE_H

#include "base/gauge.h"

/* A zeroed one says near, and samples at once. */
struct coll_distance {
	bool far;
	uint32_t samples;
	/* Bytes so far, and at which the next sample is due. */
	uint64_t traffic, sample_due;
	struct coll_gauge cached, streamed;
};

enum coll_sample {
	COLL_SAMPLE_NONE,
	/* Written with plain stores, or past the caches. */
	COLL_SAMPLE_CACHED,
	COLL_SAMPLE_STREAMED,
};

/* Which sample a message of this length should follow. */
enum coll_sample coll_distance_pick(struct coll_distance *distance, size_t len);
void coll_distance_record(struct coll_distance *distance, bool streamed, uint32_t cost);

#endif
