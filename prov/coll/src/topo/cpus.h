/* SPDX-License-Identifier: BSD-2-Clause */
/* The CPUs that a process may use, and whether it has to share them with other members. */
#ifndef COLL_TOPO_CPUS_H
#define COLL_TOPO_CPUS_H

#include "base/base.h"

#define COLL_CPU_WORDS 16

/* Members exchange it, so COLL_WIRE_VERSION covers it. */
struct coll_cpus {
	uint64_t affinity[COLL_CPU_WORDS];
	/* The cgroup with the tightest limit on its CPU time, or 0; and that limit. */
	uint64_t cgroup, millicores;
};

void coll_cpus_read_affinity(struct coll_cpus *cpus);
/* The paths are /proc/self/cgroup and /sys/fs/cgroup, or stand in for them. */
void coll_cpus_read_limit(struct coll_cpus *cpus, const char *membership, const char *mount);

/* `host` has every member on the host, this one too. */
bool coll_cpus_oversubscribed(const struct coll_cpus *own, const struct coll_cpus *const *host,
			      size_t count);

#endif
