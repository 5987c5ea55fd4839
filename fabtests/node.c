/* SPDX-License-Identifier: BSD-2-Clause */
/* The shared-memory link: where the system refuses it, how much it takes, and what it leaves. */
#include <errno.h>
#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "fixture_call.h"
#include "fixture_process.h"

#define SEGMENT_NAME "memfd:ofi_coll"
#define LARGE_COUNT 150000

static void use_one_node(void)
{
	setting("SHM", "1");
	setting_nodes("a");
}

static size_t mapped_segments(void)
{
	return count_lines("/proc/self/maps", SEGMENT_NAME);
}

static void run_small_and_large(struct group *group)
{
	call_run_each(group, 3);
	call_run_each(group, LARGE_COUNT);
}

static void check_sharing(const char *shm, const char *nodes, bool shares)
{
	setting("SHM", "%s", shm);
	setting_nodes(nodes);
	call_run_each(shared_group(), 100);
	/* A member may have made its own memory before it learned that it is alone. */
	CHECK_EQ(mapped_segments() > 1, shares);
	shared_close();
}

TEST(node, members_share_memory_unless_it_is_turned_off_or_their_nodes_differ, .ranks = 3)
{
	check_sharing("1", "a", true);
	check_sharing("0", "a", false);
	check_sharing("1", "aba", job.rank != 1);
}

/* From now on this process's call meets `action`: always, or if its fourth argument has a flag. */
static void intercept(int call, uint32_t flags, uint32_t action)
{
	struct sock_filter program[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, flags, 0, flags != 0),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { COUNT_OF(program), program };

	CHECK_OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK_OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void refuse(int call, uint32_t flags, int error)
{
	intercept(call, flags, SECCOMP_RET_ERRNO | error);
}

static void refuse_process_vm_readv(void)
{
	char byte = 0;
	struct iovec iov = { &byte, 1 };

	refuse(SYS_process_vm_readv, 0, EPERM);
	CHECK(process_vm_readv(getpid(), &iov, 1, &iov, 1, 0) < 0 && errno == EPERM);
}

TEST(node, a_job_is_right_where_process_vm_readv_is_refused, .ranks = 3)
{
	static const char *const movers[] = { "cma", "auto" };

	use_one_node();
	refuse_process_vm_readv();
	for (size_t i = 0; i < COUNT_OF(movers); i++) {
		setting("SHM_MOVER", "%s", movers[i]);
		run_small_and_large(shared_group());
		CHECK(mapped_segments() > 1);
		shared_close();
	}
}

TEST(node, a_job_is_right_if_one_member_loses_process_vm_readv_midway, .ranks = 3)
{
	use_one_node();
	setting("SHM_MOVER", "cma");
	call_run_each(shared_group(), LARGE_COUNT);
	if (job.rank == 1)
		refuse_process_vm_readv();
	run_small_and_large(shared_group());
}

/* Too short for process_vm_readv, unless it is sent again and again. */
#define RESENT_COUNT 2000

/* Rank 0 broadcasts one buffer many times, and first rewrites some of its elements each time. */
static void broadcast_again(size_t first_rewritten, size_t rewritten)
{
	struct call call = plain_call(FI_COLL_BROADCAST, RESENT_COUNT, 0);
	uint64_t expected[RESENT_COUNT] = { 0 };

	call_prepare(shared_group(), &call);
	for (uint64_t round = 1; round <= 50; round++) {
		for (size_t i = 0; i < rewritten; i++)
			expected[first_rewritten + i] = round;
		if (job.rank)
			memset(call.buf, 0xff, sizeof(expected));
		else
			memcpy(call.buf, expected, sizeof(expected));
		CHECK_OK(RETRY(call.group->world, call_post(&call)));
		CHECK_OK(call_wait(&call));
		CHECK(!memcmp(call.buf, expected, sizeof(expected)));
	}
	call_release(&call);
}

TEST(node, a_buffer_that_changes_in_one_element_arrives_as_it_is_now, .ranks = 2)
{
	static const char *const movers[] = { "cma", "auto" };

	use_one_node();
	for (size_t i = 0; i < COUNT_OF(movers); i++) {
		setting("SHM_MOVER", "%s", movers[i]);
		broadcast_again(RESENT_COUNT / 7, 1);
		shared_close();
	}
}

static volatile sig_atomic_t trapped;

static void note_trap(int signal)
{
	trapped = true;
}

TEST(node, only_a_short_buffer_that_stays_the_same_is_read_where_it_lies, .ranks = 2)
{
	cpu_set_t cores;

	CHECK_OK(sched_getaffinity(getppid(), sizeof(cores), &cores));
	if (skip_if(CPU_COUNT(&cores) < 2, "members that share a core always use chunks"))
		return;
	use_one_node();
	setting("SHM_MOVER", "auto");
	signal(SIGSYS, note_trap);
	intercept(SYS_process_vm_readv, 0, SECCOMP_RET_TRAP);
	broadcast_again(0, RESENT_COUNT);
	CHECK(!trapped);
	broadcast_again(0, 0);
	CHECK_EQ(trapped, job.rank == 1);
}

static void run_with_rank_1_refused(int call, uint32_t flags, int error)
{
	struct group others = { .size = 3, .members = { 0, 2, 3 } };

	use_one_node();
	if (job.rank == 1)
		refuse(call, flags, error);
	run_small_and_large(shared_group());
	group_join(shared_endpoint(), &others);
	run_small_and_large(&others);
	CHECK_EQ(mapped_segments() > 1, job.rank != 1);
	group_close(&others);
}

TEST(node, a_job_is_right_where_one_member_cannot_create_shared_memory, .ranks = 4)
{
	run_with_rank_1_refused(SYS_memfd_create, 0, EPERM);
}

TEST(node, a_job_is_right_where_one_member_cannot_map_shared_memory, .ranks = 4)
{
	run_with_rank_1_refused(SYS_mmap, MAP_SHARED, ENOMEM);
}

/* The size of the segments that this process keeps a descriptor of, which are its own. */
static size_t own_shared_bytes(void)
{
	size_t total = 0;
	glob_t found;

	CHECK_OK(glob("/proc/self/fd/*", 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char target[PATH_MAX] = "";
		struct stat status;

		if (readlink(found.gl_pathv[i], target, sizeof(target) - 1) > 0 &&
		    strstr(target, SEGMENT_NAME) && !stat(found.gl_pathv[i], &status))
			total += status.st_size;
	}
	globfree(&found);
	return total;
}

TEST(node, shared_memory_keeps_its_bound_at_64_ranks_whatever_the_groups, .ranks = 64,
     .seconds = 180)
{
	struct group groups[12] = { 0 };
	size_t bytes, mappings;

	use_one_node();
	call_run(shared_group(), plain_call(FI_COLL_ALLTOALL, 100, 0));
	call_run(shared_group(), plain_call(FI_COLL_ALLREDUCE, 40000, 0));
	bytes = own_shared_bytes();
	mappings = mapped_segments();
	CHECK_THAT(bytes && bytes <= 8 * MIB + 16 * KIB * (job.size - 1), "it takes %zu bytes",
		   bytes);
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		group_start_join(shared_endpoint(), &groups[i]);
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		group_check_joined(&groups[i]);
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		call_run(&groups[i], plain_call(FI_COLL_ALLGATHER, 4, 0));
	CHECK_EQ(own_shared_bytes(), bytes);
	CHECK_EQ(mapped_segments(), mappings);
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		group_close(&groups[i]);
	if (!job.rank)
		printf("     each of %d members shares %zu bytes\n", job.size, bytes);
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
