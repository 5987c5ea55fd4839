/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Chooses between two ways of moving data, 0 and 1, from timings. It keeps trying the one that is
 * not in use on a little data, as often as costs about half a percent, and at once when the cost
 * of the one in use rises past it.
 */
#ifndef COLL_METER_H
#define COLL_METER_H

#include "base/gauge.h"

/* A zeroed one uses way 0, and soon tries the other. */
struct coll_meter {
	bool best;
	/* What the other way cost at its last trial. */
	uint32_t rival_cost;
	uint32_t trial_len;
	/* Bytes so far, and at which the next trial and the next timing are due. */
	uint64_t traffic, trial_due, timing_due;
	struct coll_gauge gauges[2];
};

struct coll_pick {
	/* How much of the message's start goes the other way, and is timed. */
	size_t trial_len;
	bool time_best;
};

struct coll_pick coll_meter_pick(struct coll_meter *meter, size_t len, size_t most_on_trial);
/* The cost is in any unit, for a given amount of data. */
void coll_meter_record(struct coll_meter *meter, bool way, uint32_t cost);

#endif
