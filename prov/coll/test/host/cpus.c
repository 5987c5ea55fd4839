/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether members have to share CPUs, from made-up affinities and cgroup trees. */
#include "topo/cpus.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_MEMBERS 8

/* A bit for each member that is oversubscribed. */
static uint32_t judge(const struct coll_cpus *members, size_t count)
{
	const struct coll_cpus *host[MAX_MEMBERS];
	uint32_t verdicts = 0;

	for (size_t i = 0; i < count; i++)
		host[i] = &members[i];
	for (size_t i = 0; i < count; i++)
		verdicts |= (uint32_t) coll_cpus_oversubscribed(host[i], host, count) << i;
	return verdicts;
}

/* A mask's upper half stands for CPUs from 960 on. The list ends with 0. */
static uint32_t judge_masks(const uint32_t *masks)
{
	struct coll_cpus members[MAX_MEMBERS] = { 0 };
	size_t count = 0;

	for (; masks[count]; count++) {
		members[count].affinity[0] = masks[count] & UINT16_MAX;
		members[count].affinity[COLL_CPU_WORDS - 1] = masks[count] >> 16;
	}
	return judge(members, count);
}

#define JUDGE(...) judge_masks((const uint32_t[]){ __VA_ARGS__, 0 })

Test(affinity, members_are_oversubscribed_when_they_outnumber_the_cpus_that_they_share)
{
	cr_expect_eq(JUDGE(0x3, 0x3), 0);
	cr_expect_eq(JUDGE(0x3, 0x3, 0x3), 0x7);
	cr_expect_eq(JUDGE(0x1, 0x2, 0x4, 0x10000), 0);
	cr_expect_eq(JUDGE(0x1, 0x2, 0x2), 0x6);
	cr_expect_eq(JUDGE(0x3, 0x3, 0xc, 0xc, 0xc), 0x1c);
}

Test(affinity, a_core_s_two_threads_count_as_two_cpus_however_far_apart_their_numbers_are)
{
	cr_expect_eq(JUDGE(0x10001, 0x20002, 0x40004), 0);
	cr_expect_eq(JUDGE(0x10001, 0x10001, 0x20002, 0x20002), 0);
	cr_expect_eq(JUDGE(0x10001, 0x10001, 0x20002, 0x10001), 0xb);
}

Test(affinity, pinned_members_count_against_the_cpus_of_unpinned_ones)
{
	cr_expect_eq(JUDGE(0x1, 0x2, 0x7), 0);
	cr_expect_eq(JUDGE(0x1, 0x2, 0x3), 0x7);
	cr_expect_eq(JUDGE(0x1, 0x1, 0xf), 0x3);
	cr_expect_eq(JUDGE(0x1, 0x3, 0x3, 0x4), 0x7);
}

Test(affinity, members_of_a_cgroup_are_oversubscribed_when_its_limit_gives_each_less_than_a_cpu)
{
	const struct coll_cpus two = { { 0xff }, 7, 2000 }, half = { { 0xff }, 8, 500 };
	const struct coll_cpus unlimited = { { 0xff }, 0, 0 };

	cr_expect_eq(judge((struct coll_cpus[]){ two, two, unlimited, unlimited, half }, 5), 0);
	cr_expect_eq(judge((struct coll_cpus[]){ two, two, unlimited, two }, 4), 0xb);
	cr_expect_eq(judge((struct coll_cpus[]){ two, half, half }, 3), 0x6);
}

static char folder[] = "/tmp/cgroups-XXXXXX";

static void enter_folder(void)
{
	cr_assert(mkdtemp(folder) && !chdir(folder));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

static void remove_folder(void)
{
	nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(cgroups, .init = enter_folder, .fini = remove_folder);

static void write_file(const char *path, const char *text)
{
	char parent[PATH_MAX];
	FILE *file;

	for (const char *end = strchr(path, '/'); end; end = strchr(end + 1, '/')) {
		snprintf(parent, sizeof(parent), "%.*s", (int) (end - path), path);
		mkdir(parent, 0700);
	}
	file = fopen(path, "we");
	cr_assert(file && fputs(text, file) >= 0 && !fclose(file));
}

/* `limiting` is the folder of the cgroup that must be named, or NULL. */
static void expect_limit(const char *membership, const char *limiting, uint64_t millicores)
{
	struct coll_cpus cpus = { .cgroup = 1, .millicores = 1 };
	struct stat status = { 0 };

	write_file("membership", membership);
	coll_cpus_read_limit(&cpus, "membership", "fs");
	cr_assert(!limiting || !stat(limiting, &status));
	cr_expect_eq(cpus.cgroup, status.st_ino, "%s", membership);
	cr_expect_eq(cpus.millicores, millicores, "%s", membership);
}

Test(cgroups, version_2_gives_the_tightest_limit_on_the_way_up_and_the_outermost_of_equals)
{
	write_file("fs/job/cpu.max", "250000 100000\n");
	write_file("fs/job/open/cpu.max", "max 100000\n");
	write_file("fs/job/loose/cpu.max", "800000 100000\n");
	write_file("fs/job/equal/cpu.max", "125000 50000\n");
	write_file("fs/job/tight/cpu.max", "50000 100000\n");
	expect_limit("0::/job/open\n", "fs/job", 2500);
	expect_limit("0::/job/loose\n", "fs/job", 2500);
	expect_limit("0::/job/equal\n", "fs/job", 2500);
	expect_limit("0::/job/tight\n", "fs/job/tight", 500);
	expect_limit("0::/\n", NULL, 0);
}

Test(cgroups, version_1_is_read_from_the_cpu_controller_alone)
{
	write_file("fs/cpu/cpu.cfs_quota_us", "-1\n");
	write_file("fs/cpu/cpu.cfs_period_us", "100000\n");
	write_file("fs/cpu/job/cpu.cfs_quota_us", "150000\n");
	write_file("fs/cpu/job/cpu.cfs_period_us", "100000\n");
	expect_limit("5:cpuset:/\n4:cpuacct,cpu:/job\n0::/job\n", "fs/cpu/job", 1500);
	expect_limit("5:cpuset:/job\n4:cpu,cpuacct:/\n", NULL, 0);
}

Test(cgroups, a_container_s_limit_is_found_at_the_top_though_its_path_is_not_there)
{
	write_file("fs/cpu.max", "200000 100000\n");
	expect_limit("0::/\n", "fs", 2000);
	expect_limit("0::/pods/one\n", "fs", 2000);
}

Test(cgroups, files_that_make_no_sense_set_no_limit)
{
	write_file("fs/empty/cpu.max", "");
	write_file("fs/short/cpu.max", "100000\n");
	write_file("fs/zero/cpu.max", "100000 0\n");
	expect_limit("0::/empty\n0::/short\n0::/zero\n\n0\n0:\n", NULL, 0);
}
