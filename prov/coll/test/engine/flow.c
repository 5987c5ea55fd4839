/* SPDX-License-Identifier: BSD-2-Clause */
/* Long runs of collectives: credit, members far ahead, numbers that wrap, and allocations. */
#include <criterion/criterion.h>

#include "engine/credit.h"
#include "engine/unexpected.h"
#include "sim.h"

#define EAGER_BYTES (64 * COLL_KIB)

TestSuite(flow, .timeout = 120);

static void post_random_calls(struct sim_group **world, uint32_t calls, size_t max_count)
{
	while (calls--) {
		struct sim_call call = sim_random_call(sim.config.size, max_count);

		sim_post_all(world, &call);
	}
}

Test(flow, the_most_outstanding_collectives_finish_in_order_whoever_posts_them_first)
{
	struct sim_group **world;

	sim_open((struct sim_config){ .seed = 1, .size = 5, .per_node = 2 });
	world = sim_world();
	for (uint32_t rank = 0; rank < 5; rank++) {
		for (uint32_t i = 0; i < COLL_MAX_OUTSTANDING; i++) {
			struct sim_call call = { .kind = i * 7 % COLL_KIND_COUNT,
						 .count = i % 97,
						 .root = i % 5,
						 .seed = i };

			cr_assert_eq(sim_post(world[rank], &call), 0);
		}
		sim_settle();
	}
	sim_finish_well(world);
	cr_assert_eq(world[0]->succeeded, COLL_MAX_OUTSTANDING);
	sim_close();
}

Test(flow, collectives_finish_by_asking_when_credit_runs_out)
{
	/* None at all; enough for one message; enough for a few. */
	static const uint32_t credits[] = { 4, 1100, 4000 };

	for (uint32_t i = 0; i < 3 * coll_countof(credits); i++) {
		struct sim_group **world;

		sim_open((struct sim_config){ .seed = 10 + i,
					      .size = 6,
					      .per_node = 1 + i % 3 * 3,
					      .window = 16,
					      .depth = 3,
					      .credit = credits[i / 3] });
		world = sim_world();
		post_random_calls(world, 60, 60);
		sim_finish_well(world);
		cr_assert_gt(sim.messages[COLL_MSG_RTS], 0);
		sim_close();
	}
}

Test(flow, members_that_keep_in_step_need_no_messages_for_credit)
{
	struct sim_group **world;

	sim_open((struct sim_config){ .seed = 20, .size = 4, .per_node = 2 });
	world = sim_world();
	for (uint32_t i = 0; i < 3000; i++) {
		sim_post_all(world, &(struct sim_call){ FI_COLL_ALLREDUCE, .count = 8, .seed = i });
		sim_finish_well(world);
	}
	cr_assert_eq(sim.messages[COLL_MSG_RTS] + sim.messages[COLL_MSG_CTS], 0);
	sim_close();
}

/* Posts as far as `total`, or as the group will take. */
static void post_reduces(struct sim_group *group, size_t count, uint32_t total)
{
	struct sim_call call = { FI_COLL_REDUCE, .count = count };

	do
		call.seed = group->posted;
	while (group->posted < total && !sim_post(group, &call));
}

/* As credit counts them. */
static size_t unexpected_bytes(const struct coll_group *group)
{
	size_t bytes = 0;

	for (size_t i = 0; i < COLL_UNEXPECTED_BUCKETS; i++) {
		for (const struct coll_unexpected *at = group->unexpected[i]; at; at = at->next) {
			if (coll_hdr_kind(&at->hdr) == COLL_MSG_DATA)
				bytes += at->len + (at->offset ? 0 : COLL_CREDIT_PER_MESSAGE);
		}
	}
	return bytes;
}

/* The root makes progress, but calls nothing until the other member has come to a halt. */
static void run_ahead(uint32_t per_node, size_t count)
{
	const uint32_t total = 5000;
	struct sim_group **world;
	uint32_t posted;

	sim_open((struct sim_config){
		.seed = count, .size = 2, .per_node = per_node, .idle_members_poll = true });
	world = sim_world();
	do {
		posted = world[1]->posted;
		post_reduces(world[1], count, total);
		sim_settle();
	} while (world[1]->posted > posted);
	cr_assert_lt(posted, total, "nothing slowed it down");
	cr_assert_leq(unexpected_bytes(&world[0]->base.group), world[1]->base.group.credit);
	while (world[0]->succeeded < total) {
		post_reduces(world[0], count, total);
		post_reduces(world[1], count, total);
		sim_advance();
	}
	sim_finish_well(world);
	cr_assert_eq(unexpected_bytes(&world[0]->base.group), 0);
	sim_close();
}

Test(flow, a_member_far_ahead_is_slowed_down_and_the_unexpected_queue_stays_bounded)
{
	for (uint32_t per_node = 1; per_node <= 2; per_node++) {
		run_ahead(per_node, 0);
		run_ahead(per_node, 60);
		run_ahead(per_node, 100);
	}
}

/* Two members that have the credit of a larger group, and send up to 64 KiB eagerly. */
static struct sim_group **open_pair_out_of(uint32_t members, uint32_t per_node)
{
	sim_open((struct sim_config){ .seed = members,
				      .size = 2,
				      .per_node = per_node,
				      .piece = EAGER_BYTES / 2,
				      .credit = coll_credit_for(members),
				      .no_pulls = true,
				      .idle_members_poll = true });
	return sim_world();
}

static const uint32_t group_sizes[] = { 2, 200, 2000 };

Test(flow, at_any_group_size_a_long_message_goes_without_an_rts_and_unread_ones_are_bounded)
{
	for (uint32_t i = 0; i < 2 * coll_countof(group_sizes); i++) {
		uint32_t members = group_sizes[i / 2];
		struct sim_group **world = open_pair_out_of(members, 1 + i % 2);

		post_reduces(world[1], EAGER_BYTES / sizeof(uint32_t), 1);
		sim_settle();
		cr_assert(world[1]->succeeded && !sim.messages[COLL_MSG_RTS]);
		post_reduces(world[1], EAGER_BYTES / sizeof(uint32_t), 60);
		sim_settle();
		cr_assert_lt(world[1]->succeeded, 60);
		cr_assert_leq(unexpected_bytes(&world[0]->base.group),
			      MAX(12 * COLL_MIB / members, 3 * EAGER_BYTES));
		post_reduces(world[0], EAGER_BYTES / sizeof(uint32_t), 60);
		sim_finish_well(world);
		sim_close();
	}
}

Test(flow, at_any_group_size_members_in_step_exchange_eager_messages_without_an_rts)
{
	for (uint32_t i = 0; i < 2 * coll_countof(group_sizes); i++) {
		struct sim_group **world = open_pair_out_of(group_sizes[i / 2], 1 + i % 2);

		for (int calls = 0; calls < 150; calls++) {
			size_t bytes = sim_random(2) ? EAGER_BYTES : sim_random(EAGER_BYTES);

			sim_post_all(world,
				     &(struct sim_call){ FI_COLL_ALLGATHER,
							 .count = bytes / sizeof(uint32_t) });
			sim_finish_well(world);
		}
		cr_assert_eq(sim.messages[COLL_MSG_RTS], 0, "%u members", group_sizes[i / 2]);
		sim_close();
	}
}

Test(flow, sequence_numbers_wrap_at_12_at_31_and_at_32_bits)
{
	static const uint64_t wraps[] = { 1ULL << 12, 1ULL << 31, 1ULL << 32 };

	for (uint32_t i = 0; i < 2 * coll_countof(wraps); i++) {
		struct sim_group **world;

		sim_open((struct sim_config){
			.seed = 30 + i, .size = 5, .per_node = 2, .credit = i % 2 * 3000 });
		world = sim_world();
		for (uint32_t rank = 0; rank < 5; rank++)
			world[rank]->base.group.seq = wraps[i / 2] - 50;
		post_random_calls(world, 100, 80);
		sim_finish_well(world);
		cr_assert_eq(world[0]->base.group.seq, (uint32_t) (wraps[i / 2] + 50));
		sim_close();
	}
}

Test(flow, window_numbers_wrap_in_the_header)
{
	static const enum fi_coll_kind kinds[] = { FI_COLL_BROADCAST, FI_COLL_REDUCE,
						   FI_COLL_ALLTOALLV };
	struct sim_group **world;

	sim_open((struct sim_config){
		.seed = 40, .size = 3, .per_node = 2, .window = 1, .depth = COLL_MAX_DEPTH });
	world = sim_world();
	for (size_t i = 0; i < coll_countof(kinds); i++)
		sim_post_all(world, &(struct sim_call){ kinds[i], .count = 3 << COLL_WINDOW_BITS });
	sim_finish_well(world);
	cr_assert_eq(world[0]->succeeded, coll_countof(kinds));
	sim_close();
}

/* The same delays each time, so that as many messages come early. */
static void run_each_kind(struct sim_group **world)
{
	sim.random = 1;
	sim.now_ns = roundup(sim.now_ns, 1000 * SIM_MS);
	for (uint32_t i = 0; i < 2 * COLL_KIND_COUNT; i++) {
		sim_post_all(world, &(struct sim_call){ i / 2, .count = i % 2 ? 2 : 300 });
		sim_finish_well(world);
	}
	sim_settle();
}

Test(flow, repeated_collectives_allocate_nothing)
{
	struct sim_group **world;
	uint64_t allocations;

	sim_open((struct sim_config){ .seed = 50, .size = 4, .per_node = 2, .window = 128 });
	world = sim_world();
	allocations = sim.allocations;
	for (int i = 0; i < 3; i++)
		run_each_kind(world);
	cr_assert_gt(sim.allocations, allocations);
	allocations = sim.allocations;
	for (int i = 0; i < 10; i++)
		run_each_kind(world);
	cr_assert_eq(sim.allocations - allocations, 0, "%zu allocations",
		     (size_t) (sim.allocations - allocations));
	sim_close();
}
