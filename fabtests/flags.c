/* SPDX-License-Identifier: BSD-2-Clause */
/* Each flag of a collective is honoured or refused, as "Flags" in fi_coll(7) says. */
#include "fixture_lower.h"
#include "fixture_process.h"

#define AMPLE_MS 30

static const uint64_t unmet[] = { FI_FENCE, FI_DELIVERY_COMPLETE, FI_MATCH_COMPLETE,
				  FI_COMMIT_COMPLETE };

TEST(flags, those_that_are_not_met_are_refused_and_the_rest_accepted)
{
	struct group *group = shared_group();

	for (enum fi_coll_kind kind = 0; kind < ALL_KINDS; kind++) {
		struct call call = plain_call(kind, 3, 0);

		call_prepare(group, &call);
		for (size_t i = 0; i <= COUNT_OF(unmet); i++) {
			call.flags = i < COUNT_OF(unmet) ? unmet[i] : FI_INJECT;
			CHECK_EQ(call_post(&call), -FI_EBADFLAGS);
		}
		call.flags = FI_COMPLETION | FI_COLLECTIVE | FI_SEND | FI_RECV | FI_MORE |
			     FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE;
		CHECK_OK(call_post(&call));
		call_finish(&call);
	}
}

/* Rank 0 broadcasts while rank 1 makes no call. */
static void check_broadcast(struct group *group, size_t count, uint64_t flags, bool completes)
{
	struct call call = plain_call(FI_COLL_BROADCAST, count, 0);

	job_barrier(NULL);
	if (!job.rank) {
		call.flags = flags;
		call_start(group, &call);
		if (completes)
			CHECK_OK(call_wait(&call));
		else
			progress_for(group->world, AMPLE_MS);
		CHECK_EQ(call.request.done, completes);
	}
	job_barrier(NULL);
	if (job.rank)
		call_start(group, &call);
	call_finish(&call);
}

TEST(flags, transmit_complete_waits_for_the_receiver_over_tcp_and_only_there, .ranks = 2)
{
	static const size_t counts[] = { 0, 1, 100, 2 * KIB - 2, 2 * KIB, 2100 };
	bool shared = !lower_carries_all() && !job.nodes;
	struct group group = { 0 };

	if (skip_if(!shared && !tcp_carries_all(), "the lower provider decides what it waits for"))
		return;
	group_join_connected(shared_endpoint(), &group);
	for (size_t i = 0; i < (shared ? 2 : COUNT_OF(counts)); i++) {
		check_broadcast(&group, counts[i], FI_TRANSMIT_COMPLETE, shared);
		check_broadcast(&group, counts[i], 0, true);
	}
	group_close(&group);
}

static int set_op_flags(struct world *world, uint64_t flags)
{
	return fi_control(&world->ep->fid, FI_SETOPSFLAG, &(uint64_t){ FI_TRANSMIT | flags });
}

static void run_barrier(struct group *group)
{
	struct request request;

	CHECK_OK(fi_barrier(group->world->ep, group->addr, request_arm(&request)));
	CHECK_OK(request_wait(group->world, &request));
}

/* NULL if the lower provider offers no such endpoint. */
static struct world *open_with(uint64_t op_flags)
{
	struct fi_info *hints = endpoint_hints(FI_COLLECTIVE);

	hints->tx_attr->op_flags = op_flags;
	if (is_offered(hints))
		return endpoint_open(hints, NULL);
	fi_freeinfo(hints);
	return NULL;
}

TEST(flags, a_barrier_meets_any_completion_level_of_the_endpoint_but_no_fence)
{
	struct call with_flags = plain_call(FI_COLL_BARRIER, 0, 0);
	int tried = 0;

	with_flags.flags = FI_COMPLETION;
	for (size_t i = 0; i < COUNT_OF(unmet); i++) {
		struct world *world = open_with(unmet[i]) ?: endpoint_open(NULL, NULL);
		struct group group = { 0 };

		group_join(world, &group);
		if (world->info->tx_attr->op_flags & unmet[i] || !set_op_flags(world, unmet[i])) {
			if (unmet[i] == FI_FENCE)
				CHECK_EQ(fi_barrier(world->ep, group.addr, NULL), -FI_EBADFLAGS);
			else
				run_barrier(&group);
			call_run(&group, with_flags);
			tried++;
		}
		group_close(&group);
		endpoint_close(world);
	}
	skip_if(!tried, "the lower provider takes none of these flags");
}

TEST(flags, a_barrier_takes_inject_and_transmit_complete_from_the_endpoint, .ranks = 2)
{
	struct world *world = open_with(FI_INJECT | FI_TRANSMIT_COMPLETE);
	struct group group = { 0 };
	struct request request;

	skip_if(!world, "the lower provider takes no such op_flags");
	if (!world)
		return;
	group_join_connected(world, &group);
	/* Rank 1 has sent its part, and then does not read rank 0's. */
	if (job.rank)
		CHECK_OK(fi_barrier(world->ep, group.addr, request_arm(&request)));
	job_barrier(NULL);
	if (!job.rank) {
		CHECK_OK(fi_barrier(world->ep, group.addr, request_arm(&request)));
		progress_for(world, AMPLE_MS);
		CHECK(!request.done || !tcp_carries_all());
	}
	job_barrier(NULL);
	CHECK_OK(request_wait(world, &request));
	run_barrier(&group);
	group_close(&group);
	endpoint_close(world);
}
