/* SPDX-License-Identifier: BSD-2-Clause */
/* Address sets keep the order of fi_av_set(3). A set's order shows in the group that it makes. */
#include "fixture_traffic.h"

/* A set, and a plain list of what it should hold. */
struct model {
	struct fid_av_set *set;
	int size;
	uint8_t members[MAX_RANKS];
};

static struct model model_open(struct world *world, int first, int step, int size)
{
	struct model model = { .size = size };

	for (int i = 0; i < size; i++)
		model.members[i] = first + i * step;
	model.set = set_open(world, model.members, size, NULL);
	return model;
}

static bool holds(const struct model *model, int member)
{
	return memchr(model->members, member, model->size);
}

static void append(struct model *model, int member)
{
	if (!holds(model, member))
		model->members[model->size++] = member;
}

static void keep_if(struct model *model, const struct model *other, bool held)
{
	struct model before = *model, filter = *other;

	model->size = 0;
	for (int i = 0; i < before.size; i++)
		if (holds(&filter, before.members[i]) == held)
			append(model, before.members[i]);
}

static void check_model(struct world *world, const struct model *model)
{
	struct group group = { .size = model->size };
	fi_addr_t addr;

	if (!holds(model, job.rank)) {
		CHECK_EQ(fi_join_collective(world->ep, FI_ADDR_NOTAVAIL, model->set, 0, &group.mc,
					    NULL),
			 -FI_EINVAL);
		return;
	}
	memcpy(group.members, model->members, sizeof(group.members));
	CHECK_OK(fi_av_set_addr(model->set, &addr));
	CHECK_OK(group_post_join(world, &group, model->set, addr));
	group_check_membership(&group);
	call_run(&group, plain_call(FI_COLL_GATHER, 2, group.size - 1));
	call_run(&group, plain_call(FI_COLL_BROADCAST, 2, group.size / 2));
	group_close(&group);
}

static void check_and_close(struct world *world, struct model model)
{
	check_model(world, &model);
	CHECK_OK(fi_close(&model.set->fid));
}

enum operation {
	UNION,
	INTERSECT,
	DIFF,
	OPERATIONS
};

static void operate(enum operation operation, struct model *to, const struct model *from)
{
	if (operation == UNION) {
		CHECK_OK(fi_av_set_union(to->set, from->set));
		for (int i = 0; i < from->size; i++)
			append(to, from->members[i]);
		return;
	}
	CHECK_OK((operation == DIFF ? fi_av_set_diff : fi_av_set_intersect)(to->set, from->set));
	keep_if(to, from, operation == INTERSECT);
}

TEST(sets, a_reversed_set_has_its_roots_in_reverse)
{
	struct world *world = shared_endpoint();
	struct group group = { .size = job.size };

	for (int i = 0; i < job.size; i++)
		group.members[i] = job.size - 1 - i;
	group_join(world, &group);
	for (int root = 0; root < job.size; root++)
		for (enum fi_coll_kind kind = 0; kind < STANDARD_KINDS; kind++)
			if (kind_has_root(kind) || !root)
				call_run(&group, plain_call(kind, 3, root));
	group_close(&group);
}

static struct world *open_with_av(enum fi_av_type type)
{
	struct fi_info *hints = endpoint_hints(FI_COLLECTIVE);

	hints->domain_attr->av_type = type;
	return endpoint_open_or_skip(hints, NULL);
}

static struct model model_from(struct world *world, struct fi_av_set_attr attr, int first, int step)
{
	struct model model = { 0 };

	for (int member = first; member < job.size; member += step)
		append(&model, member);
	CHECK_OK(fi_av_set(world->av, &attr, &model.set, NULL));
	return model;
}

static const struct fi_av_set_attr universe = { .start_addr = FI_ADDR_NOTAVAIL,
						.end_addr = FI_ADDR_NOTAVAIL,
						.flags = FI_UNIVERSE };

TEST(sets, a_table_gives_ranges_strides_and_the_universe)
{
	struct world *world = open_with_av(FI_AV_TABLE);

	if (!world)
		return;
	check_and_close(world, model_from(world, universe, 0, 1));
	for (int stride = 1; stride <= 3; stride++) {
		for (int start = 0; start < MIN(2, job.size); start++) {
			struct fi_av_set_attr range = { .count = job.size,
							.start_addr = start,
							.end_addr = job.size - 1,
							.stride = stride };

			check_and_close(world, model_from(world, range, start, stride));
		}
	}
	endpoint_close(world);
}

TEST(sets, a_map_gives_inserted_members_and_the_universe)
{
	struct world *world = open_with_av(FI_AV_MAP);

	if (!world)
		return;
	check_and_close(world, model_from(world, universe, 0, 1));
	check_and_close(world, model_open(world, job.size - 1, -1, job.size));
	endpoint_close(world);
}

TEST(sets, an_empty_set_works_as_either_operand)
{
	struct world *world = shared_endpoint();

	for (enum operation operation = 0; operation < OPERATIONS; operation++) {
		for (int empty = 0; empty < 2; empty++) {
			struct model to = model_open(world, job.size - 1, -1, empty ? 0 : job.size);
			struct model from =
				model_open(world, job.size - 1, -1, empty ? job.size : 0);

			operate(operation, &to, &from);
			check_and_close(world, to);
			check_and_close(world, from);
		}
	}
}

TEST(sets, a_set_works_as_both_operands)
{
	struct world *world = shared_endpoint();

	for (enum operation operation = 0; operation < OPERATIONS; operation++) {
		struct model model = model_open(world, job.size - 1, -1, job.size);

		operate(operation, &model, &model);
		check_and_close(world, model);
	}
}

/* Inserts members, twice too, and removes members, absent ones too. */
static void edit(struct world *world, struct model *model, uint64_t seed)
{
	for (int step = 0; step < job.size + 1; step++) {
		uint64_t random = mix(seed, step);
		struct model one = { .size = 1, .members = { (random >> 8) % job.size } };
		fi_addr_t addr = world->addrs[one.members[0]];
		bool removes = random % 4 == 0;

		CHECK_OK((removes ? fi_av_set_remove : fi_av_set_insert)(model->set, addr));
		if (removes)
			keep_if(model, &one, false);
		else
			append(model, one.members[0]);
	}
}

TEST(sets, seeded_edits_and_operations_keep_the_order)
{
	struct world *world = shared_endpoint();
	struct model models[] = { model_open(world, 0, 1, 0), model_open(world, 0, 1, 0) };

	for (unsigned int round = 0; round < (job.rounds ?: 12); round++) {
		for (int i = 0; i < 2; i++)
			edit(world, &models[i], mix(job.seed, 2 * round + i));
		operate(round % OPERATIONS, &models[round % 2], &models[1 - round % 2]);
		check_model(world, &models[round % 2]);
	}
	check_and_close(world, models[0]);
	check_and_close(world, models[1]);
}
