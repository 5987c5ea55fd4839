/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the affinity and the cgroup's limit, and compares those of a host's members. */
#include "topo/cpus.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"

void coll_cpus_read_affinity(struct coll_cpus *cpus)
{
	if (sched_getaffinity(0, sizeof(cpus->affinity), (cpu_set_t *) cpus->affinity))
		memset(cpus->affinity, 0xff, sizeof(cpus->affinity));
}

/* The n-th number in a file, or 0 if there is none, as where it says "max". */
static long long read_number(const char *folder, const char *name, int n)
{
	char path[PATH_MAX + 32], text[64] = "", *at = text;
	long long number = 0;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	for (bool read = coll_file_read_line(path, text, sizeof(text)); read && n--;)
		number = strtoll(at, &at, 10);
	return number;
}

static void note_limit(struct coll_cpus *cpus, const char *folder, bool unified)
{
	long long quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 1);
	long long period = unified ? read_number(folder, "cpu.max", 2)
				   : read_number(folder, "cpu.cfs_period_us", 1);
	struct stat status;

	if (quota <= 0 || period <= 0 || stat(folder, &status) ||
	    (cpus->cgroup && (uint64_t) (1000 * quota / period) > cpus->millicores))
		return;
	cpus->cgroup = status.st_ino;
	cpus->millicores = 1000 * quota / period;
}

/* A container may see only the end of its path, at the top, so missing folders are passed over. */
static void walk_up(struct coll_cpus *cpus, const char *mount, const char *path, bool unified)
{
	char folder[PATH_MAX];
	int top = snprintf(folder, sizeof(folder), "%s%s", mount, unified ? "" : "/cpu");

	if ((size_t) top >= sizeof(folder))
		return;
	snprintf(folder + top, sizeof(folder) - top, "%s", path);
	for (char *end = strchr(folder, '\0'); end; end = strrchr(folder + top, '/')) {
		*end = '\0';
		note_limit(cpus, folder, unified);
	}
}

static bool lists_cpu(char *controllers)
{
	for (char *name; (name = strsep(&controllers, ","));) {
		if (!strcmp(name, "cpu"))
			return true;
	}
	return false;
}

void coll_cpus_read_limit(struct coll_cpus *cpus, const char *membership, const char *mount)
{
	FILE *file = fopen(membership, "re");
	char line[PATH_MAX];

	cpus->cgroup = cpus->millicores = 0;
	if (!file)
		return;
	/* Each line is "number:controllers:path". The unified hierarchy names no controllers. */
	while (fgets(line, sizeof(line), file)) {
		char *rest = line, *controllers = strsep(&rest, ":") ? strsep(&rest, ":") : NULL;
		bool unified = rest && !*controllers;

		if (rest && (unified || lists_cpu(controllers)))
			walk_up(cpus, mount, strsep(&rest, "\n"), unified);
	}
	fclose(file);
}

static bool is_within(const struct coll_cpus *inner, const struct coll_cpus *outer)
{
	for (size_t i = 0; i < COLL_CPU_WORDS; i++) {
		if (inner->affinity[i] & ~outer->affinity[i])
			return false;
	}
	return true;
}

/* Whether more members are confined to these CPUs than there are CPUs. */
static bool is_overfull(const struct coll_cpus *cpus, const struct coll_cpus *const *host,
			size_t count)
{
	size_t members = 0, cores = 0;

	for (size_t i = 0; i < count; i++)
		members += is_within(host[i], cpus);
	for (size_t i = 0; i < COLL_CPU_WORDS; i++)
		cores += __builtin_popcountll(cpus->affinity[i]);
	return members > cores;
}

bool coll_cpus_oversubscribed(const struct coll_cpus *own, const struct coll_cpus *const *host,
			      size_t count)
{
	const struct coll_cpus *tried = NULL;
	uint64_t in_cgroup = 0;

	for (size_t i = 0; i < count; i++) {
		in_cgroup += own->cgroup && host[i]->cgroup == own->cgroup;
		if (!is_within(own, host[i]) ||
		    (tried && !memcmp(tried->affinity, host[i]->affinity, sizeof(tried->affinity))))
			continue;
		tried = host[i];
		if (is_overfull(tried, host, count))
			return true;
	}
	return in_cgroup > 1 && 1000 * in_cgroup > own->millicores;
}
