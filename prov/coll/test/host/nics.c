/* SPDX-License-Identifier: BSD-2-Clause */
/* Network cards and topologies, from a made-up sysfs and from hwloc's synthetic machines. */
#include "topo/nics.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "topo/locality.h"
#include "transport/ofi/offers.h"

static char sysfs[] = "/tmp/sysfs.XXXXXX";

static void make_sysfs(void)
{
	cr_assert(mkdtemp(sysfs));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void remove_sysfs(void)
{
	nftw(sysfs, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(nics, .init = make_sysfs, .fini = remove_sysfs);

static void put(const char *name, const char *text)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", sysfs, name);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	file = fopen(path, "w");
	cr_assert(file && fputs(text, file) >= 0 && !fclose(file));
}

Test(nics, count_only_if_their_port_is_up)
{
	char name[COLL_NIC_NAME_SIZE];

	cr_expect_eq(coll_nics_count(sysfs, name), 0);
	put("class/infiniband/mlx5_0/ports/1/state", "1: DOWN\n");
	cr_expect_eq(coll_nics_count(sysfs, name), 0);
	put("class/infiniband/mlx5_1/ports/1/state", "4: ACTIVE\n");
	put("class/infiniband/mlx5_1/ports/2/state", "4: ACTIVE\n");
	cr_expect_eq(coll_nics_count(sysfs, name), 2);
	cr_expect_str_eq(name, "mlx5_1");
}

/* Cards a and d are on CPUs 0 to 63, and the rest on 64 to 127; but e is on another fabric. */
static const char *first_offer(int cpu, uint32_t turn)
{
	static char names[][2] = { "a", "b", "b", "e", "c", "d" };
	struct {
		struct fi_info info;
		struct fi_ep_attr ep;
		struct fi_domain_attr domain;
		struct fi_fabric_attr fabric;
		struct fid_nic nic;
		struct fi_bus_attr bus;
	} all[coll_countof(names)] = { 0 }, *offer = all;
	struct coll_cpus cpus = { 0 };
	size_t count = 0;

	for (; offer < all + coll_countof(all); offer++) {
		offer->domain.name = names[offer - all];
		offer->fabric = (struct fi_fabric_attr){
			.name = *offer->domain.name == 'e' ? "other" : "own", .prov_name = "verbs"
		};
		offer->bus = (struct fi_bus_attr){
			FI_BUS_PCI,
			.attr.pci.bus_id = strchr("ad", *offer->domain.name) ? 0x1a : 0xc1
		};
		offer->nic.bus_attr = &offer->bus;
		offer->info = (struct fi_info){ .ep_attr = &offer->ep,
						.domain_attr = &offer->domain,
						.fabric_attr = &offer->fabric,
						.nic = &offer->nic };
		if (offer > all)
			offer[-1].info.next = &offer->info;
	}
	cpus.affinity[cpu / 64] = 1ULL << cpu % 64;
	coll_offers_put_nearest_first(&all->info, sysfs, &cpus, turn);
	for (const struct fi_info *info = &all->info; info; info = info->next)
		count++;
	cr_expect_eq(count, coll_countof(all));
	return all->info.domain_attr->name;
}

Test(nics, that_are_nearest_come_first_in_turn)
{
	put("bus/pci/devices/0000:1a:00.0/local_cpulist", "0-63\n");
	put("bus/pci/devices/0000:c1:00.0/local_cpulist", "64-99,100-127\n");
	cr_expect_str_eq(first_offer(5, 0), "a");
	cr_expect_str_eq(first_offer(5, 1), "d");
	cr_expect_str_eq(first_offer(101, 0), "b");
	cr_expect_str_eq(first_offer(101, 1), "c");
	cr_expect_str_eq(first_offer(101, 2), "b");
}

static void expect_locality(uint64_t affinity, uint32_t rank_on_node, const char *expected)
{
	struct coll_locality at =
		coll_locality_read(&(struct coll_cpus){ .affinity = { affinity } }, rank_on_node);
	char text[32];

	snprintf(text, sizeof(text), "%u %u %u", at.socket, at.numa_node, at.cache);
	cr_expect_str_eq(text, expected);
}

Test(localities, are_the_parts_that_hold_all_of_a_binding)
{
	setenv("HWLOC_SYNTHETIC", "package:2 numa:2 l3:2 pu:2", 1);
	expect_locality(1, 7, "1 2 4");
	setenv("HWLOC_THISSYSTEM", "1", 1);
	expect_locality(0x0c00, 0, "2 3 6");
	expect_locality(0x0f00, 0, "2 3 0");
	expect_locality(0x00ff, 0, "1 0 0");
	expect_locality(0x0180, 0, "0 0 0");
}
