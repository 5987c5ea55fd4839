/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Fails the n-th allocation, mapping or lower call of one member, for every n in a step. The step
 * may fail or succeed, but must end, be right if it succeeds, and leave the endpoint usable.
 * Every attempt has a new endpoint, because the provider keeps what it has once allocated.
 */
#include "starve.h"
#include "trouble.h"

#define SHORT_TIMEOUT_MS 60

struct sweep {
	/* With the terms of starve_nth. */
	long (*fail_nth)(long n);
	/* A lost message is noticed only by a timeout. */
	uint32_t timeout;
	int victim;
	long n;
	/* Whether the latest attempt came as far as its n-th call. */
	bool struck;
	long strikes;
	struct call call;
};

static void arm(struct sweep *sweep)
{
	sweep->fail_nth(job.rank == sweep->victim ? sweep->n : 0);
}

static void disarm(struct sweep *sweep, struct world *busy)
{
	job_barrier(busy);
	sweep->struck = !all_agree(busy, sweep->fail_nth(0) || job.rank != sweep->victim);
}

/* An attempt returns whether the step worked on this rank. */
static void for_every_n(struct sweep *sweep, bool (*attempt)(struct sweep *sweep))
{
	struct holdings before = holdings_now();
	int failures_without_cause = 0;

	for (sweep->n = 1;; sweep->n += sweep->struck) {
		bool worked = attempt(sweep);

		check_holdings(before);
		sweep->strikes += sweep->struck;
		if (all_agree(NULL, worked) && !sweep->struck)
			return;
		/* On a loaded machine the short timeout can end a step by itself. */
		CHECK(sweep->struck || (sweep->timeout && ++failures_without_cause < 20));
	}
}

static bool attempt_join(struct sweep *sweep)
{
	struct group group = group_of(EVERYONE);
	struct fid_av_set *set;
	struct world *world;
	int err;

	setting("TIMEOUT_MS", "%u", sweep->timeout);
	world = endpoint_open(NULL, NULL);
	set = set_open(world, group.members, group.size, NULL);
	arm(sweep);
	/* A join that is refused takes no place in the order, so the same call can follow it. */
	if (group_post_join(world, &group, set, FI_ADDR_NOTAVAIL))
		CHECK_OK(group_post_join(world, &group, set, FI_ADDR_NOTAVAIL));
	err = group_wait_join(&group);
	disarm(sweep, world);
	if (all_agree(world, !err))
		err = call_try(&group, plain_call(FI_COLL_ALLTOALL, 300, 0));
	CHECK_OK(fi_close(&set->fid));
	regroup(world, EVERYONE);
	team_close(&group);
	return !err;
}

static bool attempt_collective(struct sweep *sweep)
{
	struct world *world = endpoint_open(NULL, NULL);
	struct call call = sweep->call;
	struct group group = { 0 };
	int err;

	group_join(world, &group);
	call_prepare(&group, &call);
	set_timeout(&group, sweep->timeout);
	job_barrier(world);
	arm(sweep);
	if (call_post(&call))
		CHECK_OK(call_post(&call));
	err = call_settle(&call);
	disarm(sweep, world);
	regroup(world, EVERYONE);
	team_close(&group);
	return !err;
}

/* Closes whatever was opened before the first failure. */
static bool attempt_opening(struct sweep *sweep)
{
	struct fi_av_set_attr empty = { .start_addr = FI_ADDR_NOTAVAIL,
					.end_addr = FI_ADDR_NOTAVAIL };
	struct fi_info *hints = endpoint_hints(FI_COLLECTIVE);
	struct world_options options = { .cq_wait = FI_WAIT_UNSPEC, .eq_wait = FI_WAIT_UNSPEC };
	struct world world;
	int ret;

	stderr_capture();
	arm(sweep);
	ret = world_open(&world, job.launch, hints, &options);
	ret = ret ?: fi_av_set(world.av, &empty, &world.set, NULL);
	ret = ret ?: fi_av_set_insert(world.set, world.addrs[0]);
	disarm(sweep, NULL);
	stderr_release();
	CHECK(ret <= 0);
	CHECK_OK(world_close(&world));
	fi_freeinfo(hints);
	return !ret;
}

static void sweep_opening(struct sweep sweep)
{
	for_every_n(&sweep, attempt_opening);
	CHECK(sweep.strikes);
}

static void sweep_joins(struct sweep sweep)
{
	for (; sweep.victim < job.size; sweep.victim += job.size - 1)
		for_every_n(&sweep, attempt_join);
	CHECK(sweep.strikes);
}

/* The victim is the root in the first sweep of each collective, and the last rank in the second. */
static long sweep_collective(struct sweep sweep, enum fi_coll_kind kind, size_t count)
{
	sweep.call = plain_call(kind, count, 0);
	for_every_n(&sweep, attempt_collective);
	sweep.victim = job.size - 1;
	if (kind_has_root(kind))
		for_every_n(&sweep, attempt_collective);
	return sweep.strikes;
}

TEST(fault_exhaustion, of_memory_while_opening_leaks_nothing, .ranks = 1)
{
	sweep_opening((struct sweep){ .fail_nth = starve_nth });
}

TEST(fault_exhaustion, of_memory_in_a_join_leaves_the_endpoint_usable, .ranks = 3)
{
	sweep_joins((struct sweep){ .fail_nth = starve_nth, .timeout = PATIENCE_MS / 2 });
}

TEST(fault_exhaustion, of_memory_in_each_collective_gives_no_hang_or_wrong_data, .ranks = 3)
{
	struct sweep sweep = { .fail_nth = starve_nth };

	for (enum fi_coll_kind kind = 0; kind < ALL_KINDS; kind++)
		CHECK(sweep_collective(sweep, kind, 3) + sweep_collective(sweep, kind, 12 * KIB));
}

TEST(fault_exhaustion, of_memory_for_bounce_buffers_gives_no_hang_or_wrong_data, .ranks = 3)
{
	struct sweep sweep = { .fail_nth = starve_nth, .timeout = 5000 };

	CHECK(sweep_collective(sweep, FI_COLL_ALLREDUCE, LARGE_COUNT));
}

static bool over_strict(struct sweep *sweep, const char *hook)
{
	*sweep = (struct sweep){ .fail_nth = loaded_symbol("libstrict-fi.so", hook),
				 .timeout = SHORT_TIMEOUT_MS };
	if (skip_if(strcmp(job.lower, "strict") != 0, "only the strict provider fails on demand"))
		return false;
	CHECK(sweep->fail_nth);
	setting("SHM", "0");
	return true;
}

TEST(fault_lower, failing_while_opening_leaks_nothing, .ranks = 1)
{
	struct sweep sweep;

	if (over_strict(&sweep, "strict_fail_nth"))
		sweep_opening(sweep);
}

static void sweep_messages(const char *hook)
{
	struct sweep sweep;

	if (!over_strict(&sweep, hook))
		return;
	CHECK(sweep_collective(sweep, FI_COLL_ALLREDUCE, 3));
	CHECK(sweep_collective(sweep, FI_COLL_ALLTOALL, 2 * KIB));
	sweep_joins(sweep);
}

TEST(fault_lower, failing_in_a_join_or_a_collective_leaves_the_endpoint_usable, .ranks = 2)
{
	sweep_messages("strict_fail_nth");
}

TEST(fault_lower, cutting_a_message_short_gives_no_hang_or_wrong_data, .ranks = 2)
{
	sweep_messages("strict_cut_nth");
}
