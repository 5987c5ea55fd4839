/* SPDX-License-Identifier: BSD-2-Clause */
/* Counts lower sends, by asking the strict provider or the kernel. */
#include "fixture_lower.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "faults/starve.h"

#define MOST_DESCRIPTORS 1024

bool lower_carries_all(void)
{
	const char *shm = getenv("FI_OFI_COLL_SHM");

	return shm && !strcmp(shm, "0");
}

bool tcp_carries_all(void)
{
	return lower_carries_all() && (!strncmp(job.lower, "tcp", 3) || !strcmp(job.lower, "net"));
}

long lower_sends(void)
{
	long (*strict_sends)(void) = loaded_symbol("libstrict-fi.so", "strict_sends");
	long segments = 0;

	if (!strcmp(job.lower, "strict")) {
		CHECK(strict_sends);
		return strict_sends();
	}
	for (int fd = 0; fd < MOST_DESCRIPTORS; fd++) {
		struct tcp_info info = { 0 };
		socklen_t len = sizeof(info);

		if (!getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &len))
			segments += info.tcpi_data_segs_out - info.tcpi_total_retrans;
	}
	return segments;
}

void group_join_connected(struct world *world, struct group *group)
{
	group_join(world, group);
	for (int i = 0; i < 3; i++)
		call_run(group, plain_call(FI_COLL_ALLTOALL, 1, 0));
	job_barrier(world);
	job_barrier(NULL);
}

const char *lower_profile(void)
{
	return getenv("FI_STRICT_PROFILE") ?: "";
}

unsigned int lower_tag_bits(void)
{
	if (!strcmp(lower_profile(), "psm3") || !strcmp(job.lower, "psm3"))
		return 60;
	return !strcmp(lower_profile(), "cxi") ? 48 : 64;
}
