/* SPDX-License-Identifier: BSD-2-Clause */
/* The paths that name duplicates, and messages that come before their duplicate is made. */
#include <criterion/criterion.h>

#include "engine/credit.h"
#include "engine/duplicate.h"
#include "engine/failure.h"
#include "engine/group.h"
#include "sim.h"

#define MEMBERS 3
#define GROUPS 8

TestSuite(duplicates, .timeout = 120);

/* In the engine alone: it only borrows its parent's roster. */
static struct sim_group *duplicate(struct sim_group *parent)
{
	struct sim_group *group = sim_alloc(sizeof(*group));
	struct coll_group *old = &parent->base.group, *new = &group->base.group;
	struct coll_shape shape;

	group->member = parent->member;
	group->base.ctx = parent->base.ctx;
	group->base.roster = parent->base.roster;
	cr_assert_eq(coll_group_open(new, old->engine, MEMBERS, coll_group_rank(old)), 0);
	cr_assert_eq(coll_group_make_duplicate(new, old), 0);
	cr_assert_eq(coll_shape_derive(&shape, &old->chooser.shape, MEMBERS, coll_group_rank(old),
				       NULL, NULL),
		     0);
	coll_group_start(new, &shape);
	return group;
}

static void close_duplicate(struct sim_group *group)
{
	coll_group_close(&group->base.group);
	free(group);
}

static struct sim_group **open_world(uint32_t seed)
{
	sim_open((struct sim_config){
		.seed = seed, .size = MEMBERS, .per_node = 2, .idle_members_poll = true });
	return sim_world();
}

Test(duplicates, each_of_three_generations_has_paths_of_its_own_until_they_run_out)
{
	static const uint32_t most[] = { (1 << 20) - 1, 255, 15, 0 };
	struct coll_group *parent = sim_alloc(sizeof(*parent));
	uint32_t above = UINT32_MAX;

	for (size_t generation = 0; generation < coll_countof(most); generation++) {
		uint32_t last = parent->path, path;

		for (parent->duplicates = 0; (path = coll_duplicate_next_path(parent));
		     parent->duplicates++) {
			if (path <= last || path >= above)
				cr_assert_fail("path %x after %x", path, last);
			last = path;
		}
		cr_assert_eq(parent->duplicates, most[generation]);
		parent->duplicates = 1;
		above = coll_duplicate_next_path(parent);
		parent->duplicates = 0;
		parent->path = coll_duplicate_next_path(parent);
	}
	free(parent);
}

Test(duplicates, a_name_is_kept_by_its_nearest_ancestor_unless_it_has_been_closed)
{
	struct sim_group *root = open_world(0)[0], *child = duplicate(root);
	struct coll_group *group = &root->base.group;
	uint32_t path = child->base.group.path, origin = group->origin;
	uint32_t sibling = coll_duplicate_next_path(group);
	uint32_t grandchild = coll_duplicate_next_path(&child->base.group);

	cr_assert_eq(coll_engine_group_at(group->engine, origin, path), &child->base.group);
	cr_assert_eq(coll_duplicate_keeper(group->engine, origin, sibling), group);
	cr_assert_eq(coll_duplicate_keeper(group->engine, origin, sibling | 0x11), group);
	cr_assert_eq(coll_duplicate_keeper(group->engine, origin, grandchild), &child->base.group);
	cr_assert_null(coll_duplicate_keeper(group->engine, origin + 100, sibling));
	close_duplicate(child);
	cr_assert_null(coll_engine_group_at(group->engine, origin, path));
	cr_assert_null(coll_duplicate_keeper(group->engine, origin, path));
	cr_assert_null(coll_duplicate_keeper(group->engine, origin, grandchild));
	sim_close();
}

Test(duplicates, a_member_may_use_a_tree_of_them_before_the_others_have_made_any)
{
	static const uint32_t parents[GROUPS] = { 0, 0, 1, 0, 2, 1, 3, 2 };

	for (uint32_t seed = 0; seed < 60; seed++) {
		struct sim_group *groups[GROUPS][MEMBERS];
		struct sim_call calls[GROUPS];

		memcpy(groups[0], open_world(seed), sizeof(*groups));
		for (uint32_t i = 0; i < GROUPS; i++)
			calls[i] = sim_random_call(MEMBERS, 100);
		for (uint32_t turn = 0; turn < MEMBERS; turn++) {
			uint32_t rank = (seed + turn) % MEMBERS;

			for (uint32_t i = 0; i < GROUPS; i++) {
				if (i)
					groups[i][rank] = duplicate(groups[parents[i]][rank]);
				cr_assert_eq(sim_post(groups[i][rank], &calls[i]), 0);
				sim_step();
			}
			sim_settle();
		}
		for (uint32_t i = 0; i < GROUPS; i++)
			sim_finish_well(groups[i]);
		for (uint32_t i = MEMBERS; i < GROUPS * MEMBERS; i++)
			close_duplicate(groups[i / MEMBERS][i % MEMBERS]);
		sim_close();
	}
}

Test(duplicates, a_root_that_uses_one_after_another_is_slowed_down)
{
	const struct sim_call call = { FI_COLL_BROADCAST, .count = 4 };
	struct sim_group **world = open_world(0), *groups[MEMBERS];
	uint32_t ahead = 0;

	for (;; ahead++) {
		cr_assert_leq(ahead, COLL_MOST_DUPLICATES_AHEAD);
		groups[0] = duplicate(world[0]);
		cr_assert_eq(sim_post(groups[0], &call), 0);
		sim_settle();
		if (!groups[0]->succeeded)
			break;
		close_duplicate(groups[0]);
	}
	for (uint32_t i = 0; i <= ahead; i++) {
		for (uint32_t rank = 1; rank < MEMBERS; rank++) {
			groups[rank] = duplicate(world[rank]);
			cr_assert_eq(sim_post(groups[rank], &call), 0);
		}
		sim_settle();
		for (uint32_t rank = 1; rank < MEMBERS; rank++) {
			cr_assert_eq(groups[rank]->succeeded, 1);
			close_duplicate(groups[rank]);
		}
	}
	cr_assert_eq(groups[0]->succeeded, 1);
	close_duplicate(groups[0]);
	groups[0] = duplicate(world[0]);
	cr_assert_eq(sim_post(groups[0], &call), 0);
	sim_settle();
	cr_assert_eq(groups[0]->succeeded, 1, "the debt outlasted the others' catching up");
	close_duplicate(groups[0]);
	sim_close();
}

/* Rank 0 makes its duplicate and waits in a barrier. Then the parent breaks, before or after. */
static uint32_t cause_after_abort(bool others_are_in_time)
{
	struct sim_group **world = open_world(0), *groups[MEMBERS] = { 0 };
	uint32_t cause;

	for (uint32_t rank = 0; rank < (others_are_in_time ? MEMBERS : 1); rank++)
		groups[rank] = duplicate(world[rank]);
	cr_assert_eq(sim_post(groups[0], &(struct sim_call){ 0 }), 0);
	sim_settle();
	coll_group_request_abort(&world[1]->base.group);
	sim_settle();
	for (uint32_t rank = 1; rank < MEMBERS; rank++) {
		groups[rank] = groups[rank] ?: duplicate(world[rank]);
		cr_assert_eq(sim_post(groups[rank], &(struct sim_call){ 0 }), 0);
	}
	sim_finish();
	cause = groups[0]->fault.cause;
	for (uint32_t rank = 0; rank < MEMBERS; rank++) {
		cr_assert_eq(groups[rank]->fault.cause, cause);
		close_duplicate(groups[rank]);
	}
	sim_close();
	return cause;
}

Test(duplicates, one_outlives_its_parent_s_failure_unless_a_member_makes_it_after_that)
{
	cr_assert_eq(cause_after_abort(true), 0);
	cr_assert_eq(cause_after_abort(false), COLL_CAUSE_ABORTED);
}
