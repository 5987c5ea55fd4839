/* SPDX-License-Identifier: BSD-2-Clause */
/* A node's network cards, from sysfs. hwloc knows them too, but reads every PCI device to do so. */
#ifndef COLL_TOPO_NICS_H
#define COLL_TOPO_NICS_H

#include "topo/cpus.h"

#define COLL_NIC_NAME_SIZE 32

/* How many RDMA ports are up; and the name of the first one's card. `sysfs` is "/sys". */
uint32_t coll_nics_count(const char *sysfs, char first[COLL_NIC_NAME_SIZE]);
/* How many of these CPUs are local to the device. */
unsigned int coll_nic_nearness(const char *sysfs, const struct fi_pci_attr *pci,
			       const struct coll_cpus *cpus);

#endif
