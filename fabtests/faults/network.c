/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Four nodes of two ranks, each node in a network namespace of its own with a cable to one bridge.
 * The namespaces have no names and no way out, and end with the test's processes.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "trouble.h"

#define NODES 4
#define CUT_NODE 2
#define CUT_OFF (RANK(2 * CUT_NODE) | RANK(2 * CUT_NODE + 1))

static int hub, nodes[NODES];

__attribute__((format(printf, 2, 3))) static bool run_in(int namespace, const char *format, ...)
{
	char command[512];
	va_list arguments;

	va_start(arguments, format);
	/* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrong when given several files */
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	CHECK_OK(setns(namespace, CLONE_NEWNET));
	return !system(command);
}

static int new_namespace(void)
{
	return unshare(CLONE_NEWNET) ? -1 : open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
}

static bool build_network(void)
{
	hub = new_namespace();
	if (hub < 0 || !run_in(hub, "ip link add name hub up type bridge"))
		return false;
	for (int node = 0; node < NODES; node++) {
		nodes[node] = new_namespace();
		if (nodes[node] < 0 || !run_in(nodes[node],
					       "ip link add name cable type veth peer name port%d "
					       "netns /proc/%d/fd/%d",
					       node, getpid(), hub))
			return false;
		CHECK(run_in(hub, "ip link set port%d master hub up", node));
		CHECK(run_in(nodes[node],
			     "ip address add 192.0.2.%d/24 dev cable && ip link set cable up && "
			     "ip link set lo up",
			     node + 1));
	}
	return true;
}

static struct world *open_on_cable(void)
{
	struct fi_info *hints = endpoint_hints(FI_COLLECTIVE);

	CHECK_OK(setns(nodes[job.rank / 2], CLONE_NEWNET));
	setting("NODE", "node%d", job.rank / 2);
	hints->addr_format = FI_SOCKADDR_IN;
	hints->domain_attr->name = strdup("cable");
	/* A cable is listed only once the kernel has seen its carrier. */
	while (!is_offered(hints))
		sleep_ms(10);
	return endpoint_open(hints, NULL);
}

static void cut_and_recover(void *context)
{
	uint64_t own_side = RANK(job.rank) & CUT_OFF ? CUT_OFF : EVERYONE & ~CUT_OFF;
	struct call call = plain_call(FI_COLL_ALLREDUCE, HUGE_COUNT, 0);
	struct group group, side = group_of(own_side);
	double cut;

	job_limit_time(50);
	team_join(open_on_cable(), &group);
	call_run_each(&group, 10 * KIB);
	set_timeout(&group, 2000);
	call_prepare(&group, &call);
	job_barrier(group.world);
	CHECK_OK(call_post(&call));
	progress(group.world);
	job_barrier(NULL);
	if (!job.rank) {
		CHECK(run_in(hub, "ip link set port%d nomaster", CUT_NODE));
		CHECK_OK(setns(nodes[0], CLONE_NEWNET));
	}
	job_barrier(NULL);
	cut = now_ms();
	CHECK_EQ(call_settle(&call), FI_ETIMEDOUT);
	CHECK_THAT(now_ms() - cut <= 5000, "it took %.0f ms", now_ms() - cut);
	CHECK_EQ(failed_ranks(&group), EVERYONE & ~own_side);
	start_shrink(&group, &side);
	group_check_membership(&side);
	group_close(&group);
	call_run_each(&side, 10 * KIB);
	team_close(&side);
}

TEST(fault_network, each_side_of_a_cut_link_blames_the_other_and_goes_on, .ranks = 1)
{
	if (skip_if(strncmp(job.lower, "tcp", 3) != 0, "it needs a provider that uses TCP") ||
	    skip_if(!build_network(), "it needs ip(8), and the right to make network namespaces"))
		return;
	CHECK_OK(job_run(2 * NODES, cut_and_recover, NULL));
}
