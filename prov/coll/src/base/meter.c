/* SPDX-License-Identifier: BSD-2-Clause */
/* A meter's trials, and its watch for a rise in cost between them. */
#include "base/meter.h"

/* Traffic between trials, in trials: this many for each multiple of the best's cost lost. */
#define PATIENCE 200
#define MIN_PATIENCE 96
#define MAX_PATIENCE 400
/* A way that has just lost its place may only have met cold caches, and is soon tried again. */
#define REMATCH 4
/* A timing stalls both members for as long as a few KiB take. */
#define TIMED_EVERY (2 * COLL_MIB)

struct coll_pick coll_meter_pick(struct coll_meter *meter, size_t len, size_t most_on_trial)
{
	struct coll_pick pick = { .time_best = true };

	meter->traffic += len;
	if (!coll_gauge_is_full(&meter->gauges[meter->best]))
		return pick;
	if (meter->traffic >= meter->trial_due)
		pick.trial_len = meter->trial_len = MIN(len, most_on_trial);
	else if (meter->traffic >= meter->timing_due)
		meter->timing_due = meter->traffic + TIMED_EVERY;
	else
		pick.time_best = false;
	return pick;
}

static void end_trial(struct coll_meter *meter, uint64_t loser_cost, bool upset)
{
	struct coll_gauge *loser = &meter->gauges[!meter->best];
	uint64_t best = coll_gauge_cost(&meter->gauges[meter->best]) + 1;
	uint64_t patience = MIN_PATIENCE + PATIENCE * (loser_cost - MIN(loser_cost, best)) / best;

	patience = upset ? REMATCH : MIN(patience, MAX_PATIENCE);
	meter->trial_due = meter->traffic +
			   patience * meter->trial_len * MIN(loser->count, COLL_GAUGE_SAMPLES);
	meter->rival_cost = loser_cost;
	loser->count = 0;
}

/* A trial is rough, so way 1 must be far cheaper to come into use, and clearly so to stay. */
static void judge(struct coll_meter *meter)
{
	uint64_t holder = coll_gauge_cost(&meter->gauges[meter->best]);
	uint64_t rival = coll_gauge_cost(&meter->gauges[!meter->best]);
	bool wins = meter->best ? 7 * rival < 8 * holder : 4 * rival < 3 * holder;

	meter->best ^= wins;
	end_trial(meter, wins ? holder : rival, wins);
}

void coll_meter_record(struct coll_meter *meter, bool way, uint32_t cost)
{
	struct coll_gauge *gauge = &meter->gauges[way];

	/* A late sample from a trial that is over. */
	if (way != meter->best && meter->traffic < meter->trial_due)
		return;
	coll_gauge_add(gauge, cost);
	if (way == meter->best && 3ULL * cost > 4ULL * meter->rival_cost)
		meter->timing_due = 0;
	if (!coll_gauge_is_full(gauge))
		return;
	if (way != meter->best)
		judge(meter);
	else if (3 * coll_gauge_cost(gauge) > 4ULL * meter->rival_cost)
		meter->trial_due = 0;
}
