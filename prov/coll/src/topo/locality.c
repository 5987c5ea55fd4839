/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks hwloc. */
#include "topo/locality.h"

#include <hwloc.h>

static uint16_t covering(hwloc_topology_t topology, hwloc_obj_type_t type,
			 hwloc_const_cpuset_t cpus)
{
	hwloc_obj_t object = NULL;

	while ((object = hwloc_get_next_obj_by_type(topology, type, object))) {
		if (hwloc_bitmap_isincluded(cpus, object->cpuset))
			return object->logical_index + 1;
	}
	return 0;
}

static int load(hwloc_topology_t topology)
{
	/* NUMA nodes hang on groups. Members in different cgroups must number all parts alike. */
	return hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE) ||
	       hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE,
					      HWLOC_TYPE_FILTER_KEEP_ALL) ||
	       hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L3CACHE,
					      HWLOC_TYPE_FILTER_KEEP_ALL) ||
	       hwloc_topology_set_type_filter(topology, HWLOC_OBJ_GROUP,
					      HWLOC_TYPE_FILTER_KEEP_STRUCTURE) ||
	       hwloc_topology_set_flags(topology,
					HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED |
						HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) ||
	       hwloc_topology_load(topology);
}

static int find_cpus(hwloc_topology_t topology, const struct coll_cpus *cpus, uint32_t rank_on_node,
		     hwloc_cpuset_t set)
{
	int count = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
	unsigned int index = count > 0 ? rank_on_node % count : 0;

	if (hwloc_topology_is_thissystem(topology))
		return hwloc_bitmap_from_ulongs(set, COLL_CPU_WORDS, cpus->affinity);
	return hwloc_bitmap_copy(set, hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, index)->cpuset);
}

struct coll_locality coll_locality_read(const struct coll_cpus *cpus, uint32_t rank_on_node)
{
	hwloc_cpuset_t set = hwloc_bitmap_alloc();
	struct coll_locality locality = { 0 };
	hwloc_topology_t topology;

	if (set && !hwloc_topology_init(&topology)) {
		if (!load(topology) && !find_cpus(topology, cpus, rank_on_node, set))
			locality =
				(struct coll_locality){ covering(topology, HWLOC_OBJ_PACKAGE, set),
							covering(topology, HWLOC_OBJ_NUMANODE, set),
							covering(topology, HWLOC_OBJ_L3CACHE,
								 set) };
		hwloc_topology_destroy(topology);
	}
	hwloc_bitmap_free(set);
	COLL_INFO(FI_LOG_EP_CTRL, "bound within socket %u, NUMA node %u and L3 cache %u; 0 is none",
		  locality.socket, locality.numa_node, locality.cache);
	return locality;
}
