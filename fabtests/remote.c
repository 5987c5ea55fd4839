/* SPDX-License-Identifier: BSD-2-Clause */
/* RMA and memory registration pass through the layer, for any libfabric client. */
#include <rdma/fi_rma.h>

#include "fixture_traffic.h"

static void read_from_next(struct ring *ring)
{
	struct remote_region source = region_of(ring->world, &ring->out, next_rank());

	CHECK_OK(RETRY(ring->world,
		       fi_read(ring->world->ep, ring->in.bytes, ring->size, ring->in.desc,
			       ring->next, source.addr, source.key, request_arm(&ring->send))));
	CHECK_OK(request_wait(ring->world, &ring->send));
	CHECK_EQ(ring->send.entry.flags & (FI_RMA | FI_READ), FI_RMA | FI_READ);
	check_pattern(ring->in.bytes, ring->size, next_rank());
}

static void write_to_next(struct ring *ring)
{
	struct remote_region target = region_of(ring->world, &ring->in, next_rank());
	struct iovec local = { ring->out.bytes, ring->size };
	struct fi_rma_iov remote = { target.addr, ring->size, target.key };
	struct fi_msg_rma message = { .msg_iov = &local,
				      .desc = &ring->out.desc,
				      .iov_count = 1,
				      .addr = ring->next,
				      .rma_iov = &remote,
				      .rma_iov_count = 1,
				      .context = request_arm(&ring->send) };

	CHECK_OK(RETRY(ring->world, fi_writemsg(ring->world->ep, &message,
						FI_COMPLETION | FI_DELIVERY_COMPLETE)));
	CHECK_OK(request_wait(ring->world, &ring->send));
	job_barrier(ring->world);
	check_pattern(ring->in.bytes, ring->size, previous_rank());
}

TEST(remote, reads_and_writes_pass_between_collectives)
{
	struct world *world = endpoint_open_or_skip(endpoint_hints(FI_RMA | FI_COLLECTIVE), NULL);
	struct group group = { 0 };
	struct ring ring;

	if (!world)
		return;
	group_join(world, &group);
	ring_open(&ring, world, 20 * KIB);
	read_from_next(&ring);
	call_run_each(&group, 5);
	write_to_next(&ring);
	ring_close(&ring);
	group_close(&group);
	endpoint_close(world);
}

/* As the OFI plug-ins of AI collective libraries ask. */
static struct fi_info *plain_client_hints(void)
{
	struct fi_info *hints = endpoint_hints(FI_MSG | FI_TAGGED | FI_RMA);

	hints->mode = FI_CONTEXT;
	hints->domain_attr->threading = FI_THREAD_UNSPEC;
	hints->domain_attr->control_progress = FI_PROGRESS_AUTO;
	hints->domain_attr->data_progress = FI_PROGRESS_AUTO;
	hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
	return hints;
}

TEST(remote, a_plain_client_with_automatic_progress_works_through_the_layer)
{
	struct world *world = endpoint_open_or_skip(
		plain_client_hints(), &(struct world_options){ .version = FI_VERSION(1, 16) });
	struct ring rings[4];

	if (!world)
		return;
	CHECK(!strcmp(world->info->fabric_attr->prov_name, job.provider));
	CHECK_EQ(world->info->domain_attr->data_progress, FI_PROGRESS_AUTO);
	CHECK(world->info->tx_attr->msg_order & FI_ORDER_SAS);
	/* One tag for all, so only their order matches each size to its receive. */
	for (size_t i = 0; i < COUNT_OF(rings); i++) {
		ring_open(&rings[i], world, 64 * KIB >> 4 * i);
		ring_post_receive(&rings[i], 11, 0);
	}
	for (size_t i = 0; i < COUNT_OF(rings); i++)
		ring_post_send(&rings[i], 11);
	for (size_t i = 0; i < COUNT_OF(rings); i++)
		ring_finish(&rings[i], FI_TAGGED);
	read_from_next(&rings[0]);
	for (size_t i = 0; i < COUNT_OF(rings); i++)
		ring_close(&rings[i]);
	endpoint_close(world);
}
