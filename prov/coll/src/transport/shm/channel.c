/* SPDX-License-Identifier: BSD-2-Clause */
/* What a channel's writer learns from its reader, and how either gets the other's attention. */
#include "transport/shm/channel.h"

#include "transport/shm/socket.h"

static void free_chunks(struct coll_shm_peer *peer, uint32_t read)
{
	for (uint32_t number = peer->seen_read; number != read && peer->chunk_count; number++) {
		uint8_t *chunk = &peer->chunk_of[number & (peer->records - 1)];

		if (!*chunk)
			continue;
		coll_chunks_release(&peer->segment->chunks, *chunk - 1);
		*chunk = 0;
		if (!--peer->chunk_count)
			coll_list_remove(&peer->reader);
	}
	peer->seen_read = read;
}

void coll_channel_refresh(struct coll_shm_peer *peer)
{
	/* Acquire: the peer has finished reading what it counts. */
	uint64_t progress = atomic_load_explicit(&peer->out->progress, memory_order_acquire);

	if ((uint32_t) progress - peer->seen_read > peer->written - peer->seen_read)
		return;
	peer->seen_read_at = progress >> 32;
	free_chunks(peer, (uint32_t) progress);
	if (coll_unlikely(peer->sample) && (int32_t) (peer->seen_read - peer->sample_stamp) >= 0) {
		coll_distance_record(&peer->distance, peer->sample == COLL_SAMPLE_STREAMED,
				     peer->out->sample_cost);
		peer->base.far = peer->distance.far;
		peer->sample = COLL_SAMPLE_NONE;
	}
}

void coll_channel_write_off(struct coll_shm_peer *peer)
{
	free_chunks(peer, peer->written);
}

void coll_channel_ring(struct coll_shm_peer *peer, bool for_room)
{
	struct coll_segment *segment = peer->segment;
	_Atomic uint64_t *word =
		coll_segment_doorbell(segment, peer - segment->peers) + segment->own_index / 64;
	uint64_t bit = 1ULL << segment->own_index % 64;
	uint32_t sleep;

	if (!for_room && !(*word & bit))
		*word |= bit;
	/* Pairs with the fence of the peer as it arms. */
	atomic_thread_fence(memory_order_seq_cst);
	sleep = atomic_load_explicit(&peer->entry->sleep, memory_order_relaxed);
	peer->needs_doorbell = sleep || !(*word & bit);
	if (!sleep || sleep == peer->last_woken || (for_room && !(sleep & COLL_WANTS_ROOM)))
		return;
	peer->last_woken = sleep;
	coll_socket_wake(segment->shm, peer->entry->id);
}
