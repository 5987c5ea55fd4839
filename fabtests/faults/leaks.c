/* SPDX-License-Identifier: BSD-2-Clause */
/* Aborted groups, closed endpoints and peers that have left cost nothing, whatever peers do. */
#include <stdio.h>

#include "trouble.h"

#define DEFAULT_CYCLES 60

/* More than a lower provider's queues or the pool keep for reuse. */
TEST(fault_leaks, many_aborted_groups_leave_the_endpoint_healthy, .ranks = 2)
{
	enum {
		GROUPS = 80
	};
	static struct group groups[GROUPS];
	static struct call calls[GROUPS];
	struct group healthy;
	struct world *world = team_open(&healthy);
	size_t before;

	for (int i = 0; i < GROUPS; i++) {
		calls[i] = plain_call(FI_COLL_BROADCAST, MIB / 8, 0);
		group_join(world, &groups[i]);
		call_prepare(&groups[i], &calls[i]);
	}
	job_barrier(world);
	before = heap_in_use();
	for (int i = 0; i < GROUPS; i++)
		CHECK_OK(call_post(&calls[i]) || (job.rank && world->ops->abort(groups[i].mc)));
	for (int i = 0; job.rank && i < GROUPS; i++)
		call_wait(&calls[i]);
	if (job.rank) {
		progress_for(world, 50);
		CHECK_THAT(heap_in_use() < before + 40 * MIB, "%zu bytes more",
			   heap_in_use() - before);
	}
	job_barrier(NULL);
	for (int i = 0; i < GROUPS; i++) {
		call_settle(&calls[i]);
		group_close(&groups[i]);
	}
	call_run_each(&healthy, LARGE_COUNT);
	team_close(&healthy);
}

/* Rank 1 stops while both are in the middle of large messages. */
static void close_with_a_stopped_peer(int turns)
{
	struct call call = plain_call(FI_COLL_ALLTOALL, 2 * HUGE_COUNT, 0);
	struct group group;
	struct world *world = team_open(&group);
	double started;

	call_start(&group, &call);
	for (int turn = 0; turn < turns; turn++) {
		job_barrier(NULL);
		if (turn % 2 == job.rank)
			progress(world);
	}
	pause_rank(1);
	if (job.rank)
		call_wait(&call);
	else
		progress_for(world, 20);
	started = now_ms();
	group_close(&group);
	endpoint_close_now(world);
	CHECK_THAT(now_ms() - started <= 1000, "it took %.0f ms", now_ms() - started);
	call_release(&call);
	if (!job.rank)
		resume_rank(1);
}

TEST(fault_leaks, a_close_gives_all_back_though_the_peer_has_stopped, .ranks = 2)
{
	size_t heap, descriptors;

	/* A lower provider may keep something from its first use. */
	close_with_a_stopped_peer(0);
	heap = heap_in_use();
	descriptors = all_descriptors();
	for (int turns = 2; turns < 8; turns++)
		close_with_a_stopped_peer(turns);
	CHECK_THAT(heap_in_use() < heap + 64 * KIB, "%zu bytes more", heap_in_use() - heap);
	CHECK_EQ(all_descriptors(), descriptors);
}

/* Rank 1 comes back as a new endpoint, and rank 0 takes its address in place of the last. */
static struct world *replace_visitor(struct world *world)
{
	char name[WORLD_NAME_SIZE] = "", names[2][WORLD_NAME_SIZE];

	if (job.rank) {
		endpoint_close_now(world);
		return endpoint_open(NULL, NULL);
	}
	CHECK_OK(fi_av_remove(world->av, &world->addrs[1], 1, 0));
	memcpy(name, world->names[0], sizeof(name));
	job_allgather(world, name, sizeof(name), names);
	CHECK_EQ(world_insert(world, names[1], &world->addrs[1]), 1);
	job_barrier(world);
	return world;
}

/* One join is given up, one group is aborted in a large call, and one is closed after its work. */
static void visit(struct world *world, unsigned int cycle)
{
	struct group lonely = { .comm_key = "given up" }, aborted = { 0 }, used = { 0 };
	struct call call = plain_call(FI_COLL_ALLREDUCE, 20 * KIB, 0);
	int troublemaker = cycle % 2;

	if (job.rank == troublemaker) {
		group_start_join(world, &lonely);
		group_close(&lonely);
	}
	group_join(world, &used);
	call_run(&used, call);
	group_join(world, &aborted);
	if (job.rank == troublemaker || cycle % 3) {
		call_start(&aborted, &call);
		if (job.rank == troublemaker)
			CHECK_OK(world->ops->abort(aborted.mc));
		call_settle(&call);
	}
	job_barrier(world);
	group_close(&aborted);
	group_close(&used);
}

/* The first third fills the caches, whose bounds are 256 KiB. */
TEST(fault_leaks, joins_aborts_closes_and_peers_that_leave_are_level, .ranks = 2, .seconds = 3000)
{
	unsigned int cycles = job.rounds ?: DEFAULT_CYCLES;
	struct world *world = endpoint_open(NULL, NULL);
	size_t heap = 0, descriptors = 0, mappings = 0;

	for (unsigned int cycle = 0; cycle < cycles; cycle++) {
		visit(world, cycle);
		/* A peer that has just left is still being called, which takes a socket. */
		if (cycle == cycles / 3 || cycle + 1 == cycles)
			progress_for(world, 1000);
		if (cycle == cycles / 3) {
			heap = heap_in_use();
			descriptors = all_descriptors();
			mappings = holdings_now().shared_mappings;
			job_barrier(world);
		}
		if (cycle + 1 < cycles)
			world = replace_visitor(world);
	}
	if (job.rounds)
		printf("     rank %d: the heap went from %zu to %zu KiB, and descriptors from %zu "
		       "to %zu\n",
		       job.rank, heap / KIB, heap_in_use() / KIB, descriptors, all_descriptors());
	/* A few buffers come and go with the moment at which an abort strikes. */
	CHECK_THAT(heap_in_use() < heap + 2 * MIB, "%zu bytes more", heap_in_use() - heap);
	CHECK(all_descriptors() <= descriptors + 2 &&
	      holdings_now().shared_mappings <= mappings + 1);
	endpoint_close(world);
}
