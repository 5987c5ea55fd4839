/* SPDX-License-Identifier: BSD-2-Clause */
/* The caller's own messages, for which no receive is posted, block no join and no collective. */
#include <rdma/fi_tagged.h>

#include "trouble.h"

#define MESSAGES 2000
#define TAG 7

/* Returns how many the lower provider took. */
static int flood(struct world *world, struct region *region, size_t len, struct request *sends)
{
	double until = now_ms() + 500;
	int count = 0;

	while (count < MESSAGES && now_ms() < until) {
		if (!fi_tsend(world->ep, region->bytes, len, region->desc, world->addrs[!job.rank],
			      TAG, request_arm(&sends[count])))
			count++;
		else
			progress(world);
	}
	return count;
}

static void join_behind(size_t len, bool is_first)
{
	struct world *world = endpoint_open(endpoint_hints(FI_COLLECTIVE | FI_TAGGED), NULL);
	struct request *sends = must_alloc(MESSAGES * sizeof(*sends)), receive;
	struct group first = { 0 }, group = { 0 };
	struct region out, in;
	int sent, counts[2];

	region_open(world, &out, len);
	region_open(world, &in, len);
	if (!is_first)
		group_join(world, &first);
	sent = flood(world, &out, len, sends);
	job_allgather(world, &sent, sizeof(sent), counts);
	CHECK(sent > 0);
	for (group_start_join(world, &group); !group.join.done;)
		progress(world);
	group_check_joined(&group);
	call_run_each(&group, LARGE_COUNT);
	for (int i = 0; i < counts[!job.rank]; i++) {
		CHECK_OK(RETRY(world, fi_trecv(world->ep, in.bytes, len, in.desc, FI_ADDR_UNSPEC,
					       TAG, 0, request_arm(&receive))));
		CHECK_OK(request_wait(world, &receive));
	}
	for (int i = 0; i < sent; i++)
		CHECK_OK(request_wait(world, &sends[i]));
	job_barrier(world);
	region_close(&out);
	region_close(&in);
	group_close(&first);
	team_close(&group);
	free(sends);
}

TEST(fault_unmatched, messages_do_not_block_a_first_join, .ranks = 2)
{
	join_behind(200, true);
}

TEST(fault_unmatched, messages_do_not_block_a_later_join, .ranks = 2)
{
	join_behind(4 * KIB, false);
}
