/* SPDX-License-Identifier: BSD-2-Clause */
/* Times a call's copies, and picks the next call's stores. */
#include "engine/stores.h"

#include "base/cache.h"
#include "base/clock.h"

#define COST_BYTES (64 * COLL_KIB)

void coll_stores_begin(struct coll_stores *stores, size_t len, bool may_fit)
{
	struct coll_pick pick = { 0 };

	if (stores->timed && stores->bytes)
		coll_meter_record(&stores->meter, stores->plain,
				  MIN(stores->cycles * COST_BYTES / stores->bytes, INT32_MAX));
	/* A trial is a whole call: a part could fit the cache where the whole does not. */
	if (may_fit)
		pick = coll_meter_pick(&stores->meter, len, UINT32_MAX);
	stores->plain = may_fit && stores->meter.best != (pick.trial_len > 0);
	stores->timed = pick.time_best;
	stores->cycles = stores->bytes = 0;
}

void coll_stores_copy(struct coll_stores *stores, void *to, const void *from, size_t len)
{
	uint64_t start = coll_cycles();

	if (stores->plain) {
		coll_copy(to, from, len);
	} else {
		coll_stream(to, from, len);
		coll_stream_fence();
	}
	stores->cycles += coll_cycles() - start;
	stores->bytes += len;
}
