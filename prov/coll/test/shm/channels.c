/* SPDX-License-Identifier: BSD-2-Clause */
/* Messages through records, a channel's buffer and the sender's chunks. */
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "node.h"
#include "transport/shm/channel.h"

TestSuite(channels, .fini = close_node, .timeout = 120);

static uint32_t draw(uint32_t bound)
{
	static uint64_t state;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (state >> 32) * bound >> 32;
}

/* Puts the channel from 0 to 1 where it would be after so many records and bytes. */
static void skip_to(uint32_t records, uint32_t at)
{
	struct coll_shm_peer *writer = coll_shm_peer_of(peer_of(0, 1));
	struct coll_shm_peer *reader = coll_shm_peer_of(peer_of(1, 0));

	writer->written = writer->seen_read = reader->read = records;
	writer->write_at = writer->seen_read_at = reader->read_at = at;
	reader->in->progress = (uint64_t) at << 32 | records;
	for (uint32_t i = 0; i < writer->records; i++)
		writer->out->records[(records - 1 - i) % writer->records].stamp = records - i;
}

static void send_every_size(uint32_t node_size)
{
	static const uint32_t limits[] = { 100, 2200, 2200, 9000, 100000 };
	size_t bytes = 0;

	open_node(node_size);
	skip_to(UINT32_MAX - 999, UINT32_MAX - (COLL_MIB - 1));
	for (uint32_t seq = 0; seq < 4000; seq++) {
		size_t len = draw(limits[seq / 50 % coll_countof(limits)]);

		if (len > members[0].shm->put_max || !put(0, 1, seq, len))
			send_to(0, 1, seq, len, 1);
		bytes += len;
		if (!draw(40))
			settle(0, 1);
	}
	settle(0, 1);
	cr_assert_eq(members[1].bytes, bytes);
	cr_assert(members[0].returned && !members[0].failed);
}

Test(channels, messages_of_every_size_arrive_intact_as_the_buffer_and_its_counters_wrap)
{
	send_every_size(2);
}

Test(channels, messages_of_every_size_arrive_intact_through_a_large_node_s_small_channels)
{
	send_every_size(MAX_MEMBERS);
}

Test(channels, a_full_channel_refuses_a_put_and_keeps_notices_until_there_is_room)
{
	const struct coll_transport_ops *ops;
	size_t count = 0;

	open_node(2);
	ops = members[0].shm->ops;
	while (put(0, 1, count, 8))
		count++;
	cr_assert_eq(count, COLL_MAX_RECORDS);
	for (uint32_t path = 0; path < 3; path++)
		cr_assert_eq(ops->notify(peer_of(0, 1), &(struct coll_hdr){ .path = path },
					 message(0), COLL_MAX_NOTICE),
			     0);
	ops->forget(peer_of(0, 1), 0, 1);
	ops->withdraw(send_to(0, 1, 0, 8, 1));
	cr_assert_eq(members[0].shm->unsent, 2);
	settle(0, 1);
	cr_assert_eq(members[1].pieces, count + 2);
	cr_assert(!members[0].shm->unsent && !members[0].returned);
}

Test(channels, readers_of_the_same_data_share_its_chunks_until_the_last_has_read_them)
{
	const size_t chunks = 5, len = chunks * COLL_CHUNK_SIZE - 100;
	const struct coll_chunks *pool;

	open_node(4);
	pool = &members[0].segment->chunks;
	for (uint32_t to = 1; to < 4; to++)
		cr_assert_eq(send_to(0, to, 1, len, 3)->moved, len);
	cr_assert_eq(pool->touched, chunks);
	sweep(1);
	sweep(2);
	send_to(0, 1, 2, len, 1);
	cr_assert_eq(pool->touched, 2 * chunks);
	sweep(3);
	send_to(0, 2, 3, len, 1);
	cr_assert_eq(pool->touched, 2 * chunks);
	sweep(1);
	sweep(2);
	cr_assert(members[1].bytes == 2 * len && members[2].bytes == 2 * len &&
		  members[3].bytes == len);
}

Test(channels, slow_readers_that_hold_the_whole_pool_do_not_stop_a_message_to_another)
{
	open_node(5);
	coll_shm_set_oversubscribed(members[0].shm);
	for (uint32_t to = 1; to < 4; to++)
		cr_assert_lt(send_to(0, to, to, MAX_LEN, 1)->moved, MAX_LEN);
	cr_assert_eq(members[0].segment->chunks.touched, COLL_CHUNKS);
	send_to(0, 4, 0, MAX_LEN, 1);
	settle(0, 4);
	cr_assert_eq(members[4].bytes, MAX_LEN);
	for (uint32_t to = 1; to < 4; to++) {
		settle(0, to);
		cr_assert_eq(members[to].bytes, MAX_LEN);
	}
}

Test(channels, a_record_that_points_outside_its_memory_is_dropped_and_the_next_is_read)
{
	static const struct {
		uint32_t type, at, len;
	} records[] = {
		{ COLL_RECORD_INLINE, 0, COLL_RECORD_DATA + 1 },
		{ COLL_RECORD_BUFFER, 64 * COLL_KIB - 128, 129 },
		{ COLL_RECORD_BUFFER, 128, UINT32_MAX },
		{ COLL_RECORD_CHUNK, 0, COLL_CHUNK_SIZE + 1 },
		{ COLL_RECORD_CHUNK, COLL_POOL_SIZE - 64, 128 },
		{ COLL_RECORD_CHUNK, UINT32_MAX, 64 },
		{ COLL_RECORD_SAMPLE, UINT32_MAX, 0 },
		{ COLL_RECORD_SAMPLE + 1, 0, 64 },
	};

	open_node(2);
	for (size_t i = 0; i < coll_countof(records); i++) {
		struct coll_shm_peer *peer = coll_shm_peer_of(peer_of(0, 1));
		struct coll_record *record = coll_channel_reserve(peer);

		record->inline_len = record->piece.len = records[i].len;
		record->piece.at = records[i].at;
		coll_channel_publish(peer, record, records[i].type);
		cr_assert(put(0, 1, i, 1000));
		sweep(1);
		cr_assert_eq(members[1].pieces, i + 1);
	}
}

/* Counts the pages that have memory, of those that lie wholly in the range. */
static size_t pages_in_use(const void *start, size_t len)
{
	size_t page = getpagesize(), count = 0;
	unsigned char state;

	for (uintptr_t at = roundup((uintptr_t) start, page); at + page <= (uintptr_t) start + len;
	     at += page)
		count += mincore((void *) at, page, &state) || state & 1;
	return count;
}

Test(channels, a_pair_that_never_talks_touches_no_page)
{
	const struct coll_geometry *geometry;
	const char *pools;

	open_node(8);
	geometry = &members[0].segment->geometry;
	pools = members[0].segment->base + geometry->pools_at;
	for (uint32_t i = 0; i < 8; i++)
		sweep(i);
	close_member(7);
	for (uint32_t i = 0; i < 7; i++)
		cr_assert(sweep(i) && !poll_member(i) && members[i].shm->ops->arm(members[i].shm));
	cr_assert_eq(pages_in_use(pools, geometry->size - geometry->pools_at), 0);
	cr_assert(put(0, 1, 0, 8));
	for (uint32_t i = 0; i < 7; i++)
		sweep(i);
	cr_assert_eq(members[1].pieces, 1);
	cr_assert_eq(pages_in_use(pools, geometry->size - geometry->pools_at), 1);
}

Test(channels, a_poll_reads_only_awaited_peers_and_a_sweep_reads_all)
{
	struct coll_list waiter;

	open_node(3);
	cr_assert(put(1, 0, 0, 1) && put(2, 0, 0, 20));
	cr_assert_not(poll_member(0));
	coll_list_append(&peer_of(0, 2)->waiters, &waiter);
	coll_peer_await(peer_of(0, 2));
	cr_assert(poll_member(0) && !poll_member(0));
	cr_assert_eq(members[0].bytes, 20);
	coll_list_remove(&waiter);
	cr_assert(put(2, 0, 0, 20) && !poll_member(0));
	cr_assert(coll_list_empty(&members[0].shm->awaited));
	cr_assert(sweep(0));
	cr_assert_eq(members[0].bytes, 41);
}

static bool is_woken(uint32_t index)
{
	return poll(&(struct pollfd){ members[index].shm->wait_fd, POLLIN, 0 }, 1, 0);
}

Test(channels, a_sleeper_is_woken_by_a_message_and_by_room_for_its_own)
{
	open_member(0, true);
	open_member(1, false);
	share_segment(2);
	for (int round = 0; round < 3; round++) {
		cr_assert(members[0].shm->ops->arm(members[0].shm) && !is_woken(0));
		cr_assert(put(1, 0, 0, 8) && is_woken(0));
		settle(0, 1);
		send_to(0, 1, 0, MAX_LEN, 1);
		cr_assert(members[0].shm->ops->arm(members[0].shm) && !is_woken(0));
		cr_assert(sweep(1) && is_woken(0));
		settle(0, 1);
	}
}

Test(channels, samples_of_the_distance_are_timed_by_the_reader_and_never_delivered)
{
	const struct coll_shm_peer *peer;
	const size_t sends = 200;

	open_node(2);
	peer = coll_shm_peer_of(peer_of(0, 1));
	coll_shm_of(members[0].shm)->samples_distance = true;
	for (uint32_t seq = 0; seq < sends; seq++) {
		send_to(0, 1, seq, COLL_CHUNK_SIZE, 1);
		sweep(1);
		/* In place of the reader's timing: a fetch from our cache is the slower. */
		peer->out->sample_cost = peer->sample == COLL_SAMPLE_STREAMED ? 500 : 700;
	}
	cr_assert(members[1].pieces == sends && members[1].bytes == sends * COLL_CHUNK_SIZE);
	cr_assert(peer->base.far && peer->written < sends + 10);
	cr_assert_leq(members[0].segment->chunks.touched, 2);
	coll_shm_peer_of(peer_of(0, 1))->distance.sample_due = 0;
	peer->out->sample_cost = UINT32_MAX;
	send_to(0, 1, 0, COLL_CHUNK_SIZE, 1);
	sweep(1);
	cr_assert_neq(peer->out->sample_cost, UINT32_MAX);
}
