/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins and closes groups, and keeps the endpoint and the group that tests share. */
#include "fixture_endpoint.h"

static struct world *kept_endpoint;
static struct group kept_group;

struct fid_av_set *set_open(struct world *world, const uint8_t *members, int size,
			    const char *comm_key)
{
	struct fi_av_set_attr attr = { .start_addr = FI_ADDR_NOTAVAIL,
				       .end_addr = FI_ADDR_NOTAVAIL,
				       .comm_key = (uint8_t *) comm_key,
				       .comm_key_size = comm_key ? strlen(comm_key) : 0 };
	struct fid_av_set *set = NULL;

	CHECK_OK(fi_av_set(world->av, &attr, &set, NULL));
	for (int i = 0; i < size; i++)
		CHECK_OK(fi_av_set_insert(set, world->addrs[members[i]]));
	return set;
}

static void find_own_place(struct world *world, struct group *group)
{
	const uint8_t *own;

	if (!group->size)
		for (; group->size < job.size; group->size++)
			group->members[group->size] = group->size;
	own = memchr(group->members, job.rank, group->size);
	group->rank = own ? own - group->members : -1;
	group->world = world;
	group->mc = NULL;
}

int group_post_join(struct world *world, struct group *group, struct fid_av_set *set,
		    fi_addr_t coll_addr)
{
	find_own_place(world, group);
	if (group->rank < 0)
		return 0;
	return fi_join_collective(world->ep, coll_addr, set, group->flags, &group->mc,
				  request_arm(&group->join));
}

void group_start_join(struct world *world, struct group *group)
{
	struct fid_av_set *set;

	find_own_place(world, group);
	set = set_open(world, group->members, group->size, group->comm_key);
	CHECK_OK(group_post_join(world, group, set, FI_ADDR_NOTAVAIL));
	CHECK_OK(fi_close(&set->fid));
}

int group_wait_join(struct group *group)
{
	if (group->rank < 0)
		return 0;
	while (!group->join.done)
		progress_eq(group->world->eq);
	CHECK(group->join.fid == &group->mc->fid);
	group->addr = fi_mc_addr(group->mc);
	return group->join.err;
}

void group_check_joined(struct group *group)
{
	CHECK_THAT(!group_wait_join(group), "the join failed with %d: %s", group->join.err,
		   group->join.text);
}

void group_check_membership(struct group *group)
{
	size_t size, rank;

	group_check_joined(group);
	CHECK_OK(group->world->ops->group_size(group->mc, &size));
	CHECK_OK(group->world->ops->group_rank(group->mc, &rank));
	CHECK_EQ(size, group->size);
	CHECK_EQ(rank, group->rank);
}

void group_join(struct world *world, struct group *group)
{
	group_start_join(world, group);
	group_check_joined(group);
}

void group_close(struct group *group)
{
	if (group->mc)
		CHECK_OK(fi_close(&group->mc->fid));
	group->mc = NULL;
}

const char *algorithm_name(struct group *group, enum fi_coll_kind kind, size_t index)
{
	const char *name = NULL;
	uint64_t calls;
	int ret = group->world->ops->algorithm(group->mc, kind, index, &name, &calls);

	CHECK(ret == -FI_ENODATA || (!ret && name));
	return ret ? NULL : name;
}

bool algorithm_force(struct group *group, enum fi_coll_kind kind, size_t index)
{
	const char *name = algorithm_name(group, kind, index);

	CHECK_OK(group->world->ops->force_algorithm(group->mc, kind, name));
	return name;
}

struct world *shared_endpoint(void)
{
	if (!kept_endpoint)
		kept_endpoint = endpoint_open(NULL, NULL);
	return kept_endpoint;
}

struct group *shared_group(void)
{
	if (!kept_group.mc) {
		kept_group = (struct group){ .comm_key = "shared" };
		group_join(shared_endpoint(), &kept_group);
	}
	return &kept_group;
}

struct world *shared_if_open(void)
{
	return kept_endpoint;
}

void shared_close(void)
{
	group_close(&kept_group);
	if (kept_endpoint)
		endpoint_close(kept_endpoint);
	kept_endpoint = NULL;
}
