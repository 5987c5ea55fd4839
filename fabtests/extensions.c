/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of fi_ext_coll.h: uneven collectives, scans, user operations and counters. */
#include "fixture_call.h"

TEST(extensions, the_table_has_its_size_and_version_under_one_name)
{
	struct world *world = shared_endpoint();
	void *ops;

	CHECK_EQ(world->ops->size, sizeof(struct fi_coll_ops));
	CHECK_EQ(world->ops->version, FI_COLL_OPS_VERSION);
	CHECK(fi_open_ops(&world->ep->fid, "no_such_ops", 0, &ops, NULL) < 0);
	group_check_membership(shared_group());
}

TEST(extensions, the_allocators_buffers_serve_a_collective)
{
	struct world *world = shared_endpoint();
	struct request request;
	size_t count = 200003;
	int32_t *buf;

	CHECK_OK(world->ops->mem_alloc(count * sizeof(*buf), (void **) &buf));
	for (size_t i = 0; i < count; i++)
		buf[i] = (int32_t) i;
	CHECK_OK(fi_allreduce(world->ep, buf, count, NULL, buf, NULL, shared_group()->addr,
			      FI_INT32, FI_SUM, 0, request_arm(&request)));
	CHECK_OK(request_wait(world, &request));
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(buf[i], i * job.size);
	CHECK_EQ(world->ops->mem_free(buf + 1), -FI_EINVAL);
	CHECK_OK(world->ops->mem_free(buf));
}

static void run_kinds(enum fi_coll_kind first, enum fi_coll_kind last, int rounds)
{
	static const size_t counts[] = { 0, 1, 9, 700, 12000 };

	for (enum fi_coll_kind kind = first; kind <= last; kind++) {
		for (int i = 0; i < rounds * (int) COUNT_OF(counts); i++) {
			struct call call = plain_call(kind, counts[i / rounds], i % job.size);

			call.datatype = i % 3 ? FI_UINT64 : FI_INT16;
			call.in_place = i % 2;
			call_run(shared_group(), call);
		}
	}
}

TEST(extensions, uneven_collectives_take_zero_counts_and_leave_gaps_untouched)
{
	run_kinds(FI_COLL_ALLGATHERV, FI_COLL_REDUCE_SCATTERV, 4);
}

TEST(extensions, scans_reduce_the_ranks_before_and_exscan_leaves_rank_0_untouched)
{
	static const enum fi_op operations[] = { FI_MIN, FI_PROD, FI_LXOR, FI_COLL_MAXLOC };

	run_kinds(FI_COLL_SCAN, FI_COLL_EXSCAN, 2);
	for (size_t i = 0; i < 2 * COUNT_OF(operations); i++)
		call_run(shared_group(),
			 (struct call){ .kind = i % 2 ? FI_COLL_SCAN : FI_COLL_EXSCAN,
					.count = 50,
					.datatype = FI_DOUBLE,
					.op = operations[i / 2] });
}

TEST(extensions, a_scan_refuses_the_average)
{
	for (enum fi_coll_kind kind = FI_COLL_SCAN; kind <= FI_COLL_EXSCAN; kind++) {
		struct call call = { .kind = kind, .count = 1, .datatype = FI_FLOAT, .op = FI_SUM };

		call_prepare(shared_group(), &call);
		call.op = FI_COLL_AVG;
		CHECK_EQ(call_post(&call), -FI_EOPNOTSUPP);
		call_release(&call);
	}
}

static void add_bytes(const void *in, void *inout, size_t count, void *context)
{
	const struct user_op *op = context;

	for (size_t i = 0; i < count * op->element_size; i++)
		((uint8_t *) inout)[i] += ((const uint8_t *) in)[i];
}

static void run_reductions(const struct user_op *user, uint64_t flags, size_t count)
{
	struct world *world = shared_endpoint();
	struct call call = { .count = count, .datatype = FI_VOID, .user = user };

	CHECK_OK(world->ops->op_create(world->ep, user->fn, user->element_size, flags,
				       (void *) user, &call.op));
	for (call.kind = 0; call.kind < ALL_KINDS; call.kind++) {
		call.root = (call.kind + count) % job.size;
		call.in_place = (call.kind + user->element_size) % 2;
		if (kind_reduces(call.kind))
			call_run(shared_group(), call);
	}
	CHECK_OK(world->ops->op_free(world->ep, call.op));
}

TEST(extensions, a_non_commutative_operation_combines_in_rank_order)
{
	static const size_t cases[][2] = { { 3, 1 },	{ 3, 11000 }, { 7, 5 },	   { 12, 700 },
					   { 999, 40 }, { 40001, 2 }, { 65536, 1 } };

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		run_reductions(&(struct user_op){ multiply_matrices, cases[i][0] }, 0, cases[i][1]);
}

TEST(extensions, a_commutative_operation_takes_odd_element_sizes)
{
	run_reductions(&(struct user_op){ add_bytes, 1 }, FI_COLL_COMMUTATIVE, 3);
	run_reductions(&(struct user_op){ add_bytes, 129 }, FI_COLL_COMMUTATIVE, 600);
}

TEST(extensions, an_operation_may_be_freed_while_in_use_and_is_then_unknown)
{
	static const struct user_op user = { multiply_matrices, 6 };
	struct call call = { .kind = FI_COLL_ALLREDUCE, .count = 500, .user = &user }, stale;
	struct world *world = shared_group()->world;
	enum fi_op other = FI_NOOP;

	/* A handle is its endpoint's own, so members need not hold equal ones. */
	if (job.rank % 2)
		CHECK_OK(world->ops->op_create(world->ep, add_bytes, 1, 0, NULL, &other));
	CHECK_OK(world->ops->op_create(world->ep, user.fn, user.element_size, 0, (void *) &user,
				       &call.op));
	if (job.rank % 2)
		CHECK_OK(world->ops->op_free(world->ep, other));
	if (!job.rank)
		job_barrier(world);
	call_start(shared_group(), &call);
	CHECK_OK(world->ops->op_free(world->ep, call.op));
	CHECK_EQ(world->ops->op_free(world->ep, call.op), -FI_EINVAL);
	stale = call;
	CHECK_EQ(call_post(&stale), -FI_EOPNOTSUPP);
	if (job.rank)
		job_barrier(world);
	call_finish(&call);
}

TEST(extensions, an_operation_needs_a_function_a_sane_size_and_known_flags)
{
	struct fid_ep *ep = shared_endpoint()->ep;
	const struct fi_coll_ops *ops = shared_endpoint()->ops;
	enum fi_op op;

	CHECK_EQ(ops->op_create(ep, NULL, 4, 0, NULL, &op), -FI_EINVAL);
	CHECK_EQ(ops->op_create(ep, add_bytes, 0, 0, NULL, &op), -FI_EINVAL);
	CHECK(ops->op_create(ep, add_bytes, SIZE_MAX, 0, NULL, &op) < 0);
	CHECK_EQ(ops->op_create(ep, add_bytes, 4, 1 << 9, NULL, &op), -FI_EBADFLAGS);
	CHECK_EQ(ops->op_free(ep, FI_SUM), -FI_EINVAL);
}

static uint64_t calls_of_all_algorithms(struct group *group, enum fi_coll_kind kind)
{
	uint64_t total = 0, calls;
	const char *name;
	size_t index = 0;
	int ret;

	while (!(ret = group->world->ops->algorithm(group->mc, kind, index++, &name, &calls)))
		total += calls;
	CHECK_EQ(ret, -FI_ENODATA);
	return total;
}

TEST(extensions, counters_sum_a_groups_own_calls_bytes_and_time)
{
	struct fi_coll_counters counters;
	struct group group = { 0 };
	double start = now_ms();

	group_join(shared_endpoint(), &group);
	call_run_each(&group, 3);
	call_run_each(shared_group(), 5);
	call_run_each(&group, 4000);
	for (enum fi_coll_kind kind = 0; kind < ALL_KINDS; kind++) {
		bool ran = kind < STANDARD_KINDS;

		CHECK_OK(group.world->ops->counters(group.mc, kind, &counters));
		CHECK_EQ(counters.calls, ran ? 2 : 0);
		CHECK_EQ(counters.bytes, ran && kind != FI_COLL_BARRIER ? 4003 * 8 : 0);
		CHECK(counters.nanoseconds <= (ran ? (now_ms() - start) * 1e6 : 0));
		CHECK_EQ(calls_of_all_algorithms(&group, kind), counters.calls);
	}
	CHECK_EQ(group.world->ops->counters(group.mc, ALL_KINDS, &counters), -FI_EINVAL);
	group_close(&group);
}

TEST(extensions, counters_include_the_wait_for_a_late_member, .min_ranks = 2)
{
	struct call call = plain_call(FI_COLL_BARRIER, 0, 0);
	struct fi_coll_counters counters;
	struct group group = { 0 };

	group_join(shared_endpoint(), &group);
	if (job.rank)
		call_start(&group, &call);
	job_barrier(group.world);
	if (!job.rank) {
		sleep_ms(20);
		call_start(&group, &call);
	}
	call_finish(&call);
	CHECK_OK(group.world->ops->counters(group.mc, FI_COLL_BARRIER, &counters));
	CHECK(!job.rank || counters.nanoseconds >= 18000000);
	group_close(&group);
}
