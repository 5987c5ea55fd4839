/* SPDX-License-Identifier: BSD-2-Clause */
/* The choice between two ways of moving data, on made-up timings. */
#include "base/meter.h"

#include <criterion/criterion.h>

/* Far more messages than a meter may need to find the cheaper way. */
#define LONG_RUN 20000
#define MESSAGE_BYTES (64 * COLL_KIB)
#define TRIAL_BYTES (32 * COLL_KIB)
#define OUTLIER_COST 1000000

struct costs {
	uint32_t of[2];
	/* If set, one timing in this many is hit by an interrupt. */
	uint32_t outlier_every;
};

static void report(struct coll_meter *meter, bool way, const struct costs *costs, uint32_t *timings)
{
	bool hit = ++*timings % (costs->outlier_every ?: UINT32_MAX) == 0;

	coll_meter_record(meter, way, hit ? OUTLIER_COST : costs->of[way] + *timings % 7);
}

/* Returns how many bytes in a thousand went the wanted way. */
static uint32_t share_of(bool wanted, struct coll_meter *meter, struct costs costs,
			 uint32_t messages)
{
	uint32_t timings = 0;
	uint64_t bytes = 0;

	for (uint32_t i = 0; i < messages; i++) {
		struct coll_pick pick = coll_meter_pick(meter, MESSAGE_BYTES, TRIAL_BYTES);
		bool best = meter->best;

		if (pick.trial_len > TRIAL_BYTES)
			cr_assert_fail("a trial is longer than was allowed");
		bytes += best == wanted ? MESSAGE_BYTES - pick.trial_len : pick.trial_len;
		if (pick.trial_len)
			report(meter, !best, &costs, &timings);
		if (pick.time_best)
			report(meter, best, &costs, &timings);
	}
	return 1000 * bytes / MESSAGE_BYTES / messages;
}

static struct costs cheaper_is(bool way)
{
	return (struct costs){ .of = { way ? 1000 : 500, way ? 500 : 1000 } };
}

static struct coll_meter settled_on(bool way)
{
	struct coll_meter meter = { 0 };

	cr_assert_geq(share_of(way, &meter, cheaper_is(way), LONG_RUN), 990);
	return meter;
}

Test(meter, follows_a_fall_in_the_cost_of_the_way_that_is_not_in_use)
{
	for (int way = 0; way < 2; way++) {
		struct coll_meter meter = settled_on(way);
		struct costs costs = cheaper_is(way);

		costs.of[!way] = 250;
		cr_assert_geq(share_of(!way, &meter, costs, LONG_RUN), 950);
	}
}

Test(meter, leaves_a_way_whose_cost_has_risen_without_waiting_for_the_next_trial)
{
	for (int way = 0; way < 2; way++) {
		struct coll_meter meter = settled_on(way);
		struct costs costs = cheaper_is(way);

		costs.of[way] = 3000;
		share_of(way, &meter, costs, 20);
		cr_assert_eq(meter.best, !way);
	}
}

Test(meter, is_not_misled_by_timings_that_an_interrupt_fell_into)
{
	for (int way = 0; way < 2; way++) {
		struct coll_meter meter = { 0 };
		struct costs costs = cheaper_is(way);

		costs.outlier_every = 5;
		cr_assert_geq(share_of(way, &meter, costs, LONG_RUN), 990);
	}
}

Test(meter, soon_returns_to_a_way_that_was_dear_only_for_a_moment)
{
	struct coll_meter meter = settled_on(0);

	for (int i = 0; i < LONG_RUN && !meter.best; i++)
		share_of(0, &meter, (struct costs){ .of = { 3000, 1000 } }, 1);
	cr_assert_eq(meter.best, 1);
	share_of(0, &meter, cheaper_is(0), 20);
	cr_assert_eq(meter.best, 0);
}

Test(meter, returns_to_the_first_way_when_the_second_is_only_barely_cheaper)
{
	struct coll_meter meter = settled_on(1);

	cr_assert_geq(share_of(0, &meter, (struct costs){ .of = { 520, 500 } }, LONG_RUN), 900);
}

Test(meter, keeps_to_the_first_way_when_the_second_is_a_little_cheaper)
{
	struct coll_meter meter = { 0 };

	cr_assert_geq(share_of(0, &meter, (struct costs){ .of = { 1000, 800 } }, LONG_RUN), 950);
}
