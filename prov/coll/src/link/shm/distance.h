/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Tells whether a peer's core is far: whether lines that we have just written cost it as much to
 * fetch from our cache as from memory. It learns that from probes, short pieces of messages
 * whose fetch the peer times. What a probe costs does not depend on the collective, the size or
 * the callers' buffers, so all traffic shares the answer, which can change from second to second.
 */
#ifndef COLL_DISTANCE_H
#define COLL_DISTANCE_H

#include "base/gauge.h"

/* A zeroed one says near, and probes at once. */
struct coll_distance {
	bool far;
	uint32_t probes;
	/* Bytes so far, and at which the next probe is due. */
	uint64_t traffic, probe_due;
	struct coll_gauge cached, streamed;
};

enum coll_probe {
	COLL_PROBE_NONE,
	/* Written with plain stores, or past the caches. */
	COLL_PROBE_CACHED,
	COLL_PROBE_STREAMED,
};

/* Which probe a message of this length should start with. */
enum coll_probe coll_distance_pick(struct coll_distance *distance, size_t len);
void coll_distance_record(struct coll_distance *distance, bool streamed, uint32_t cost);

#endif
