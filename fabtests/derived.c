/* SPDX-License-Identifier: BSD-2-Clause */
/* Duplicates and splits, and the memory that groups leave behind. */

#include <stdio.h>

#include "faults/trouble.h"
#include "fixture_traffic.h"

static void start_duplicate(struct group *parent, struct group *copy)
{
	*copy = (struct group){ .world = parent->world,
				.size = parent->size,
				.rank = parent->rank };
	memcpy(copy->members, parent->members, sizeof(copy->members));
	CHECK_OK(parent->world->ops->duplicate(parent->mc, 0, &copy->mc, request_arm(&copy->join)));
}

/* The parent's ranks that are equal modulo `colors` stay together, in reverse. */
static void start_split(struct group *parent, struct group *part, int colors)
{
	*part = (struct group){ .world = parent->world };
	for (int rank = parent->size - 1; rank >= 0; rank--) {
		if (rank == parent->rank)
			part->rank = part->size;
		if (rank % colors == parent->rank % colors)
			part->members[part->size++] = parent->members[rank];
	}
	CHECK_OK(parent->world->ops->split(parent->mc, parent->rank % colors, -parent->rank, 0,
					   &part->mc, request_arm(&part->join)));
}

static void start_either(struct group *parent, struct group *child, int colors)
{
	if (colors)
		start_split(parent, child, colors);
	else
		start_duplicate(parent, child);
}

static void use_and_close(struct group *group, size_t count)
{
	group_check_membership(group);
	call_run_each(group, count);
	group_close(group);
}

TEST(derived, groups_run_every_collective_small_and_large)
{
	for (int colors = 0; colors < 4; colors++) {
		struct group child;

		start_either(shared_group(), &child, colors);
		group_check_membership(&child);
		call_run_each(&child, 3);
		use_and_close(&child, 20 * KIB);
	}
}

TEST(derived, a_duplicate_waits_for_no_member_and_loses_no_message, .min_ranks = 2)
{
	struct call call = plain_call(FI_COLL_BROADCAST, 5, 0);
	struct group *parent = shared_group(), copy;

	if (job.rank) {
		job_barrier(parent->world);
		progress_for(parent->world, 30);
	}
	start_duplicate(parent, &copy);
	group_check_membership(&copy);
	call_start(&copy, &call);
	if (!job.rank)
		job_barrier(parent->world);
	call_finish(&call);
	use_and_close(&copy, 3);
}

TEST(derived, equal_keys_keep_the_order_and_no_color_leaves_a_member_alone)
{
	struct group *parent = shared_group();
	struct group part = job.rank < 2 ? group_of(RANK(job.rank)) : group_of(EVERYONE & ~3);

	part.world = parent->world;
	part.rank = MAX(job.rank - 2, 0);
	CHECK_OK(parent->world->ops->split(parent->mc, job.rank < 2 ? FI_COLL_NO_COLOR : 7, 5, 0,
					   &part.mc, request_arm(&part.join)));
	use_and_close(&part, 3);
}

TEST(derived, groups_nest_and_outlive_their_parents)
{
	static const int colors[] = { 0, 0, 0, 0, 0, 1, 0, 2, 0, 2 };
	struct group groups[2] = { { .comm_key = "nested" } };

	group_join(shared_endpoint(), &groups[0]);
	for (size_t i = 0; i < COUNT_OF(colors); i++) {
		start_either(&groups[i % 2], &groups[!(i % 2)], colors[i]);
		group_check_membership(&groups[!(i % 2)]);
		group_close(&groups[i % 2]);
		call_run_each(&groups[!(i % 2)], 3);
	}
	group_close(&groups[COUNT_OF(colors) % 2]);
}

TEST(derived, many_are_pending_and_in_use_at_once)
{
	const int count = 100;
	struct group *groups = must_alloc(count * sizeof(*groups));
	struct call *calls = must_alloc(count * sizeof(*calls));

	for (int i = 0; i < count; i++)
		start_either(shared_group(), &groups[i], i % 3);
	for (int i = 0; i < count; i++) {
		int at = job.rank % 2 ? count - 1 - i : i;

		group_check_membership(&groups[at]);
		calls[at] = plain_call(FI_COLL_ALLREDUCE, 1 + at, 0);
		call_start(&groups[at], &calls[at]);
	}
	for (int i = 0; i < count; i++)
		call_finish(&calls[i]);
	for (int i = 0; i < count; i++)
		group_close(&groups[i]);
	free(calls);
	free(groups);
}

/* The fixture fails any test whose CQ has an entry that it did not ask for. */
TEST(derived, a_split_is_in_no_cq_counter_or_statistics)
{
	struct group parent = { 0 }, part;
	struct fi_coll_counters counters;
	struct counters bound = { 0 };

	group_join(endpoint_open(NULL, &(struct world_options){ .before_enable = counters_bind,
								.context = &bound }),
		   &parent);
	for (int i = 0; i < 3; i++) {
		start_split(&parent, &part, 2);
		call_run(&parent, plain_call(FI_COLL_ALLGATHER, 1, 0));
		use_and_close(&part, 1);
	}
	CHECK_OK(parent.world->ops->counters(parent.mc, FI_COLL_ALLGATHER, &counters));
	CHECK_EQ(counters.calls, 3);
	CHECK_EQ(counters.bytes, 3 * sizeof(uint64_t));
	CHECK_EQ(fi_cntr_read(bound.sent), 3 * (1 + STANDARD_KINDS));
	CHECK_EQ(fi_cntr_read(bound.received), 0);
	group_close(&parent);
	counters_close_with(parent.world, &bound);
}

TEST(derived, bad_arguments_are_refused_and_take_no_place_in_the_order)
{
	struct group *parent = shared_group(), copy;
	const struct fi_coll_ops *ops = parent->world->ops;
	struct fid_mc *mc;

	if (!job.rank) {
		CHECK_EQ(ops->duplicate(NULL, 0, &mc, NULL), -FI_EINVAL);
		CHECK_EQ(ops->duplicate(parent->mc, 0, NULL, NULL), -FI_EINVAL);
		CHECK_EQ(ops->duplicate(parent->mc, FI_MORE, &mc, NULL), -FI_EBADFLAGS);
		CHECK_EQ(ops->split(parent->mc, -2, 0, 0, &mc, NULL), -FI_EINVAL);
		CHECK_EQ(ops->split(parent->mc, 0, 0, FI_MORE, &mc, NULL), -FI_EBADFLAGS);
	}
	start_duplicate(parent, &copy);
	use_and_close(&copy, 1);
}

TEST(derived, an_abort_breaks_one_group_whose_later_children_fail)
{
	struct group copy, grandchild, late, shrunk = group_of(EVERYONE);

	start_duplicate(shared_group(), &copy);
	group_check_joined(&copy);
	start_duplicate(&copy, &grandchild);
	job_barrier(copy.world);
	if (!job.rank)
		CHECK_OK(copy.world->ops->abort(copy.mc));
	CHECK_EQ(failed_barrier(&copy).err, FI_ECANCELED);
	for (int colors = 0; colors < 2; colors++) {
		start_either(&copy, &late, colors);
		CHECK_EQ(group_wait_join(&late), FI_ECANCELED);
		group_close(&late);
	}
	start_shrink(&copy, &shrunk);
	use_and_close(&shrunk, 3);
	use_and_close(&grandchild, 3);
	call_run_each(shared_group(), 3);
	group_close(&copy);
}

TEST(derived, closing_the_parent_cancels_a_pending_split, .min_ranks = 2)
{
	struct group parent, part;

	team_join(shared_endpoint(), &parent);
	if (job.rank)
		job_barrier(parent.world);
	start_split(&parent, &part, 1);
	if (!job.rank) {
		group_close(&parent);
		CHECK_EQ(group_wait_join(&part), FI_ECANCELED);
		job_barrier(parent.world);
	}
	CHECK_EQ(group_wait_join(&part) ?: failed_barrier(&part).err, FI_ECANCELED);
	job_barrier(parent.world);
	group_close(&part);
	group_close(&parent);
}

TEST(fault_recovery, a_split_names_the_dead_by_its_own_ranks, .ranks = 4)
{
	struct group parent, part, survivors = { .size = 3, .members = { 3, 2, 0 } };

	team_open(&parent);

	start_split(&parent, &part, 1);
	group_check_joined(&part);
	job_barrier(parent.world);
	group_close(&parent);
	lose(1, SIGKILL);
	failed_barrier(&part);
	CHECK_EQ(failed_ranks(&part), RANK(2));
	start_shrink(&part, &survivors);
	use_and_close(&survivors, 100);
	team_close(&part);
}

/* The smallest leak is 32 bytes a cycle. Queues and caches may still grow by a little. */
static void check_level(void (*cycle)(int), int cycles)
{
	const int warm_up = 2000;
	size_t before = 0;

	for (int i = 0; i < warm_up + cycles; i++) {
		if (i == warm_up)
			before = heap_in_use();
		cycle(i);
	}
	CHECK_THAT(heap_in_use() < before + 16 * (size_t) cycles, "the heap grew by %zu bytes",
		   heap_in_use() - before);
}

static void duplicate_and_close(int cycle)
{
	struct group child;

	start_either(shared_group(), &child, cycle % 100 == 50);
	group_check_joined(&child);
	if (cycle % 10 == 0)
		call_run(&child, plain_call(FI_COLL_ALLREDUCE, 2, 0));
	group_close(&child);
}

TEST(churn, duplicates_leave_memory_level, .seconds = 180)
{
	check_level(duplicate_and_close, 100000);
}

static void join_shrink_and_close(int cycle)
{
	struct group group = { 0 }, shrunk = group_of(EVERYONE);
	char key[32];

	snprintf(key, sizeof(key), "cycle %d", cycle);
	group.comm_key = key;
	group_join(shared_endpoint(), &group);
	start_shrink(&group, &shrunk);
	group_check_joined(&shrunk);
	group_close(&shrunk);
	group_close(&group);
}

TEST(churn, joins_and_shrinks_with_ever_new_keys_leave_memory_level, .seconds = 180)
{
	check_level(join_shrink_and_close, 5000);
}
