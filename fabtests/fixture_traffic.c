/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens the less usual endpoints, and passes the caller's own messages round a ring. */
#include <sched.h>

#include "fixture_traffic.h"

struct world *endpoint_open_or_skip(struct fi_info *hints, const struct world_options *options)
{
	struct fi_info *lower = lower_info(hints);
	bool lacks = skip_if(!lower, "the lower provider lacks these capabilities");

	fi_freeinfo(lower);
	if (!lacks)
		return endpoint_open(hints, options);
	fi_freeinfo(hints);
	return NULL;
}

struct world *bare_endpoint_open(uint64_t caps)
{
	struct fi_info *hints = endpoint_hints(caps);

	hints->fabric_attr->prov_name[strlen(job.lower)] = '\0';
	return endpoint_open_or_skip(hints, NULL);
}

void with_and_without_collectives(uint64_t caps, const struct world_options *options,
				  void (*body)(struct world *world))
{
	for (int collective = 0; collective < 2; collective++) {
		struct fi_info *hints = endpoint_hints(caps | (collective ? FI_COLLECTIVE : 0));
		struct call pending = plain_call(FI_COLL_ALLREDUCE, 3, 0);
		struct world *world = endpoint_open_or_skip(hints, options);
		struct group group = { 0 };

		if (!world)
			return;
		if (collective)
			group_join(world, &group);
		if (collective && job.rank)
			call_start(&group, &pending);
		body(world);
		if (collective && !job.rank)
			call_start(&group, &pending);
		if (collective)
			call_finish(&pending);
		group_close(&group);
		endpoint_close(world);
	}
}

struct fid_cq *cq_open(struct world *world, struct fi_cq_attr attr)
{
	struct fid_cq *cq = NULL;

	attr.format = attr.format ?: FI_CQ_FORMAT_TAGGED;
	CHECK_OK(fi_cq_open(world->domain, &attr, &cq, NULL));
	return cq;
}

void endpoint_enable(struct world *world, struct fid_ep *ep, struct fid_cq *transmit,
		     struct fid_cq *receive)
{
	CHECK_OK(fi_ep_bind(ep, &world->av->fid, 0));
	if (world->eq && world->info->caps & FI_COLLECTIVE)
		CHECK_OK(fi_ep_bind(ep, &world->eq->fid, 0));
	CHECK_OK(fi_ep_bind(ep, &transmit->fid, FI_TRANSMIT));
	CHECK_OK(fi_ep_bind(ep, &receive->fid, FI_RECV));
	CHECK_OK(fi_enable(ep));
}

struct world *sibling_open_unaddressed(struct world *first, struct fid_cq *transmit,
				       struct fid_cq *receive)
{
	struct world *world = must_alloc(sizeof(*world));
	char name[WORLD_NAME_SIZE] = "";
	size_t length = sizeof(name);

	*world = *first;
	world->cq = transmit;
	world->names = must_alloc(job.size * sizeof(name));
	world->addrs = must_alloc(job.size * sizeof(fi_addr_t));
	CHECK_OK(fi_endpoint(world->domain, world->info, &world->ep, NULL));
	endpoint_enable(world, world->ep, transmit, receive);
	CHECK_OK(fi_getname(&world->ep->fid, name, &length));
	job_allgather(NULL, name, sizeof(name), world->names);
	return world;
}

struct world *sibling_open(struct world *first, struct fid_cq *transmit, struct fid_cq *receive)
{
	struct world *world = sibling_open_unaddressed(first, transmit, receive);

	for (int i = 0; i < job.size; i++) {
		int rank = (job.rank + i) % job.size;

		CHECK_EQ(world_insert(world, world->names[rank], &world->addrs[rank]), 1);
	}
	job_barrier(NULL);
	return world;
}

void sibling_close(struct world *sibling)
{
	job_barrier(sibling);
	CHECK_OK(fi_close(&sibling->ep->fid));
	free(sibling->names);
	free(sibling->addrs);
	free(sibling);
}

struct fid_cntr *counter_open(struct world *world, enum fi_wait_obj wait)
{
	struct fi_cntr_attr attr = { .events = FI_CNTR_EVENTS_COMP, .wait_obj = wait };
	struct fid_cntr *counter = NULL;

	CHECK_OK(fi_cntr_open(world->domain, &attr, &counter, NULL));
	return counter;
}

void counter_await(struct fid_cntr *counter, uint64_t count)
{
	while (fi_cntr_read(counter) < count)
		sched_yield();
	CHECK_EQ(fi_cntr_read(counter), count);
}

int counters_bind(struct world *world, void *context)
{
	struct counters *counters = context;

	counters->sent = counter_open(world, counters->wait);
	counters->received = counter_open(world, counters->wait);
	CHECK_OK(fi_ep_bind(world->ep, &counters->sent->fid, FI_SEND));
	return fi_ep_bind(world->ep, &counters->received->fid, FI_RECV);
}

void counters_close_with(struct world *world, struct counters *counters)
{
	job_barrier(world);
	CHECK_OK(fi_close(&world->ep->fid));
	world->ep = NULL;
	CHECK_OK(fi_close(&counters->sent->fid));
	CHECK_OK(fi_close(&counters->received->fid));
	endpoint_close_now(world);
}

int next_rank(void)
{
	return (job.rank + 1) % job.size;
}

int previous_rank(void)
{
	return (job.rank + job.size - 1) % job.size;
}

static const struct reference pattern = { .datatype = FI_UINT8, .op = FI_NOOP, .seed = 1 };

void check_pattern(const void *bytes, size_t size, int sender)
{
	void *expected = must_alloc(size);

	reference_input(&pattern, sender, 0, size, expected);
	CHECK_THAT(!memcmp(bytes, expected, size), "%zu bytes are not rank %d's", size, sender);
	free(expected);
}

void ring_open(struct ring *ring, struct world *world, size_t size)
{
	*ring = (struct ring){ .world = world,
			       .size = MIN(size, world->info->ep_attr->max_msg_size),
			       .next = world->addrs[next_rank()] };
	region_open(world, &ring->out, ring->size);
	region_open(world, &ring->in, ring->size);
	reference_input(&pattern, job.rank, 0, ring->size, ring->out.bytes);
}

void ring_close(struct ring *ring)
{
	job_barrier(ring->world);
	region_close(&ring->out);
	region_close(&ring->in);
}

void ring_post_receive(struct ring *ring, uint64_t tag, uint64_t ignore)
{
	CHECK_OK(RETRY(ring->world,
		       fi_trecv(ring->world->ep, ring->in.bytes, ring->size, ring->in.desc,
				FI_ADDR_UNSPEC, tag, ignore, request_arm(&ring->receive))));
}

void ring_post_send(struct ring *ring, uint64_t tag)
{
	CHECK_OK(RETRY(ring->world,
		       fi_tsend(ring->world->ep, ring->out.bytes, ring->size, ring->out.desc,
				ring->next, tag, request_arm(&ring->send))));
}

void ring_finish(struct ring *ring, uint64_t kind)
{
	CHECK_OK(request_wait(ring->world, &ring->send));
	CHECK_OK(request_wait(ring->world, &ring->receive));
	CHECK_EQ(ring->send.entry.flags & (kind | FI_SEND | FI_COLLECTIVE), kind | FI_SEND);
	CHECK_EQ(ring->receive.entry.flags & (kind | FI_RECV | FI_COLLECTIVE), kind | FI_RECV);
	CHECK_EQ(ring->receive.entry.len, ring->size);
	check_pattern(ring->in.bytes, ring->size, previous_rank());
	memset(ring->in.bytes, 0, ring->size);
}
