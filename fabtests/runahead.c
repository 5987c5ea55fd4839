/* SPDX-License-Identifier: BSD-2-Clause */
/* What a member has completed reaches the others, whatever it does next. */
#include <signal.h>
#include <sys/mman.h>

#include "fixture_call.h"

#define MOST_GROUPS 8
#define HELD_BACK_MS 50

enum sequel {
	IDLE,
	CLOSE,
	EXIT
};

struct burst {
	/* Elements in each broadcast, and how many broadcasts each group gets. */
	size_t count;
	int calls, groups;
	/* Broadcasts in flight at once, if more than one; and allreduces that come first. */
	int together, in_step;
	enum sequel sequel;
	/* Shared: rank 1 may start. */
	atomic_bool *start;
};

/* Lets rank 1 start if the root is held back, so that it is as late as it can be. */
static void wait_at_root(struct call *call, const struct burst *burst)
{
	double start = now_ms();

	while (!call->request.done) {
		progress_cq(call->group->world->cq);
		if (now_ms() - start > HELD_BACK_MS)
			*burst->start = true;
	}
}

static void broadcast_together(struct group *group, const struct burst *burst, int count)
{
	struct call *calls = must_alloc(count * sizeof(*calls));

	for (int i = 0; i < count; i++) {
		calls[i] = plain_call(FI_COLL_BROADCAST, burst->count, 0);
		call_start(group, &calls[i]);
	}
	for (int i = 0; i < count; i++) {
		if (!job.rank)
			wait_at_root(&calls[i], burst);
		call_finish(&calls[i]);
	}
	free(calls);
}

static void run_burst(void *context)
{
	const struct burst *burst = context;
	struct group groups[MOST_GROUPS] = { 0 };
	int together = MAX(burst->together, 1);
	struct world *world;

	job_limit_time(20);
	world = endpoint_open(NULL, NULL);
	for (int i = 0; i < burst->groups; i++) {
		group_join(world, &groups[i]);
		call_run(&groups[i], plain_call(FI_COLL_BARRIER, 0, 0));
	}
	for (int i = 0; i < burst->in_step; i++)
		call_run(groups, plain_call(FI_COLL_ALLREDUCE, KIB, 0));
	job_barrier(NULL);
	while (job.rank && !*burst->start)
		sleep_ms(1);
	if (job.rank)
		sleep_ms(HELD_BACK_MS);
	for (int i = 0; i < burst->calls * burst->groups / together; i++)
		broadcast_together(&groups[i % burst->groups], burst, together);
	*burst->start = true;
	if (burst->sequel == EXIT && !job.rank) {
		launch_expect_loss(job.launch, 0);
		raise(SIGKILL);
	}
	if (burst->sequel == IDLE)
		job_barrier(NULL);
	for (int i = 0; i < burst->groups; i++)
		group_close(&groups[i]);
	endpoint_close_now(world);
}

/* Rank 1 is late for a burst of broadcasts, after which the root reads its CQ no more. */
static void run_bursts(enum sequel sequel)
{
	struct burst bursts[] = {
		/* Few enough bytes to need no answer over TCP. */
		{ .count = 1, .calls = 1, .groups = 1 },
		{ .count = 1, .calls = 230, .groups = 1 },
		{ .count = 3900, .calls = 1, .groups = 1 },
		/* More than a socket takes at an MTU of 1,500. */
		{ .count = 8, .calls = 900, .groups = 1 },
		{ .count = 8, .calls = 200, .groups = MOST_GROUPS },
		{ .count = 2 * KIB, .calls = 20, .groups = 1 },
		{ .count = 12 * KIB, .calls = 2, .groups = 1 },
		/* In batches, and after the members have acknowledged much without receipts. */
		{ .count = 8, .calls = 900, .groups = 1, .together = 60 },
		{ .count = 200, .calls = 120, .groups = 2, .together = 60 },
		{ .count = 8, .calls = 900, .groups = 1, .in_step = 100 },
	};
	atomic_bool *start = mmap(NULL, sizeof(*start), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(start != MAP_FAILED);
	for (struct burst *burst = bursts; burst < bursts + COUNT_OF(bursts); burst++) {
		*start = false;
		burst->start = start;
		burst->sequel = sequel;
		CHECK_THAT(!job_run(2, run_burst, burst),
			   "%d broadcasts of %zu on each of %d groups", burst->calls, burst->count,
			   burst->groups);
	}
	munmap(start, sizeof(*start));
}

TEST(runahead, completed_sends_arrive_though_the_root_makes_no_further_call, .ranks = 1)
{
	run_bursts(IDLE);
}

TEST(runahead, completed_sends_arrive_though_the_root_closes, .ranks = 1)
{
	run_bursts(CLOSE);
}

TEST(runahead, completed_sends_arrive_though_the_root_ends_without_closing, .ranks = 1)
{
	run_bursts(EXIT);
}
