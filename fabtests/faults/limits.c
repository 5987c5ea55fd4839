/* SPDX-License-Identifier: BSD-2-Clause */
/* A member that runs out of something gives every member an error that names it and the limit. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fixture_node.h"
#include "trouble.h"

#define VICTIM 1

static void set_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	CHECK_OK(getrlimit(resource, &limit));
	limit.rlim_cur = MIN(value, limit.rlim_max);
	CHECK_OK(setrlimit(resource, &limit));
}

static void use_up_descriptors(void)
{
	set_limit(RLIMIT_NOFILE, 256);
	while (open("/dev/null", O_RDONLY) >= 0)
		continue;
}

static void expect_shortage(const struct request *request, int err, const char *text, int victim)
{
	expect_error(request, err);
	CHECK_THAT(strstr(request->text, text) && names_rank(request->text, victim),
		   "'%s' lacks '%s' or rank %d", request->text, text, victim);
}

/* Once the limit is lifted, the same members can join, and get shared memory. */
static void check_join_fails(int victim, void (*hinder)(void), int resource, int err,
			     const char *text)
{
	struct world *world = endpoint_open(NULL, NULL);
	struct group group = { 0 };

	if (job.rank == victim)
		hinder();
	for (group_start_join(world, &group); !group.join.done;)
		progress(world);
	job_barrier(world);
	set_limit(resource, resource == RLIMIT_NOFILE ? 1024 : RLIM_INFINITY);
	expect_shortage(&group.join, err, text, victim);
	regroup(world, EVERYONE);
	team_close(&group);
}

TEST(fault_limits, descriptors_in_a_join, .ranks = 3)
{
	check_join_fails(VICTIM, use_up_descriptors, RLIMIT_NOFILE, FI_EMFILE, "ulimit -n");
}

/* Nothing has connected the members' own endpoints yet, as they send only after the join. */
static void check_collective_lacks_descriptors(int root)
{
	struct call call = plain_call(FI_COLL_BROADCAST, 1, root);
	struct group group = { 0 };

	if (skip_if(on_one_node() || !over_tcp(), "only connections need descriptors"))
		return;
	group_join(endpoint_open(NULL, NULL), &group);
	job_barrier(group.world);
	if (job.rank == VICTIM)
		use_up_descriptors();
	job_barrier(NULL);
	for (call_start(&group, &call); !call_settle(&call); call_start(&group, &call))
		call = plain_call(FI_COLL_BARRIER, 0, 0);
	expect_shortage(&call.request, FI_EMFILE, "ulimit -n", VICTIM);
	job_barrier(group.world);
	set_limit(RLIMIT_NOFILE, 1024);
	team_close(&group);
}

TEST(fault_limits, descriptors_of_a_receiver, .ranks = 3)
{
	check_collective_lacks_descriptors(0);
}

TEST(fault_limits, descriptors_of_a_sender, .ranks = 3)
{
	check_collective_lacks_descriptors(VICTIM);
}

static void limit_files(void)
{
	set_limit(RLIMIT_FSIZE, MIB);
}

TEST(fault_limits, file_size, .ranks = 3)
{
	if (!skip_if(!on_one_node(), "only shared memory is a file"))
		check_join_fails(0, limit_files, RLIMIT_FSIZE, FI_ENOSPC, "ulimit -f");
}

TEST(fault_limits, file_size_ends_a_trace_and_not_the_process, .ranks = 2)
{
	char *folder = scratch_create();
	struct group group;
	const char *said;

	setting("SHM", "0");
	setting("TRACE", "%s", folder);
	set_limit(RLIMIT_FSIZE, 4 * KIB);
	stderr_capture();
	team_open(&group);
	for (int i = 0; i < 10; i++)
		call_run_each(&group, 10);
	team_close(&group);
	said = stderr_release();
	set_limit(RLIMIT_FSIZE, RLIM_INFINITY);
	CHECK_THAT(strstr(said, "the trace ends here"), "stderr has '%s'", said);
	scratch_remove(folder);
}

/* There is room for a join's small allocations, but not for a segment. */
static void limit_address_space(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[64];

	CHECK(file && fgets(line, sizeof(line), file) && !fclose(file));
	set_limit(RLIMIT_AS, strtoul(line, NULL, 10) * getpagesize() + 12 * MIB);
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED true
#else
#define IS_SANITIZED false
#endif

TEST(fault_limits, address_space, .ranks = 3)
{
	if (!skip_if(!on_one_node() || IS_SANITIZED, "it needs a segment, and no sanitizer"))
		check_join_fails(VICTIM, limit_address_space, RLIMIT_AS, FI_ENOMEM,
				 "out of memory");
}

static void lock_all_within_a_limit(void)
{
	set_limit(RLIMIT_MEMLOCK, 8 * MIB);
	CHECK_OK(mlockall(MCL_FUTURE));
}

TEST(fault_limits, locked_memory, .ranks = 3)
{
	struct group group = { 0 };
	struct world *world;

	if (skip_if(!on_one_node() || IS_SANITIZED, "it needs a segment, and no sanitizer"))
		return;
	/* Root has no limit. */
	become_nobody();
	world = endpoint_open(NULL, NULL);
	if (job.rank == VICTIM)
		lock_all_within_a_limit();
	group_start_join(world, &group);
	group_wait_join(&group);
	CHECK_OK(munlockall());
	expect_shortage(&group.join, FI_ENOMEM, "ulimit -l", VICTIM);
	job_barrier(world);
	regroup(world, EVERYONE);
	team_close(&group);
}
