/* SPDX-License-Identifier: BSD-2-Clause */
/* Telling a near peer from a far one, on made-up timings. */
#include "transport/shm/distance.h"

#include <criterion/criterion.h>

#define MESSAGE_BYTES (64 * COLL_KIB)
#define NEAR_COST 300
#define MEMORY_COST 500
#define FAR_COST 700
#define OUTLIER_COST 1000000

struct tally {
	uint32_t samples, taken_for_far;
};

/* If outlier_every is set, one sample in that many is hit by an interrupt. */
static struct tally send_messages(struct coll_distance *distance, uint32_t messages,
				  uint32_t cached_cost, uint32_t outlier_every)
{
	struct tally tally = { 0 };

	for (uint32_t i = 0; i < messages; i++) {
		enum coll_sample sample = coll_distance_pick(distance, MESSAGE_BYTES);
		bool streamed = sample == COLL_SAMPLE_STREAMED;
		uint32_t cost = streamed ? MEMORY_COST : cached_cost;

		tally.taken_for_far += distance->far;
		if (sample == COLL_SAMPLE_NONE)
			continue;
		tally.samples++;
		if (outlier_every && tally.samples % outlier_every == 0)
			cost = OUTLIER_COST;
		coll_distance_record(distance, streamed, cost);
	}
	return tally;
}

Test(distance, is_known_after_a_few_messages)
{
	struct coll_distance near = { 0 }, far = { 0 };

	cr_assert_eq(send_messages(&near, 8, NEAR_COST, 0).taken_for_far, 0);
	send_messages(&far, 8, FAR_COST, 0);
	cr_assert(far.far);
}

Test(distance, follows_a_move_either_way_within_10_mib)
{
	const uint32_t messages = 10 * COLL_MIB / MESSAGE_BYTES;
	struct coll_distance distance = { 0 };

	for (int move = 0; move < 40; move++) {
		send_messages(&distance, messages, move % 2 ? FAR_COST : NEAR_COST, 0);
		cr_assert_eq(distance.far, move % 2);
	}
}

Test(distance, is_not_misled_by_samples_that_an_interrupt_fell_into)
{
	struct coll_distance near = { 0 }, far = { 0 };

	cr_assert_eq(send_messages(&near, 20000, NEAR_COST, 5).taken_for_far, 0);
	cr_assert_geq(send_messages(&far, 20000, FAR_COST, 5).taken_for_far, 20000 - 8);
}

Test(distance, keeps_its_answer_when_a_fetch_takes_a_little_less_than_one_from_memory)
{
	struct coll_distance near = { 0 }, far = { 0 };

	send_messages(&near, 100, NEAR_COST, 0);
	send_messages(&far, 100, FAR_COST, 0);
	cr_assert_eq(send_messages(&near, 2000, MEMORY_COST * 4 / 5, 0).taken_for_far, 0);
	cr_assert_eq(send_messages(&far, 2000, MEMORY_COST * 4 / 5, 0).taken_for_far, 2000);
}

Test(distance, is_near_where_the_counter_is_too_coarse_to_tell)
{
	struct coll_distance distance = { 0 };

	for (int i = 0; i < 20; i++)
		coll_distance_record(&distance, i % 2, 8);
	cr_assert_not(distance.far);
}

Test(distance, samples_less_than_once_a_mib_while_nothing_changes)
{
	const uint32_t messages = 1000 * COLL_MIB / MESSAGE_BYTES;
	struct coll_distance near = { 0 }, far = { 0 };

	cr_assert_lt(send_messages(&near, messages, NEAR_COST, 0).samples, 1000);
	cr_assert_lt(send_messages(&far, messages, FAR_COST, 0).samples, 1000);
}
