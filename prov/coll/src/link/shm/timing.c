/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps track of timed loans, and turns the times that come back into costs for mover.c. */
#include "link/shm/internal.h"

/* A private loan's sender waits for its return, for as long as reading this much takes. */
#define CMA_WAIT (16 * COLL_KIB)

enum coll_timed coll_shm_start_timing(struct coll_shm *link, struct coll_shm_peer *peer,
				      struct coll_xfer *xfer, uint16_t loan, size_t len,
				      uint64_t write_cycles)
{
	enum coll_timed timed = xfer->shm.timed;

	for (struct coll_timing *timing = peer->timings;
	     timed && timing < peer->timings + COLL_TIMINGS; timing++) {
		if (timing->len)
			continue;
		*timing = (struct coll_timing){
			.timed = timed,
			.trade = xfer->shm.meter,
			.loan = loan,
			.mover = xfer->shm.mover,
			.idle_sender = xfer->idle_sender && !link->crowded,
			.on_trial = xfer->shm.mover != xfer->shm.next_mover,
			.cma_way = xfer->shm.cma_way,
			.reread = coll_shm_is_reread(link, xfer),
			.far = coll_shm_meters(link, peer)->distance.far,
			.len = len,
			.message_len = xfer->len,
			.fanout = xfer->fanout,
			.write_cycles = write_cycles,
		};
		peer->awaited++;
		link->unfinished++;
		xfer->shm.timed = COLL_UNTIMED;
		return timed;
	}
	return COLL_UNTIMED;
}

/*
 * An idle sender writes while its peer reads, but for one piece; a busy one does both in turn. In
 * steady use a plain write takes its lines back from the reader, at no less cost. A short trial
 * shows nothing of that, only how cold its chunk was.
 */
static uint32_t cost_of(const struct coll_timing *timing, uint64_t read)
{
	uint64_t write = timing->write_cycles, cost;

	if (timing->mover == COLL_MOVER_COPY)
		write = MAX(timing->on_trial ? 0 : write, read / timing->fanout);
	cost = read + write;
	if (timing->idle_sender)
		cost = MAX(read, write) + MIN(read, write) * timing->len / timing->message_len;
	/* One chunk streams faster than a run of them, which waits for memory to take it all. */
	if (timing->mover == COLL_MOVER_STREAM && !timing->idle_sender)
		cost += cost / 4;
	if (timing->mover == COLL_MOVER_CMA && !timing->reread)
		cost += cost * CMA_WAIT / timing->len;
	/*
	 * The buffer may have been rewritten with equal words after all, which a far reader makes
	 * dear. Trials of streamed chunks are sound, so this takes back the benefit of the doubt.
	 */
	if (timing->mover == COLL_MOVER_CMA && timing->reread && timing->far)
		cost += cost / 4;
	return MIN(cost * COLL_CHUNK_SIZE / timing->len, INT32_MAX);
}

static void record(struct coll_meters *meters, const struct coll_timing *timing, uint64_t cycles)
{
	if (timing->timed == COLL_TIME_FETCH)
		coll_distance_record(&meters->distance, timing->mover == COLL_MOVER_STREAM, cycles);
	else if (timing->trade)
		coll_meter_record(timing->trade,
				  (timing->mover == COLL_MOVER_CMA) == timing->cma_way,
				  cost_of(timing, cycles));
}

void coll_shm_end_timing(struct coll_shm *link, struct coll_shm_peer *peer, uint16_t loan,
			 uint64_t read_cycles)
{
	for (struct coll_timing *timing = peer->timings; timing < peer->timings + COLL_TIMINGS;
	     timing++) {
		if (!timing->len || timing->loan != loan)
			continue;
		if (read_cycles)
			record(coll_shm_meters(link, peer), timing, read_cycles);
		timing->len = 0;
		peer->awaited--;
		link->unfinished--;
	}
}
