/* SPDX-License-Identifier: BSD-2-Clause */
/* Where in its node a process runs. */
#ifndef COLL_TOPO_LOCALITY_H
#define COLL_TOPO_LOCALITY_H

#include "topo/cpus.h"

/*
 * Members exchange it, so COLL_WIRE_VERSION covers it. Each counts from 1, and is 0 unless the
 * process is bound within one.
 */
struct coll_locality {
	uint16_t socket, numa_node, cache;
};

/*
 * A topology that is not this machine's, as under HWLOC_SYNTHETIC, has no bindings. The node's n-th
 * member is then taken to be on the n-th CPU.
 */
struct coll_locality coll_locality_read(const struct coll_cpus *cpus, uint32_t rank_on_node);

#endif
