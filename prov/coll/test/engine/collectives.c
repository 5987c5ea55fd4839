/* SPDX-License-Identifier: BSD-2-Clause */
/* Every algorithm of every collective, run by the real engine over the simulated transports. */
#include <criterion/criterion.h>

#include "engine/group.h"
#include "sim.h"

TestSuite(collectives, .timeout = 120);

/* Returns whether the algorithm was used. */
static bool run_forced(struct sim_group **world, size_t index, const struct sim_call *call)
{
	const uint64_t *calls = &world[0]->base.group.stats[call->kind].algo_calls[index];
	uint64_t before = *calls;

	for (uint32_t rank = 0; rank < sim.config.size; rank++)
		coll_group_force(&world[rank]->base.group, call->kind,
				 coll_algo_at(call->kind, index));
	sim_post_all(world, call);
	sim_finish_well(world);
	return *calls > before;
}

/* Blocks get `block` elements, and vectors `vector`. Returns how many algorithms did not apply. */
static uint32_t run_every_algorithm(struct sim_config config, size_t block, size_t vector,
				    enum sim_operation operation)
{
	struct sim_group **world;
	uint32_t unused = 0;

	sim_open(config);
	world = sim_world();
	for (enum fi_coll_kind kind = 0; kind < COLL_KIND_COUNT; kind++) {
		bool is_vector = kind == FI_COLL_BROADCAST || kind == FI_COLL_ALLREDUCE ||
				 kind == FI_COLL_REDUCE || kind >= FI_COLL_SCAN;

		for (size_t index = 0; coll_algo_at(kind, index); index++) {
			struct sim_call call = sim_random_call(config.size, 0);

			call.kind = kind;
			call.count = is_vector ? vector : block;
			call.operation = operation;
			unused += !run_forced(world, index, &call);
		}
	}
	sim_close();
	return unused;
}

Test(collectives, every_algorithm_is_right_on_101_ranks_of_uneven_nodes)
{
	struct sim_config config = { .seed = 1, .size = 101, .per_node = 8 };

	cr_assert_eq(run_every_algorithm(config, 5, 1001, SIM_SUM), 0);
}

Test(collectives, every_algorithm_is_right_on_100_interleaved_ranks_in_several_windows)
{
	struct sim_config config = {
		.seed = 2, .size = 100, .per_node = 30, .interleaved = true, .window = 2, .depth = 2
	};

	cr_assert_eq(run_every_algorithm(config, 3, 5, SIM_MAX), 0);
}

Test(collectives, every_algorithm_is_right_in_pieces_and_windows_on_both_kinds_of_transport)
{
	static const uint32_t sizes[] = { 1, 2, 3, 5, 8, 11 };

	for (uint32_t i = 0; i < 3 * coll_countof(sizes); i++) {
		uint32_t size = sizes[i / 3], per_node[] = { 1, 4, size };
		struct sim_config config = { .seed = 100 + i,
					     .size = size,
					     .per_node = per_node[i % 3],
					     .window = 100 + 20 * size,
					     .depth = 1 + i % COLL_MAX_DEPTH };
		uint32_t unused = run_every_algorithm(config, 330, 1501, SIM_SUM);

		cr_assert(!unused || i % 3 != 1 || size <= 4);
	}
}

Test(collectives, every_algorithm_is_right_when_results_go_past_the_cache)
{
	struct sim_config config = {
		.seed = 9, .size = 7, .per_node = 4, .stream_results_above = 64
	};

	cr_assert_eq(run_every_algorithm(config, 331, 1501, SIM_SUM), 0);
}

Test(collectives, every_algorithm_is_right_when_a_long_copy_is_left_until_last)
{
	for (uint32_t size = 2; size <= 3; size++) {
		struct sim_config config = {
			.seed = size, .size = size, .per_node = size - 1, .piece = 16 * COLL_KIB
		};

		run_every_algorithm(config, 40000, 40001, SIM_SUM);
		cr_assert_gt(sim.bytes_between_nodes, 0);
	}
}

/* A reduction pulls in steps, so a refusal leaves the rest of the message to be sent. */
Test(collectives, every_algorithm_is_right_when_pulls_are_refused_part_way)
{
	uint64_t resumed = 0;

	for (uint32_t seed = 0; seed < 6; seed++) {
		struct sim_config config = {
			.seed = seed, .size = 2, .per_node = 2, .piece = 16 * COLL_KIB
		};

		run_every_algorithm(config, 70001, 140001, seed % 3);
		resumed += sim.resumed_sends;
	}
	cr_assert_gt(resumed, 0);
}

Test(collectives, an_operation_that_does_not_commute_is_applied_in_rank_order)
{
	for (uint32_t i = 0; i < 6; i++) {
		struct sim_config config = { .seed = 200 + i,
					     .size = 4 + i,
					     .per_node = 1 + i * i % 7,
					     .interleaved = i % 2,
					     .window = i < 3 ? 70 : 0,
					     .depth = 2 };

		/* Those that take operands out of order must have been passed over. */
		cr_assert_gt(run_every_algorithm(config, 100, 403, SIM_ORDERED), 0);
	}
}

Test(collectives, every_algorithm_is_right_with_no_elements_or_fewer_than_ranks)
{
	for (size_t count = 0; count < 3; count++) {
		struct sim_config config = { .seed = 300 + count, .size = 7, .per_node = 4 };

		cr_assert_eq(run_every_algorithm(config, count, count, SIM_SUM), 0);
	}
}

Test(collectives, every_algorithm_is_right_with_messages_short_enough_to_put)
{
	for (uint32_t i = 0; i < 70; i++) {
		struct sim_config config = {
			.seed = 400 + i, .size = 2 + i % 7, .per_node = 8, .piece = 1024
		};

		run_every_algorithm(config, i % 5, i % 40, i % 3);
		cr_assert_gt(sim.messages[COLL_MSG_DATA], 0);
	}
}

static void run_random_calls(struct sim_config config, uint32_t calls, size_t max_count)
{
	struct sim_group **world;

	sim_open(config);
	world = sim_world();
	for (uint32_t i = 0; i < calls; i++) {
		struct sim_call call = sim_random_call(config.size, max_count);

		sim_post_all(world, &call);
	}
	sim_finish_well(world);
	cr_assert_eq(world[config.size - 1]->succeeded, calls);
	sim_close();
}

Test(collectives, the_table_s_choices_are_right_on_128_ranks_in_each_flat_layout)
{
	run_random_calls((struct sim_config){ .seed = 3, .size = 128 }, 10, 80);
	run_random_calls((struct sim_config){ .seed = 4, .size = 128, .per_node = 128 }, 10, 80);
	run_random_calls(
		(struct sim_config){
			.seed = 5, .size = 128, .per_node = 128, .oversubscribed = true },
		10, 80);
}

Test(collectives, the_provider_s_own_windows_cover_a_large_buffer)
{
	static const enum fi_coll_kind kinds[] = { FI_COLL_ALLREDUCE, FI_COLL_ALLTOALL,
						   FI_COLL_GATHERV, FI_COLL_SCAN };
	struct sim_group **world;

	sim_open((struct sim_config){ .seed = 6, .size = 3, .per_node = 3, .piece = 16384 });
	world = sim_world();
	for (size_t i = 0; i < coll_countof(kinds); i++) {
		sim_post_all(world, &(struct sim_call){ .kind = kinds[i], .count = 500009 });
		sim_finish_well(world);
	}
	cr_assert_eq(world[0]->succeeded, coll_countof(kinds));
	sim_close();
}

/* Without a name, the algorithm is the chosen one. */
static uint64_t bytes_between_nodes(uint32_t per_node, bool interleaved, size_t count,
				    const char *name)
{
	struct sim_group **world;

	sim_open((struct sim_config){ .seed = 7,
				      .size = 4 * per_node,
				      .per_node = per_node,
				      .interleaved = interleaved,
				      .piece = 16384 });
	world = sim_world();
	for (uint32_t rank = 0; name && rank < sim.config.size; rank++)
		coll_group_force(&world[rank]->base.group, FI_COLL_ALLREDUCE,
				 coll_algo_find(FI_COLL_ALLREDUCE, name));
	sim_post_all(world, &(struct sim_call){ .kind = FI_COLL_ALLREDUCE, .count = count });
	sim_finish_well(world);
	sim_close();
	return sim.bytes_between_nodes;
}

Test(collectives,
     a_large_allreduce_on_4_nodes_of_8_sends_about_as_much_between_them_as_4_lone_ranks)
{
	const size_t bytes = 512 * COLL_KIB, count = bytes / sizeof(uint32_t);
	uint64_t lone = bytes_between_nodes(1, false, count, NULL);

	/* No allreduce among 4 can send less. */
	cr_assert_eq(lone, 2 * (4 - 1) * bytes);
	for (int interleaved = 0; interleaved < 2; interleaved++) {
		cr_assert_leq(bytes_between_nodes(8, interleaved, count, "two_level_split"), lone);
		cr_assert_leq(bytes_between_nodes(8, interleaved, count, "multi_leader"), lone);
		/* A ring may be quicker, and has each node send the vector just under twice. */
		cr_assert_lt(bytes_between_nodes(8, interleaved, count, NULL), bytes * 4 * 2);
	}
}
