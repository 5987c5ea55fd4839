/* SPDX-License-Identifier: BSD-2-Clause */
/* Bad input to the control calls and the extensions gets an error, and loses nothing. */
#include "fixture_traffic.h"
#include "trouble.h"

#define UNKNOWN_FLAG (1ULL << 62)
#define CHECK_INVALID(call) CHECK_EQ(call, -FI_EINVAL)

TEST(fault_input, is_refused_by_the_calls_that_open_objects)
{
	struct world *world = shared_group()->world;
	struct fid_domain *domain;
	struct fid_cntr *cntr;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_eq *eq;
	struct fid_ep *ep;
	void *ops;

	CHECK_INVALID(fi_domain(world->fabric, NULL, &domain, NULL));
	CHECK_INVALID(fi_domain(world->fabric, world->info, NULL, NULL));
	CHECK_INVALID(fi_eq_open(world->fabric, NULL, &eq, NULL));
	CHECK_INVALID(fi_eq_open(world->fabric, &(struct fi_eq_attr){ 0 }, NULL, NULL));
	CHECK_INVALID(fi_av_open(world->domain, NULL, &av, NULL));
	CHECK_INVALID(fi_av_open(world->domain, &(struct fi_av_attr){ 0 }, NULL, NULL));
	CHECK_INVALID(fi_cq_open(world->domain, NULL, &cq, NULL));
	CHECK_INVALID(fi_cq_open(world->domain, &(struct fi_cq_attr){ 0 }, NULL, NULL));
	CHECK(fi_cq_open(world->domain, &(struct fi_cq_attr){ .format = 99 }, &cq, NULL) < 0);
	CHECK_INVALID(fi_cntr_open(world->domain, NULL, &cntr, NULL));
	CHECK_INVALID(fi_endpoint(world->domain, NULL, &ep, NULL));
	CHECK_INVALID(fi_endpoint(world->domain, world->info, NULL, NULL));
	CHECK_INVALID(fi_ep_bind(world->ep, NULL, 0));
	CHECK_INVALID(fi_open_ops(&world->ep->fid, FI_COLL_OPS, 0, NULL, NULL));
	CHECK(fi_open_ops(&world->ep->fid, "unknown", 0, &ops, NULL) < 0);
	CHECK(fi_open_ops(&world->ep->fid, NULL, 0, &ops, NULL) < 0);
	CHECK_INVALID(fi_query_collective(world->domain, FI_BARRIER, NULL, 0));
	call_run_each(shared_group(), 3);
}

TEST(fault_input, is_refused_by_sets_and_joins)
{
	struct group *group = shared_group();
	struct world *world = group->world;
	struct fi_av_set_attr attr = { .start_addr = FI_ADDR_NOTAVAIL,
				       .end_addr = FI_ADDR_NOTAVAIL };
	struct fid_av_set *set = set_open(world, group->members, group->size, NULL), *other;
	struct fid_mc *mc;

	CHECK_INVALID(fi_av_set(world->av, NULL, &other, NULL));
	CHECK_INVALID(fi_av_set(world->av, &attr, NULL, NULL));
	attr.comm_key_size = 8;
	CHECK_INVALID(fi_av_set(world->av, &attr, &other, NULL));
	CHECK_INVALID(fi_av_set_insert(set, 123456));
	CHECK_INVALID(fi_av_set_union(set, NULL));
	CHECK_INVALID(fi_av_set_intersect(set, NULL));
	CHECK_INVALID(fi_av_set_diff(set, NULL));
	CHECK_INVALID(fi_av_set_addr(set, NULL));
	CHECK_INVALID(fi_join_collective(world->ep, FI_ADDR_NOTAVAIL, NULL, 0, &mc, NULL));
	CHECK_INVALID(fi_join_collective(world->ep, FI_ADDR_NOTAVAIL, set, 0, NULL, NULL));
	CHECK_INVALID(
		fi_join_collective(world->ep, FI_ADDR_NOTAVAIL, (void *) world->cq, 0, &mc, NULL));
	CHECK_EQ(fi_join_collective(world->ep, FI_ADDR_NOTAVAIL, set, UNKNOWN_FLAG, &mc, NULL),
		 -FI_EBADFLAGS);
	CHECK_OK(fi_close(&set->fid));
	regroup(world, EVERYONE);
}

static void check_group_calls(const struct fi_coll_ops *ops, struct fid_mc *not_a_group)
{
	struct fi_coll_counters counters;
	const char *name;
	struct fid_mc *mc;
	size_t size = 0;
	uint64_t calls;

	CHECK_INVALID(ops->group_size(not_a_group, &size));
	CHECK_INVALID(ops->group_rank(not_a_group, &size));
	CHECK_INVALID(ops->set_timeout(not_a_group, 1));
	CHECK_INVALID(ops->abort(not_a_group));
	CHECK_INVALID(ops->failed_ranks(not_a_group, NULL, &size));
	CHECK_INVALID(ops->shrink(not_a_group, 0, &mc, NULL));
	CHECK_INVALID(ops->counters(not_a_group, FI_COLL_BARRIER, &counters));
	CHECK_INVALID(ops->algorithm(not_a_group, FI_COLL_BARRIER, 0, &name, &calls));
	CHECK_INVALID(ops->force_algorithm(not_a_group, FI_COLL_BARRIER, NULL));
}

TEST(fault_input, is_refused_by_the_extensions)
{
	struct group *group = shared_group();
	const struct fi_coll_ops *ops = group->world->ops;
	struct fid_mc *mc;
	enum fi_op op;

	check_group_calls(ops, NULL);
	check_group_calls(ops, (void *) group->world->cq);
	CHECK_INVALID(ops->group_size(group->mc, NULL));
	CHECK_INVALID(ops->group_rank(group->mc, NULL));
	CHECK_INVALID(ops->failed_ranks(group->mc, NULL, NULL));
	CHECK_INVALID(ops->shrink(group->mc, 0, NULL, NULL));
	CHECK_EQ(ops->shrink(group->mc, UNKNOWN_FLAG, &mc, NULL), -FI_EBADFLAGS);
	CHECK_INVALID(ops->counters(group->mc, FI_COLL_BARRIER, NULL));
	CHECK_INVALID(ops->force_algorithm(group->mc, ALL_KINDS, NULL));
	CHECK_INVALID(ops->force_algorithm(group->mc, FI_COLL_BARRIER, "unknown"));
	CHECK_INVALID(ops->op_free(NULL, FI_SUM));
	CHECK_INVALID(ops->scan(NULL, &op, 0, &op, group->addr, FI_INT8, FI_SUM, 0, NULL));
	call_run_each(group, 3);
}

TEST(fault_input, objects_in_use_refuse_to_close)
{
	struct group *group = shared_group();
	struct world *world = group->world;

	CHECK_EQ(fi_close(&world->cq->fid), -FI_EBUSY);
	CHECK_EQ(fi_close(&world->eq->fid), -FI_EBUSY);
	CHECK_EQ(fi_close(&world->av->fid), -FI_EBUSY);
	CHECK_EQ(fi_close(&world->domain->fid), -FI_EBUSY);
	CHECK_EQ(fi_close(&world->fabric->fid), -FI_EBUSY);
	call_run_each(group, 3);
}

TEST(fault_input, an_av_entry_stays_while_a_group_uses_it, .min_ranks = 2)
{
	struct group group;
	struct world *world = team_open(&group);
	fi_addr_t *neighbour = &world->addrs[(job.rank + 1) % job.size];

	CHECK_EQ(fi_av_remove(world->av, neighbour, 1, 0), -FI_EBUSY);
	call_run_each(&group, 3);
	job_barrier(world);
	group_close(&group);
	CHECK_OK(fi_av_remove(world->av, neighbour, 1, 0));
	endpoint_close(world);
}

TEST(fault_input, a_group_that_outlives_its_endpoint_can_only_be_closed)
{
	struct group group;
	struct world *world = team_open(&group);
	struct fid_mc *mc;

	CHECK_OK(fi_close(&world->ep->fid));
	world->ep = NULL;
	CHECK_INVALID(world->ops->shrink(group.mc, 0, &mc, NULL));
	CHECK_INVALID(world->ops->abort(group.mc));
	group_close(&group);
	endpoint_close_now(world);
}

TEST(fault_input, a_setting_that_is_not_valid_is_named_and_refused)
{
	static const char *const bad[][2] = {
		{ "TIMEOUT_MS", "soon" },  { "TIMEOUT_MS", "-1" },
		{ "TIMEOUT_MS", "2s" },	   { "TIMEOUT_MS", "99999999999999999999" },
		{ "STALL_MS", "1.5" },	   { "SHM", "2" },
		{ "SHM_MOVER", "pigeon" }, { "RULES", "/nonexistent/rules" },
	};
	struct world *world = shared_endpoint();

	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		setting(bad[i][0], "%s", bad[i][1]);
		check_endpoint_refused(world, bad[i][1]);
		settings_restore();
	}
}

/* An endpoint of the lower provider alone can set the tag bit that joins use. */
TEST(fault_input, noise_under_the_reserved_tag_bit_is_dropped, .ranks = 2)
{
	struct world *world = endpoint_open(NULL, NULL), *bare = bare_endpoint_open(FI_TAGGED);
	struct request request;
	struct region noise;
	fi_addr_t target;

	regroup(world, EVERYONE);
	CHECK_EQ(world_insert(bare, world->names[!job.rank], &target), 1);
	region_open(bare, &noise, 4 * KIB);
	for (size_t length = 0; length <= 4 * KIB; length += 1 + length / 8) {
		for (size_t i = 0; i < length; i++)
			noise.bytes[i] = mix(length, i);
		while (fi_tsend(bare->ep, noise.bytes, length, noise.desc, target, RESERVED_TAG_BIT,
				request_arm(&request)) == -FI_EAGAIN) {
			progress(bare);
			progress(world);
		}
		for (; !request.done; progress(world))
			progress(bare);
	}
	job_barrier(world);
	regroup(world, EVERYONE);
	region_close(&noise);
	endpoint_close_now(bare);
	endpoint_close(world);
}
