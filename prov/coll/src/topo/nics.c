/* SPDX-License-Identifier: BSD-2-Clause */
/* InfiniBand, RoCE, EFA and Omni-Path cards are all in one class, and Slingshot's in another. */
#include "topo/nics.h"

#include <glob.h>
#include <hwloc.h>
#include <stdio.h>

#include "base/file.h"

/* Counts the files that the pattern finds in a class's devices, if they start with `wanted`. */
static uint32_t count_in(const char *sysfs, const char *class, const char *pattern,
			 const char *wanted, char *first)
{
	char path[PATH_MAX], line[32];
	int prefix = snprintf(path, sizeof(path), "%s/class/%s/", sysfs, class);
	uint32_t count = 0;
	glob_t found;

	snprintf(path + prefix, sizeof(path) - prefix, "%s", pattern);
	if (glob(path, 0, NULL, &found))
		return 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *name = found.gl_pathv[i] + prefix;

		if (wanted && !(coll_file_read_line(found.gl_pathv[i], line, sizeof(line)) &&
				!strncmp(line, wanted, strlen(wanted))))
			continue;
		if (!*first)
			snprintf(first, COLL_NIC_NAME_SIZE, "%.*s", (int) strcspn(name, "/"), name);
		count++;
	}
	globfree(&found);
	return count;
}

uint32_t coll_nics_count(const char *sysfs, char first[COLL_NIC_NAME_SIZE])
{
	uint32_t slingshot;

	*first = '\0';
	slingshot = count_in(sysfs, "cxi", "cxi*", NULL, first);
	return slingshot ?: count_in(sysfs, "infiniband", "*/ports/*/state", "4: ACTIVE", first);
}

unsigned int coll_nic_nearness(const char *sysfs, const struct fi_pci_attr *pci,
			       const struct coll_cpus *cpus)
{
	hwloc_bitmap_t local = hwloc_bitmap_alloc();
	char path[PATH_MAX], list[1024];
	unsigned int count = 0;

	snprintf(path, sizeof(path), "%s/bus/pci/devices/%04x:%02x:%02x.%x/local_cpulist", sysfs,
		 pci->domain_id, pci->bus_id, pci->device_id, pci->function_id);
	if (local && coll_file_read_line(path, list, sizeof(list))) {
		list[strcspn(list, "\n")] = '\0';
		hwloc_bitmap_list_sscanf(local, list);
		for (int word = 0; word < COLL_CPU_WORDS; word++)
			count += __builtin_popcountll(cpus->affinity[word] &
						      hwloc_bitmap_to_ith_ulong(local, word));
	}
	hwloc_bitmap_free(local);
	return count;
}
