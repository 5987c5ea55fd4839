/* SPDX-License-Identifier: BSD-2-Clause */
/* The rounds of a join in which the members of each node come to hold one segment. */
#include <criterion/criterion.h>

#include "group/node.h"
#include "sim.h"

#define MEMBERS 8
#define PER_NODE 4
#define RUNS 40

TestSuite(nodes, .timeout = 120);

static void open_job(uint32_t seed)
{
	sim_open((struct sim_config){ .seed = seed, .size = MEMBERS, .per_node = PER_NODE });
}

/* Joins the whole job. Only the members in the mask may be without their node's shared memory. */
static void expect_loners(uint32_t loners)
{
	struct sim_group **world = sim_world();

	for (uint32_t pair = 0; pair < MEMBERS * MEMBERS; pair++) {
		uint32_t rank = pair / MEMBERS, other = pair % MEMBERS;
		const struct coll_group *group = &world[rank]->base.group;
		bool shares = rank / PER_NODE == other / PER_NODE &&
			      !(loners & (1U << rank | 1U << other));

		sim_require(rank == other ||
				    shares == (group->members[other].peer->transport ==
					       group->engine->transports[COLL_TRANSPORT_LOCAL]),
			    "rank %u has the wrong transport for rank %u", rank, other);
	}
	sim_post_all(world, &(struct sim_call){ FI_COLL_ALLTOALL, .count = 40 });
	sim_finish_well(world);
}

Test(nodes, each_node_makes_one_segment_which_later_groups_of_its_members_use_too)
{
	static const uint32_t some[] = { 6, 3, 1, 5 };

	for (uint32_t seed = 0; seed < RUNS; seed++) {
		struct sim_group *groups[coll_countof(some)];

		open_job(seed);
		expect_loners(0);
		expect_loners(0);
		for (size_t i = 0; i < coll_countof(some); i++)
			groups[i] =
				sim_join(&sim.members[some[i]], some, coll_countof(some), false);
		sim_finish();
		sim_post_all(groups, &(struct sim_call){ FI_COLL_ALLGATHER, .count = 40 });
		sim_finish_well(groups);
		cr_assert_eq(sim.segment_count, MEMBERS / PER_NODE);
		sim_close();
	}
}

Test(nodes, a_member_that_cannot_attach_is_left_out_alone_and_taken_in_once_it_can)
{
	for (uint32_t seed = 0; seed < RUNS; seed++) {
		uint32_t loner = seed % 2 * PER_NODE + 1 + seed % (PER_NODE - 1);

		open_job(seed);
		sim.members[loner].cannot_attach = true;
		expect_loners(1U << loner);
		cr_assert_eq(sim.segment_count, MEMBERS / PER_NODE);
		expect_loners(1U << loner);
		sim.members[loner].cannot_attach = false;
		expect_loners(0);
		sim_close();
	}
}

Test(nodes, the_next_member_leads_when_a_leader_cannot_make_a_segment)
{
	for (uint32_t seed = 0; seed < RUNS; seed++) {
		uint32_t failing = 1 + seed % PER_NODE;

		open_job(seed);
		for (uint32_t rank = 0; rank < failing; rank++)
			sim.members[rank].cannot_create = true;
		expect_loners((1U << failing) - 1);
		sim_close();
	}
}

/* Each member lets go of unused segments at random, so they come to hold different ones. */
Test(nodes, members_agree_on_a_segment_whichever_old_ones_each_has_kept)
{
	for (uint32_t seed = 0; seed < RUNS; seed++) {
		open_job(seed);
		for (int round = 0; round < 6; round++) {
			struct sim_group **world = sim_world();

			for (uint32_t rank = 0; rank < MEMBERS; rank++)
				sim_leave(world[rank]);
		}
		expect_loners(0);
		cr_assert_gt(sim.segment_count, MEMBERS / PER_NODE);
		sim_close();
	}
}

Test(nodes, rounds_that_settle_nothing_end_in_an_error)
{
	const struct coll_segment_record records[] = { { .segment = 1 }, { .segment = 0 } };
	struct coll_node_setup node = { .size = 2,
					.node_of = (uint32_t[]){ 0, 0 },
					.sites = (struct coll_site[2]){ { { 0 } } } };
	int ret = 0;

	for (int round = 0; round < 100 && !ret; round++)
		ret = coll_node_finish_round(&node, records);
	cr_assert_eq(ret, -FI_EIO);
}
