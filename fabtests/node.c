/* SPDX-License-Identifier: BSD-2-Clause */
/* A node's segment: where the system refuses it, how much it takes, and what it leaves. */
#include <errno.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#include "faults/trouble.h"
#include "fixture_node.h"

/* Copied collectives of NODE_LARGE_COUNT touch more than this of a segment; a join, far less. */
#define USED_BYTES (256 * KIB)

static void run_and_check_sharing(struct group *group, bool shares)
{
	run_small_and_large(group);
	CHECK_EQ(segments_now().mapped > 0, shares);
	CHECK_EQ(segment_bytes_touched_here() > USED_BYTES, shares);
}

static void check_sharing(const char *shm, const char *nodes, bool shares)
{
	setting("SHM", "%s", shm);
	setting("SHM_MOVER", "copy");
	setting_nodes(nodes);
	run_and_check_sharing(shared_group(), shares);
	shared_close();
}

TEST(node, members_share_memory_unless_it_is_turned_off_or_their_nodes_differ, .ranks = 3)
{
	check_sharing("1", "a", true);
	check_sharing("0", "a", false);
	check_sharing("1", "aba", job.rank != 1);
}

/* The others must share memory, both beside the victim and in a group of their own. */
static void run_with_one_hindered(int victim, void (*hinder)(void), bool victim_shares)
{
	struct group others = group_of(EVERYONE & ~RANK(victim));
	size_t listeners;

	use_one_node();
	setting("SHM_MOVER", "copy");
	shared_endpoint();
	listeners = tcp_listeners();
	if (job.rank == victim)
		hinder();
	run_and_check_sharing(shared_group(), job.rank != victim || victim_shares);
	CHECK_EQ(tcp_listeners() == listeners, victim_shares);
	shared_close();

	group_join(shared_endpoint(), &others);
	run_and_check_sharing(&others, job.rank != victim);
	CHECK_EQ(tcp_listeners(), listeners);
	group_close(&others);
}

TEST(node, the_others_share_memory_where_the_lowest_rank_cannot_create_it, .ranks = 4)
{
	run_with_one_hindered(0, refuse_memfd, false);
}

TEST(node, only_the_lowest_rank_has_to_create_shared_memory, .ranks = 4)
{
	run_with_one_hindered(1, refuse_memfd, true);
}

TEST(node, the_others_share_memory_where_the_lowest_rank_cannot_map_it, .ranks = 4)
{
	run_with_one_hindered(0, refuse_shared_mappings, false);
}

TEST(node, the_others_share_memory_where_a_higher_rank_cannot_map_it, .ranks = 4)
{
	run_with_one_hindered(1, refuse_shared_mappings, false);
}

TEST(node, a_limit_on_file_size_does_not_hinder_a_higher_rank, .ranks = 4)
{
	run_with_one_hindered(2, limit_file_size, true);
}

TEST(node, shared_memory_keeps_its_bound_at_64_ranks_whatever_the_groups, .ranks = 64,
     .seconds = 180)
{
	struct group groups[12] = { 0 };
	struct segments joined, used, after;

	use_one_node();
	shared_group();
	progress_for(shared_endpoint(), 250);
	joined = segments_now();
	job_barrier(shared_endpoint());
	CHECK_EQ(joined.mapped, 1);
	/* A page for each pair would be 16 times as much. */
	CHECK_THAT(joined.touched && joined.touched <= 16 * KIB * job.size,
		   "members that have not talked take %zu bytes", joined.touched);
	CHECK_THAT(joined.size <= (8 * MIB + 16 * KIB * (job.size - 1)) * job.size,
		   "it can grow to %zu bytes", joined.size);

	call_run(shared_group(), plain_call(FI_COLL_ALLTOALL, 100, 0));
	call_run(shared_group(), plain_call(FI_COLL_ALLREDUCE, 40000, 0));
	job_barrier(shared_endpoint());
	used = segments_now();
	CHECK_THAT(used.touched <= 5 * MIB * job.size, "it takes %zu bytes", used.touched);

	for (size_t i = 0; i < COUNT_OF(groups); i++)
		group_start_join(shared_endpoint(), &groups[i]);
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		group_check_joined(&groups[i]);
	/* A member's first look at the place of a channel's next record may still touch a page. */
	CHECK(segments_now().touched <= used.touched + (size_t) getpagesize() * job.size);
	job_barrier(shared_endpoint());
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		call_run(&groups[i], plain_call(FI_COLL_ALLGATHER, 4, 0));
	after = segments_now();
	CHECK_EQ(after.size, joined.size);
	CHECK_EQ(after.mapped, 1);
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		group_close(&groups[i]);
	if (!job.rank)
		printf("     each of %d members touches %zu bytes\n", job.size,
		       after.touched / job.size);
}

/* Each is led by another of its members, so several make segments for one another at once. */
static void join_several_at_once(uint64_t seed)
{
	struct world *world = shared_endpoint();
	size_t listeners = tcp_listeners(), first = mix(seed, 100 + job.rank);
	struct group groups[8];

	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		int leader = (int) ((mix(seed, i) >> 32) % job.size);
		uint64_t ranks = (mix(seed, i) | RANK(i % job.size)) & EVERYONE;
		static char keys[COUNT_OF(groups)][2];

		*keys[i] = (char) ('a' + i);
		groups[i] = (struct group){ .comm_key = keys[i] };
		for (int step = 0; step < job.size; step++) {
			int rank = (leader + step) % job.size;

			if (ranks & RANK(rank))
				groups[i].members[groups[i].size++] = rank;
		}
	}
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		group_start_join(world, &groups[(first + i) % COUNT_OF(groups)]);
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		group_check_joined(&groups[i]);
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		call_run(&groups[i], plain_call(FI_COLL_ALLTOALL, 700, 0));
	CHECK_EQ(tcp_listeners(), listeners);
	job_barrier(world);
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		group_close(&groups[i]);
	shared_close();
}

TEST(node, first_joins_of_different_members_at_once_all_share_memory, .ranks = 6, .seconds = 300)
{
	use_one_node();
	for (unsigned int round = 0; round < (job.rounds ?: 6); round++)
		join_several_at_once(mix(job.seed, round));
}

/* No group has all ranks, so no one segment can serve them. */
TEST(node, many_distinct_small_groups_keep_descriptors_and_mappings_level, .ranks = 8)
{
	/* Two sockets, and the segments that are kept for later joins. */
	const size_t sockets = 2, kept = 4;
	struct holdings before;
	struct world *world;

	use_one_node();
	world = shared_endpoint();
	before = holdings_now();
	for (uint64_t ranks = 1; ranks <= EVERYONE; ranks++) {
		struct group group = group_of(ranks);
		struct holdings now;

		if (group.size < 2 || group.size > 4)
			continue;
		group_join(world, &group);
		call_run(&group, plain_call(FI_COLL_ALLREDUCE, 500, 0));
		CHECK(group.rank < 0 || segments_now().mapped);
		group_close(&group);
		/* A member that runs ahead into the next join holds a connection to this one. */
		job_barrier(world);
		now = holdings_now();
		job_barrier(NULL);
		CHECK_THAT(now.descriptors <= before.descriptors + sockets + kept &&
				   now.shared_mappings <= before.shared_mappings + kept,
			   "%zu descriptors and %zu mappings have become %zu and %zu",
			   before.descriptors, before.shared_mappings, now.descriptors,
			   now.shared_mappings);
	}
}

static void kill_self_after(double microseconds)
{
	for (int rank = 0; rank < job.size; rank++)
		launch_expect_loss(job.launch, rank);
	signal_self_after(SIGKILL, microseconds * 1000);
}

/* One rank is killed 10 us to 10 ms into the join or the collectives, and then the rest. */
static void work_until_killed(void *context)
{
	unsigned int round = *(unsigned int *) context;
	uint64_t random = mix(job.seed, round);
	double delay = 10 * pow(1000, (random >> 8) % 100 / 100.0);
	bool first_victim = job.rank == (int) (random % job.size), in_join = round % 3;
	struct group group = { 0 };

	use_one_node();
	shared_endpoint();
	if (first_victim && in_join)
		kill_self_after(delay);
	group_start_join(shared_endpoint(), &group);
	if (group_wait_join(&group))
		pause();
	if (first_victim && !in_join)
		kill_self_after(delay);
	for (enum fi_coll_kind kind = 0;; kind = (kind + 1) % STANDARD_KINDS) {
		struct call call = plain_call(kind, kind % 2 ? 40000 : 2, 0);

		call_start(&group, &call);
		if (call_wait(&call))
			pause();
		call_finish(&call);
	}
}

static const char *const places[] = { "/dev/shm", "/tmp", "/var/tmp", "/run" };

/* Empty folders that only this test's ranks see, where that is allowed. */
static bool make_places_private(void)
{
	if (unshare(CLONE_NEWNS | CLONE_NEWIPC) ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		return false;
	for (size_t i = 0; i < COUNT_OF(places); i++)
		CHECK(!mount("none", places[i], "tmpfs", 0, NULL) || errno == ENOENT);
	CHECK_OK(chdir("/tmp") || setenv("TMPDIR", "/tmp", 1));
	return true;
}

static size_t count_traces(bool private)
{
	size_t count = private ? count_lines("/proc/sysvipc/shm", "") : 0;

	/* In common folders other programs come and go, so only the layer's name counts. */
	for (size_t i = 0; i < COUNT_OF(places); i++)
		count += count_entries(places[i], private ? "*" : "*ofi_coll*");
	return count;
}

TEST(node, sigkill_at_any_moment_leaves_no_file_or_segment, .ranks = 1, .seconds = 300)
{
	bool private = make_places_private();
	size_t before = count_traces(private);

	for (unsigned int round = 0; round < (job.rounds ?: 18); round++) {
		CHECK_OK(job_run(3, work_until_killed, &round));
		CHECK_THAT(count_traces(private) == before, "round %u left something", round);
	}
}
