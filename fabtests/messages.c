/* SPDX-License-Identifier: BSD-2-Clause */
/* The caller's own messages pass through the layer, and never meet its traffic. */
#include <sched.h>

#include "fixture_traffic.h"

#define MESSAGE_CAPS (FI_MSG | FI_TAGGED | FI_COLLECTIVE)
#define HIGHEST_TAG (RESERVED_TAG_BIT - 1)

static const size_t sizes[] = { 1, 3000, 300 * KIB };

static struct world *open_messages(void)
{
	return endpoint_open(endpoint_hints(MESSAGE_CAPS), NULL);
}

static void post_untagged_receive(struct ring *ring)
{
	CHECK_OK(RETRY(ring->world,
		       fi_recv(ring->world->ep, ring->in.bytes, ring->size, ring->in.desc,
			       FI_ADDR_UNSPEC, request_arm(&ring->receive))));
}

static void post_untagged_send(struct ring *ring)
{
	CHECK_OK(RETRY(ring->world, fi_send(ring->world->ep, ring->out.bytes, ring->size,
					    ring->out.desc, ring->next, request_arm(&ring->send))));
}

TEST(messages, tagged_and_untagged_ones_pass_while_a_collective_is_pending)
{
	struct world *world = open_messages();
	struct group group = { 0 };
	struct ring ring;

	group_join(world, &group);
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		struct call call = plain_call(FI_COLL_ALLREDUCE, sizes[i] / 8, 0);

		ring_open(&ring, world, sizes[i]);
		if (job.rank)
			call_start(&group, &call);
		post_untagged_receive(&ring);
		post_untagged_send(&ring);
		ring_finish(&ring, FI_MSG);
		ring_post_receive(&ring, HIGHEST_TAG, 0);
		ring_post_send(&ring, HIGHEST_TAG);
		ring_finish(&ring, FI_TAGGED);
		CHECK_EQ(ring.receive.entry.tag, HIGHEST_TAG);
		if (!job.rank)
			call_start(&group, &call);
		call_finish(&call);
		ring_close(&ring);
	}
	group_close(&group);
	endpoint_close(world);
}

static ssize_t receive_with(struct ring *ring, uint64_t flags)
{
	struct iovec iov = { ring->in.bytes, ring->size };
	struct fi_msg_tagged message = { .msg_iov = &iov,
					 .desc = &ring->in.desc,
					 .iov_count = !(flags & FI_PEEK),
					 .addr = FI_ADDR_UNSPEC,
					 .ignore = RESERVED_TAG_BIT | HIGHEST_TAG,
					 .context = &ring->receive };

	/* A claim's context holds what the peek left in it. */
	if (flags & FI_PEEK)
		request_arm(&ring->receive);
	ring->receive.done = false;
	return RETRY(ring->world, fi_trecvmsg(ring->world->ep, &message, flags | FI_COMPLETION));
}

/* Where peeking works, a peek at nothing fails with FI_ENOMSG. */
static bool peek_finds_nothing(struct ring *ring)
{
	if (receive_with(ring, FI_PEEK))
		return false;
	for (int reads = 0; reads < 100 && !ring->receive.done; reads++)
		progress_for(ring->world, 1);
	return ring->receive.err == FI_ENOMSG;
}

static bool lower_can_peek(void)
{
	struct world *world = bare_endpoint_open(FI_TAGGED);
	struct ring ring;
	bool can;

	ring_open(&ring, world, 8);
	can = peek_finds_nothing(&ring);
	ring_close(&ring);
	endpoint_close_now(world);
	return can;
}

TEST(messages, a_wildcard_peek_claims_the_callers_message_and_no_join)
{
	struct group group = { 0 };
	struct world *world;
	struct ring ring;

	if (skip_if(!lower_can_peek(), "the lower provider has no FI_PEEK"))
		return;
	world = open_messages();
	ring_open(&ring, world, 100);
	if (job.rank)
		group_start_join(world, &group);
	for (double end = now_ms() + 20; now_ms() < end;)
		CHECK(peek_finds_nothing(&ring));
	if (!job.rank)
		group_start_join(world, &group);
	group_check_joined(&group);
	job_barrier(world);
	ring_post_send(&ring, 77);
	do
		CHECK_OK(receive_with(&ring, FI_PEEK | FI_CLAIM));
	while (request_wait(world, &ring.receive) == FI_ENOMSG);
	CHECK_OK(ring.receive.err);
	CHECK_EQ(ring.receive.entry.tag, 77);
	CHECK_OK(receive_with(&ring, FI_CLAIM));
	ring_finish(&ring, FI_TAGGED);
	ring_close(&ring);
	group_close(&group);
	endpoint_close(world);
}

TEST(messages, a_receive_can_be_cancelled)
{
	struct world *world = open_messages();
	struct ring ring;

	ring_open(&ring, world, 8);
	ring_post_receive(&ring, 5, 0);
	CHECK(fi_cancel(&world->ep->fid, &ring.receive) >= 0);
	CHECK_EQ(request_wait(world, &ring.receive), FI_ECANCELED);
	ring_close(&ring);
	endpoint_close(world);
}

TEST(messages, a_tag_with_the_highest_bit_is_refused)
{
	struct world *world = open_messages();
	struct fid_ep *ep = world->ep;
	uint64_t tag = RESERVED_TAG_BIT | 1;
	struct iovec iov;
	struct ring ring;
	struct fi_msg_tagged message = { .msg_iov = &iov,
					 .desc = &ring.out.desc,
					 .iov_count = 1,
					 .tag = tag,
					 .context = &ring.send };

	ring_open(&ring, world, 8);
	iov = (struct iovec){ ring.out.bytes, 8 };
	message.addr = ring.next;
	const ssize_t results[] = {
		fi_tsend(ep, iov.iov_base, 8, ring.out.desc, ring.next, tag, &ring.send),
		fi_tsendv(ep, &iov, message.desc, 1, ring.next, tag, &ring.send),
		fi_tsendmsg(ep, &message, 0),
		fi_tsenddata(ep, iov.iov_base, 8, ring.out.desc, 0, ring.next, tag, &ring.send),
		fi_tinject(ep, iov.iov_base, 8, ring.next, tag),
		fi_tinjectdata(ep, iov.iov_base, 8, 0, ring.next, tag),
		fi_trecv(ep, iov.iov_base, 8, ring.out.desc, ring.next, tag, 0, &ring.send),
		fi_trecvv(ep, &iov, message.desc, 1, ring.next, tag, 0, &ring.send),
		fi_trecvmsg(ep, &message, 0),
	};
	for (size_t i = 0; i < COUNT_OF(results); i++)
		CHECK_THAT(results[i] == -FI_EINVAL, "call %zu returned %zd", i, results[i]);
	ring_close(&ring);
	endpoint_close(world);
}

TEST(messages, wildcard_receives_posted_throughout_see_none_of_the_layers_traffic)
{
	struct world *world = open_messages();
	struct ring tagged, untagged;
	struct group group = { 0 };

	ring_open(&tagged, world, 4 * KIB);
	ring_open(&untagged, world, 4 * KIB);
	ring_post_receive(&tagged, 0, ~0ULL);
	post_untagged_receive(&untagged);
	group_join(world, &group);
	call_run_each(&group, 3);
	call_run_each(&group, 9000);
	group_close(&group);
	job_barrier(world);
	CHECK(!tagged.receive.done && !untagged.receive.done);
	job_barrier(NULL);
	ring_post_send(&tagged, 9);
	post_untagged_send(&untagged);
	ring_finish(&tagged, FI_TAGGED);
	ring_finish(&untagged, FI_MSG);
	ring_close(&tagged);
	ring_close(&untagged);
	endpoint_close(world);
}

#define PARTS 3
#define PART_SIZE ((size_t) 256)

/* Reads the CQ itself, because the fixture allows a request only one completion. */
static void pass_part(struct ring *ring, size_t index)
{
	void *context = request_arm(&ring->send);
	ssize_t sent = -FI_EAGAIN;
	bool received = false;

	while (!ring->send.done || !received) {
		struct fi_cq_tagged_entry entry;
		ssize_t ret;

		if (sent)
			sent = fi_send(ring->world->ep, ring->out.bytes, PART_SIZE, ring->out.desc,
				       ring->next, context);
		CHECK(!sent || sent == -FI_EAGAIN);
		ret = fi_cq_read(ring->world->cq, &entry, 1);
		if (ret != 1 || entry.op_context != &ring->receive) {
			if (!cq_dispatch(ring->world->cq, &entry, ret))
				sched_yield();
			continue;
		}
		CHECK_EQ(entry.len, PART_SIZE);
		check_pattern(ring->in.bytes + index * PART_SIZE, PART_SIZE, previous_rank());
		received = true;
	}
	CHECK_OK(ring->send.err);
}

TEST(messages, a_multi_receive_buffer_takes_the_callers_messages_and_no_joins)
{
	struct world *world =
		endpoint_open_or_skip(endpoint_hints(MESSAGE_CAPS | FI_MULTI_RECV), NULL);
	struct iovec iov;
	struct ring ring;
	struct fi_msg message = { &iov, &ring.in.desc, 1, FI_ADDR_UNSPEC, &ring.receive, 0 };

	if (!world)
		return;
	/* So large that it is never released. */
	ring_open(&ring, world, 128 * KIB);
	iov = (struct iovec){ ring.in.bytes, ring.size };
	CHECK_OK(RETRY(world, fi_recvmsg(world->ep, &message, FI_MULTI_RECV | FI_COMPLETION)));
	for (size_t i = 0; i < PARTS; i++) {
		struct group group = { 0 };

		group_join(world, &group);
		call_run_each(&group, 1);
		group_close(&group);
		job_barrier(NULL);
		pass_part(&ring, i);
	}
	ring_close(&ring);
	endpoint_close(world);
}

/* More than stall the endpoints of net and tcp. */
#define UNMATCHED 100

TEST(messages, unmatched_ones_do_not_hold_up_collectives, .min_ranks = 2)
{
	struct world *world = open_messages();
	struct request *sends = must_alloc(UNMATCHED * sizeof(*sends));
	size_t count = MIN(UNMATCHED, world->info->tx_attr->size / 2);
	struct group group = { 0 };
	struct ring ring;

	group_join(world, &group);
	ring_open(&ring, world, 8);
	job_barrier(world);
	for (size_t i = 0; i < count; i++)
		CHECK_OK(RETRY(world, fi_tsend(world->ep, ring.out.bytes, ring.size, ring.out.desc,
					       ring.next, 3, request_arm(&sends[i]))));
	call_run_each(&group, 700);
	for (size_t i = 0; i < count; i++) {
		ring_post_receive(&ring, 3, 0);
		CHECK_OK(request_wait(world, &ring.receive));
		check_pattern(ring.in.bytes, ring.size, previous_rank());
	}
	for (size_t i = 0; i < count; i++)
		CHECK_OK(request_wait(world, &sends[i]));
	free(sends);
	ring_close(&ring);
	group_close(&group);
	endpoint_close(world);
}

/* What setting FI_OPT_MIN_MULTI_RECV and reading it back gives: the value, or an error. */
static ssize_t option_round_trip(struct world *world)
{
	size_t value = 4321, length = sizeof(value);
	int ret =
		fi_setopt(&world->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &value, length);

	value = 0;
	ret = ret
		      ?: fi_getopt(&world->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &value,
				   &length);
	return ret ?: (ssize_t) value;
}

TEST(messages, options_and_names_are_the_lower_providers)
{
	struct world *bare = bare_endpoint_open(FI_MSG | FI_TAGGED), *world = open_messages();
	size_t length = 0, bare_length = 0;
	char name[1];

	CHECK_EQ(option_round_trip(world), option_round_trip(bare));
	CHECK_EQ(fi_getname(&world->ep->fid, name, &length), -FI_ETOOSMALL);
	CHECK_EQ(fi_getname(&bare->ep->fid, name, &bare_length), -FI_ETOOSMALL);
	/* Names that are strings hold a serial number. */
	CHECK(world->info->addr_format == FI_ADDR_STR ? length <= 64 : length == bare_length);
	endpoint_close(world);
	endpoint_close_now(bare);
}
