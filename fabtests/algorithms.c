/* SPDX-License-Identifier: BSD-2-Clause */
/* Every algorithm, forced by a call or by a rules file, against the serial reference. */
#include <stdio.h>
#include <stdlib.h>

#include "fixture_process.h"
#include "fixture_traffic.h"

static uint64_t calls_of(struct group *group, enum fi_coll_kind kind, size_t index)
{
	const char *name;
	uint64_t calls;

	CHECK_OK(group->world->ops->algorithm(group->mc, kind, index, &name, &calls));
	return calls;
}

/* Returns whether the call ran with the index-th algorithm. */
static bool runs_with(struct group *group, struct call call, size_t index)
{
	uint64_t before = calls_of(group, call.kind, index);

	call_run(group, call);
	return calls_of(group, call.kind, index) > before;
}

static void for_each_algorithm(struct group *group,
			       void (*run)(struct group *group, enum fi_coll_kind kind,
					   size_t index))
{
	for (enum fi_coll_kind kind = 0; kind < ALL_KINDS; kind++) {
		CHECK(algorithm_name(group, kind, 0));
		for (size_t index = 0; algorithm_force(group, kind, index); index++)
			run(group, kind, index);
	}
}

/* Below the group's size, in a flag's line, in a slot, in several eager pieces, and beyond. */
static void run_at_each_size(struct group *group, enum fi_coll_kind kind, size_t index)
{
	static const size_t counts[] = { 0, 1, 7, 131, 2053, 8501, 35003 };

	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		struct call call = plain_call(kind, counts[i], (i + index) % group->size);

		/* Where each member has a block, all of them together make up the largest size. */
		if (i + 1 == COUNT_OF(counts) && kind_has_blocks(kind))
			call.count = call.count * 2 / MAX(group->size, 2);
		call.in_place = (i + index + job.seed) % 2;
		call_run(group, call);
	}
}

TEST(algorithms, each_is_right_at_sizes_on_both_sides_of_every_limit)
{
	for_each_algorithm(shared_group(), run_at_each_size);
}

static void run_short_floats(struct group *group, enum fi_coll_kind kind, size_t index)
{
	for (int i = 0; kind_reduces(kind) && i < 4; i++)
		call_run(group, (struct call){ .kind = kind,
					       .count = i % 2 ? 9001 : 2,
					       .datatype = FI_COLL_FLOAT16 + (i + index) % 4,
					       .op = FI_SUM,
					       .root = index % group->size,
					       .in_place = i / 2 });
}

TEST(algorithms, each_sums_short_floats)
{
	for_each_algorithm(shared_group(), run_short_floats);
}

static struct user_op matrices = { multiply_matrices, 9 };
static enum fi_op matrices_handle;

static void run_order_sensitive(struct group *group, enum fi_coll_kind kind, size_t index)
{
	struct call call = { .kind = kind, .count = 23, .root = index % group->size };

	if (!kind_reduces(kind))
		return;
	call.datatype = FI_INT16;
	call.op = FI_LXOR;
	call_run(group, call);
	call.datatype = FI_FLOAT;
	call.op = kind < FI_COLL_SCAN ? FI_COLL_AVG : FI_SUM;
	call_run(group, call);
	call.user = &matrices;
	call.op = matrices_handle;
	call_run(group, call);
}

TEST(algorithms, each_finishes_averages_and_logical_values_and_keeps_rank_order)
{
	struct world *world = shared_endpoint();

	CHECK_OK(world->ops->op_create(world->ep, matrices.fn, matrices.element_size, 0, &matrices,
				       &matrices_handle));
	for_each_algorithm(shared_group(), run_order_sensitive);
	CHECK_OK(world->ops->op_free(world->ep, matrices_handle));
}

static void check_it_runs(struct group *group, enum fi_coll_kind kind, size_t index)
{
	CHECK_THAT(runs_with(group, plain_call(kind, 9, 1), index), "%s did not use %s",
		   kind_name(kind), algorithm_name(group, kind, index));
}

TEST(rules, forcing_takes_effect_for_each_algorithm_on_uneven_nodes, .ranks = 6)
{
	setting("SHM", "1");
	setting_nodes("aababa");
	CHECK_OK(setenv("HWLOC_SYNTHETIC", "package:2 pu:2", 1));
	for_each_algorithm(shared_group(), check_it_runs);
}

TEST(algorithms, forcing_refuses_an_unknown_name_and_null_returns_to_the_table)
{
	struct call call = plain_call(FI_COLL_ALLREDUCE, 1, 0);
	struct group group = { 0 };
	size_t usual = 0;

	group_join(shared_endpoint(), &group);
	while (!runs_with(&group, call, usual))
		usual++;
	CHECK_EQ(group.world->ops->force_algorithm(group.mc, call.kind, "no_such_algorithm"),
		 -FI_EINVAL);
	CHECK(runs_with(&group, call, usual));
	CHECK(algorithm_force(&group, call.kind, !usual));
	CHECK(runs_with(&group, call, !usual));
	CHECK_OK(group.world->ops->force_algorithm(group.mc, call.kind, NULL));
	CHECK(runs_with(&group, call, usual));
	group_close(&group);
}

TEST(algorithms, forcing_one_group_leaves_another_of_the_same_members_alone)
{
	struct call call = plain_call(FI_COLL_ALLREDUCE, 1, 0);
	struct group plain = { 0 }, forced = { 0 };
	size_t usual = 0;

	group_join(shared_endpoint(), &plain);
	while (!runs_with(&plain, call, usual))
		usual++;
	group_start_join(shared_endpoint(), &forced);
	CHECK(algorithm_force(&forced, call.kind, !usual));
	group_check_joined(&forced);
	CHECK(runs_with(&forced, call, !usual));
	CHECK(runs_with(&plain, call, usual));
	group_close(&forced);
	group_close(&plain);
}

/* A window holds up to 2 MiB for each member, and two are in flight: this makes a third. */
static void run_over_several_windows(struct group *group, enum fi_coll_kind kind, size_t index)
{
	size_t count = (4 * MIB + 40008) / sizeof(uint64_t);
	struct call call = plain_call(kind, count, index % group->size);

	call.count *= kind_has_blocks(kind) ? 1 : group->size;
	call.in_place = (index + job.seed) % 2;
	call_run(group, call);
}

TEST(windows, each_algorithm_is_right_over_several, .seconds = 300)
{
	for_each_algorithm(shared_group(), run_over_several_windows);
}

/* Returns false once no collective has an index-th algorithm. */
static bool check_rules_pick(size_t index)
{
	struct group *forced = shared_group(), ruled = { 0 };
	char text[2048] = "";
	size_t length = 0;

	for (enum fi_coll_kind kind = 0; kind < ALL_KINDS; kind++)
		if (algorithm_name(forced, kind, index))
			length += snprintf(text + length, sizeof(text) - length, "%s * * %s\n",
					   kind_name(kind), algorithm_name(forced, kind, index));
	if (!length)
		return false;
	group_join(open_with_rules(text), &ruled);
	for (enum fi_coll_kind kind = 0; kind < ALL_KINDS; kind++) {
		struct call call = plain_call(kind, 70, job.size - 1);

		if (!algorithm_force(forced, kind, index))
			continue;
		CHECK_EQ(runs_with(&ruled, call, index), runs_with(forced, call, index));
		CHECK_OK(forced->world->ops->force_algorithm(forced->mc, kind, NULL));
	}
	group_close(&ruled);
	endpoint_close(ruled.world);
	return true;
}

TEST(rules, a_file_picks_each_algorithm_where_forcing_does)
{
	size_t index = 0;

	while (check_rules_pick(index))
		index++;
	CHECK(index > 1);
}

static size_t index_of(struct group *group, enum fi_coll_kind kind, const char *name)
{
	size_t index = 0;

	for (; algorithm_name(group, kind, index); index++)
		if (!strcmp(algorithm_name(group, kind, index), name))
			return index;
	FAIL("%s has no algorithm %s", kind_name(kind), name);
}

TEST(rules, spellings_that_mean_the_same_join_and_hold_to_their_ranges)
{
	static const char *const spellings[] = {
		"allreduce 1000- * flat\nallreduce * 0-64K ring\nallreduce * * "
		"recursive_doubling\n",
		("\xef\xbb\xbf# mine\r\n\r\nALLREDUCE\t1000-\t*\tFlat\r\n"
		 "AllReduce * 0-64KiB RING # small\r\n  allreduce  *  *  recursive_doubling"),
		"allreduce 1000- * flat\nallreduce * 0-64k ring\n\nallreduce * * "
		"recursive_doubling\n",
	};
	enum fi_coll_kind kind = FI_COLL_ALLREDUCE;
	struct group group = { 0 };

	group_join(open_with_rules(spellings[job.rank % COUNT_OF(spellings)]), &group);
	CHECK(runs_with(&group, plain_call(kind, 8192, 0), index_of(&group, kind, "ring")));
	CHECK(runs_with(&group, plain_call(kind, 8193, 0),
			index_of(&group, kind, "recursive_doubling")));
	group_close(&group);
	endpoint_close(group.world);
}

TEST(rules, members_whose_rules_differ_fail_to_join, .min_ranks = 2)
{
	struct world *world = open_with_rules(job.rank == 1 ? "allreduce * * ring\n" : "");
	struct group group = { 0 };

	group_start_join(world, &group);
	CHECK_EQ(group_wait_join(&group), FI_EINVAL);
	CHECK_THAT(strstr(group.join.text, "rank ") && (strcasestr(group.join.text, "rules") ||
							strstr(group.join.text, "settings")),
		   "the error says: %s", group.join.text);
	job_barrier(world);
	group_close(&group);
	endpoint_close(world);
}

TEST(rules, a_bad_line_is_named_by_file_and_line)
{
	static const char *const cases[][2] = {
		{ "allreduce * * ring\nallreduse * * ring\n", "my.rules:2: " },
		{ "# comment\r\n\r\nallreduce * * no_such_algorithm\r\n", "my.rules:3: " },
		{ "allreduce * 64Q ring\n", "my.rules:1: " },
		{ "allreduce 8-2 * ring\n", "my.rules:1: " },
		{ "\nallreduce * ring", "my.rules:2: " },
	};
	struct world *world = shared_endpoint();

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		char *folder = use_rules(cases[i][0]);

		check_endpoint_refused(world, cases[i][1]);
		scratch_remove(folder);
	}
	check_endpoint_refused(world, "my.rules: No such file");
}
