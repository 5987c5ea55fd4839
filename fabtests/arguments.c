/* SPDX-License-Identifier: BSD-2-Clause */
/* A bad argument is refused at once, and takes no place in the group's order. */
#include "fixture_process.h"
#include "fixture_traffic.h"

/* Spoils a call that was valid. Returns false if its kind has no such argument. */
typedef bool (*spoil_fn)(struct call *call);

/* Only the root makes the bad call, so the good one that follows would not match if it counted. */
static void check_refused(struct group *group, spoil_fn spoil, int code)
{
	for (enum fi_coll_kind kind = 0; kind < ALL_KINDS && group->rank >= 0; kind++) {
		struct call call = plain_call(kind, 50, 0), bad;
		ssize_t ret;

		/* The uneven kinds need a block that is not empty. */
		for (call.seed = 1; call_prepare(group, &call), kind > FI_COLL_GATHER;
		     call.seed++) {
			size_t totals[] = { call.sent.total, call.received.total };
			size_t all[MAX_RANKS][2];

			job_allgather(group->world, totals, sizeof(totals), all);
			if (all[group->members[0]][0] && all[group->members[0]][1])
				break;
			call_release(&call);
		}
		bad = call;
		if (!group->rank && spoil(&bad)) {
			ret = call_post(&bad);
			CHECK_THAT(ret == code, "%s returned %zd, not %d", kind_name(kind), ret,
				   code);
		}
		CHECK_OK(call_post(&call));
		call_finish(&call);
	}
}

static bool no_root(struct call *call)
{
	call->root_addr = FI_ADDR_NOTAVAIL;
	return kind_has_root(call->kind);
}

static bool made_up_root(struct call *call)
{
	call->root_addr = 0x123456789;
	return kind_has_root(call->kind);
}

TEST(arguments, an_unknown_root_is_refused)
{
	check_refused(shared_group(), no_root, -FI_EINVAL);
	check_refused(shared_group(), made_up_root, -FI_EINVAL);
}

TEST(arguments, a_root_outside_the_group_is_refused, .min_ranks = 2)
{
	struct group alone = { .size = 1, .members = { job.rank } };
	struct call call = plain_call(FI_COLL_BROADCAST, 1, 0);

	group_join(shared_endpoint(), &alone);
	call_prepare(&alone, &call);
	call.root_addr = alone.world->addrs[next_rank()];
	CHECK_EQ(call_post(&call), -FI_EINVAL);
	call_release(&call);
	group_close(&alone);
}

static bool bad_datatype(struct call *call)
{
	call->datatype = call->kind % 2 ? FI_VOID : (enum fi_datatype) - 1;
	return call->kind != FI_COLL_BARRIER;
}

static bool bad_operation(struct call *call)
{
	call->op = call->kind % 2 ? FI_CSWAP : (enum fi_op) 200;
	return kind_reduces(call->kind);
}

static bool bad_flags(struct call *call)
{
	call->flags = FI_PEEK;
	return true;
}

TEST(arguments, a_bad_datatype_operation_or_flag_is_refused)
{
	check_refused(shared_group(), bad_datatype, -FI_EOPNOTSUPP);
	check_refused(shared_group(), bad_operation, -FI_EOPNOTSUPP);
	check_refused(shared_group(), bad_flags, -FI_EBADFLAGS);
}

static bool null_input(struct call *call)
{
	call->buf = NULL;
	return call->kind != FI_COLL_BARRIER;
}

/* Rank 0 has no result of an exclusive scan. */
static bool null_result(struct call *call)
{
	call->result = NULL;
	return call->kind > FI_COLL_BROADCAST && call->kind != FI_COLL_EXSCAN;
}

static bool overlap(struct call *call)
{
	call->result = (uint64_t *) call->buf + 1;
	return call->kind > FI_COLL_BROADCAST && call->kind < STANDARD_KINDS;
}

TEST(arguments, null_or_overlapping_buffers_are_refused)
{
	check_refused(shared_group(), null_input, -FI_EINVAL);
	check_refused(shared_group(), null_result, -FI_EINVAL);
	check_refused(shared_group(), overlap, -FI_EINVAL);
}

static bool overflow(struct call *call)
{
	size_t huge = SIZE_MAX / sizeof(uint64_t) + 2;

	call->count = call->sent.total = call->received.total = huge;
	call->sent.counts[0] = call->received.counts[0] = huge;
	return call->kind != FI_COLL_BARRIER;
}

TEST(arguments, a_size_that_overflows_is_refused)
{
	check_refused(shared_group(), overflow, -FI_EMSGSIZE);
}

static fi_addr_t wrong_addr;

static bool wrong_group(struct call *call)
{
	call->coll_addr = wrong_addr;
	return true;
}

TEST(arguments, a_stale_or_made_up_coll_addr_is_refused)
{
	struct group *shared = shared_group(), closed = { 0 }, successor = { 0 };

	group_join(shared->world, &closed);
	group_close(&closed);
	group_join(shared->world, &successor);

	const fi_addr_t addrs[] = { closed.addr, FI_ADDR_NOTAVAIL, 0xdeadbeef0,
				    (uintptr_t) shared };

	for (size_t i = 0; i < COUNT_OF(addrs); i++) {
		wrong_addr = addrs[i];
		check_refused(&successor, wrong_group, -FI_EINVAL);
	}
	group_close(&successor);
}

TEST(arguments, a_group_that_is_still_joining_takes_no_collective, .min_ranks = 2)
{
	struct world *world = shared_endpoint();
	struct group group = { 0 };
	struct request request;

	if (!job.rank) {
		group_start_join(world, &group);
		CHECK_EQ(fi_barrier(world->ep, fi_mc_addr(group.mc), &request), -FI_EOPBADSTATE);
	}
	job_barrier(world);
	if (job.rank)
		group_start_join(world, &group);
	group_check_joined(&group);
	call_run_each(&group, 1);
	group_close(&group);
}

TEST(arguments, a_refused_join_takes_no_place_in_the_order_of_joins)
{
	struct world *world = shared_endpoint();
	struct fid_av_set *set = set_open(world, shared_group()->members, job.size, NULL);
	struct fid_av_set *others = set_open(world, shared_group()->members, job.size, NULL);
	struct group group = { 0 };
	struct fid_mc *mc;

	CHECK_OK(fi_av_set_remove(others, world->addrs[job.rank]));
	CHECK_EQ(fi_join_collective(world->ep, FI_ADDR_NOTAVAIL, others, 0, &mc, NULL), -FI_EINVAL);
	if (!job.rank) {
		CHECK_EQ(fi_join_collective(world->ep, 0xdeadbeef0, set, 0, &mc, NULL), -FI_EINVAL);
		CHECK_EQ(fi_join_collective(world->ep, FI_ADDR_NOTAVAIL, NULL, 0, &mc, NULL),
			 -FI_EINVAL);
		CHECK_EQ(fi_join_collective(world->ep, FI_ADDR_NOTAVAIL, set, FI_PEEK, &mc, NULL),
			 -FI_EBADFLAGS);
	}
	group_join(world, &group);
	call_run_each(&group, 1);
	group_close(&group);
	CHECK_OK(fi_close(&set->fid));
	CHECK_OK(fi_close(&others->fid));
}

TEST(arguments, a_join_needs_an_eq)
{
	struct world *world = endpoint_open(NULL, NULL);
	struct fid_av_set *set = set_open(world, &(uint8_t){ job.rank }, 1, NULL);
	struct fid_ep *ep;
	struct fid_mc *mc;

	CHECK_OK(fi_endpoint(world->domain, world->info, &ep, NULL));
	endpoint_enable(&(struct world){ .av = world->av }, ep, world->cq, world->cq);
	CHECK_EQ(fi_join_collective(ep, FI_ADDR_NOTAVAIL, set, 0, &mc, NULL), -FI_ENOEQ);
	CHECK_OK(fi_close(&ep->fid));
	CHECK_OK(fi_close(&set->fid));
	endpoint_close(world);
}

TEST(environment, fi_log_level_shows_a_refusals_reason, .ranks = 1)
{
	struct call call = plain_call(FI_COLL_BROADCAST, 1, 0);
	const char *log;
	ssize_t ret;

	if (reran_with("FI_LOG_LEVEL", "warn"))
		return;
	call_prepare(shared_group(), &call);
	made_up_root(&call);
	stderr_capture();
	ret = call_post(&call);
	log = stderr_release();
	CHECK_EQ(ret, -FI_EINVAL);
	CHECK_THAT(strstr(log, "ofi_coll") && strstr(log, "root"), "the log says: %s", log);
	call_release(&call);
}
