/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Many ranks of an ordinary user on one node. They outnumber the fixture's, so it runs its own job.
 */
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "faults/trouble.h"
#include "fixture_node.h"

#define FEW_RANKS 16
#define MOST_RANKS 256
#define FLOATS 4096
/* Elements in a block of the alltoall, and in a broadcast that is long enough to be pulled. */
#define BLOCK 32
#define LONG_COUNT 16384

/* Shared with the ranks. */
struct outcome {
	bool dumpable;
	struct rank_outcome {
		size_t descriptors, connections;
		uint64_t segment, bits;
	} ranks[MOST_RANKS];
};

/* Waiting ranks would take the CPU from the few that have work. */
static void await(struct world *world, struct request *request)
{
	for (progress(world); !request->done; progress(world))
		sleep_ms(0.2);
	CHECK_THAT(!request->err, "%s", request->text);
}

static float addend(int rank, size_t i)
{
	return (float) (mix(rank, i) % 100000) / 7;
}

static uint64_t bits_of_a_sum(struct world *world)
{
	static float sent[FLOATS], sum[FLOATS];
	struct request request;
	uint64_t bits = 0;

	for (size_t i = 0; i < FLOATS; i++)
		sent[i] = addend(job.rank, i);
	CHECK_OK(fi_allreduce(world->ep, sent, FLOATS, NULL, sum, NULL, world->coll_addr, FI_FLOAT,
			      FI_SUM, 0, request_arm(&request)));
	await(world, &request);
	for (size_t i = 0; i < FLOATS; i++) {
		uint32_t word;

		memcpy(&word, &sum[i], sizeof(word));
		bits = mix(bits, word);
	}
	/* The ranks hold the same bits, so each checks a share. */
	for (size_t i = job.rank; i < FLOATS; i += job.size) {
		double exact = 0;

		for (int rank = 0; rank < job.size; rank++)
			exact += addend(rank, i);
		CHECK(fabs(sum[i] - exact) <= exact * job.size * 0x1p-24);
	}
	return bits;
}

static void exchange_with_all(struct world *world)
{
	static uint64_t sent[MOST_RANKS][BLOCK], received[MOST_RANKS][BLOCK];
	struct request request;

	for (int rank = 0; rank < job.size; rank++)
		for (size_t i = 0; i < BLOCK; i++)
			sent[rank][i] = mix(job.rank * MOST_RANKS + rank, i);
	CHECK_OK(world->ops->force_algorithm(world->group, FI_COLL_ALLTOALL, "flat"));
	CHECK_OK(fi_alltoall(world->ep, sent, BLOCK, NULL, received, NULL, world->coll_addr,
			     FI_UINT64, 0, request_arm(&request)));
	await(world, &request);
	for (int rank = 0; rank < job.size; rank++)
		for (size_t i = 0; i < BLOCK; i++)
			CHECK(received[rank][i] == mix(rank * MOST_RANKS + job.rank, i));
}

static void broadcast_long(struct world *world)
{
	static uint64_t data[LONG_COUNT];
	struct request request;

	for (size_t i = 0; !job.rank && i < LONG_COUNT; i++)
		data[i] = mix(0, i);
	CHECK_OK(fi_broadcast(world->ep, data, LONG_COUNT, NULL, world->coll_addr, world->addrs[0],
			      FI_UINT64, 0, request_arm(&request)));
	await(world, &request);
	for (size_t i = 0; i < LONG_COUNT; i++)
		CHECK(data[i] == mix(0, i));
}

static int run_rank(struct launch *launch, void *context)
{
	struct outcome *outcome = context;
	struct rank_outcome *own = &outcome->ranks[launch->rank];
	struct world *world;
	size_t listeners;

	job.launch = launch;
	job.rank = launch->rank;
	job.size = launch->size;
	CHECK_OK(prctl(PR_SET_DUMPABLE, outcome->dumpable));
	world = endpoint_open(NULL, NULL);
	listeners = tcp_listeners();
	CHECK_OK(world_join(world, 0));
	exchange_with_all(world);
	broadcast_long(world);
	own->bits = bits_of_a_sum(world);
	CHECK_EQ(tcp_listeners(), listeners);
	CHECK_EQ(segments_now().mapped, 1);
	own->segment = segments_now().identity;
	own->descriptors = holdings_now().descriptors;
	own->connections = count_entries("/proc/self/fd", "[0-9]*") - own->descriptors - listeners;
	job_barrier(NULL);
	endpoint_close_now(world);
	/* A leak checker has to trace the process. */
	return prctl(PR_SET_DUMPABLE, 1);
}

/* Returns what all ranks have alike. */
static struct rank_outcome run_job(int ranks, bool dumpable)
{
	struct outcome *outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct rank_outcome first;

	CHECK(outcome != MAP_FAILED);
	outcome->dumpable = dumpable;
	CHECK_OK(launch_run(&(struct launch_options){ .ranks = ranks }, run_rank, outcome));
	first = outcome->ranks[0];
	for (const struct rank_outcome *each = outcome->ranks; each < outcome->ranks + ranks;
	     each++) {
		CHECK_THAT(each->segment == first.segment, "ranks hold different segments");
		CHECK_THAT(each->bits == first.bits, "ranks hold different bits");
		CHECK_EQ(each->descriptors, first.descriptors);
		/*
		 * The join has the lower provider connect those whose distance is a power of two.
		 */
		CHECK_THAT(each->connections <= 2 * ceil(log2(ranks)),
			   "a rank of %d has %zu connections", ranks, each->connections);
	}
	munmap(outcome, sizeof(*outcome));
	return first;
}

/* The limit also bounds the descriptors that all of a user's processes may have in flight. */
static void check_node_of(int ranks, rlim_t descriptors)
{
	struct rank_outcome few, first, second;

	use_one_node();
	/* A process that is not dumpable cannot be pulled from, which must change nothing. */
	setting("SHM_MOVER", "cma");
	CHECK_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ descriptors, descriptors }));
	/* Whoever cannot change user has no privileges to lose. */
	become_nobody();
	few = run_job(FEW_RANKS, true);
	first = run_job(ranks, true);
	second = run_job(ranks, false);
	CHECK_EQ(first.descriptors, few.descriptors);
	CHECK_EQ(second.descriptors, few.descriptors);
	CHECK_THAT(first.bits == second.bits, "two runs gave different bits");
}

TEST(scale, more_ranks_than_a_user_has_descriptors_share_memory_and_repeat_their_bits, .ranks = 1,
     .seconds = 300)
{
	check_node_of(72, 64);
}

TEST(scale, 256_ranks_with_1024_descriptors_share_memory_and_repeat_their_bits, .ranks = 1,
     .seconds = 300)
{
	check_node_of(MOST_RANKS, 1024);
}
