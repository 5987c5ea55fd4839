/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Picks the mover for a message, and times loans to learn which. Chunks are written with plain
 * stores for a near peer, and with streaming ones for a far one. Whether process_vm_readv beats
 * that depends on the size too, and on what the caller does with its buffers, so each trade has a
 * meter for it at each distance.
 */
#include "link/shm/internal.h"

/* Below this a system call costs more than any copy. */
#define CMA_MIN (32 * COLL_KIB)
/* Long enough for the system call's own cost not to decide. */
#define CMA_TRIAL (256 * COLL_KIB)
#define CHUNK_TRIAL (4 * COLL_CHUNK_SIZE)
#define CMA_FIRST (128 * COLL_KIB)
/* A private loan's sender waits for its return, for as long as reading this much takes. */
#define CMA_WAIT (16 * COLL_KIB)
/* More than a collective's windows can run ahead of the peer's. */
#define LEAD_LASTS 8

/* Members that take turns on the cores are at no fixed distance, so they share their meters. */
static struct coll_meters *meters_of(struct coll_shm *link, struct coll_shm_peer *peer)
{
	return link->crowded ? &link->crowded_meters : &peer->meters;
}

static bool is_idle(const struct coll_shm *link, const struct coll_xfer *xfer)
{
	return xfer->idle_sender && !link->crowded;
}

/* NULL if the message can only go through chunks. */
static struct coll_meter *trade_meter(struct coll_shm *link, struct coll_shm_peer *peer,
				      const struct coll_xfer *xfer)
{
	if (peer->refuses_cma || xfer->len < CMA_MIN)
		return NULL;
	return &meters_of(link, peer)->trades[xfer->far][xfer->trade];
}

/*
 * Which of a trade's two ways is process_vm_readv. Way 0 gets the benefit of the doubt. It is
 * chunks, unless they go through memory for one reader, and the sender has other work.
 */
static bool cma_way(const struct coll_xfer *xfer)
{
	return !xfer->far || !xfer->verbatim || xfer->idle_sender || xfer->fanout > 1 ||
	       xfer->len < CMA_FIRST;
}

/*
 * A reader pays for process_vm_readv and a writer for chunks, so in an exchange by both movers one
 * member pays twice. Hence the one with the higher id does as the other does, if they both send.
 */
void coll_shm_note_lead(struct coll_shm_peer *peer, uint16_t trade, uint16_t mover)
{
	if (peer->id < coll_shm_of(peer->base.link)->id && trade < COLL_TRADES &&
	    mover < COLL_MOVER_AUTO)
		peer->leads[trade] = (struct coll_lead){ mover, LEAD_LASTS };
}

static bool follow_lead(struct coll_shm *link, struct coll_shm_peer *peer, struct coll_xfer *xfer)
{
	struct coll_lead *lead = &peer->leads[xfer->trade];

	if (xfer->len < CMA_MIN || xfer->idle_sender || xfer->fanout > 1 || link->crowded ||
	    peer->refuses_cma || !lead->sends_left)
		return false;
	lead->sends_left--;
	xfer->next_mover = lead->mover;
	return true;
}

static void start_with(struct coll_xfer *xfer, enum coll_mover mover, enum coll_timed timed,
		       size_t len)
{
	xfer->mover = mover;
	xfer->timed = timed;
	xfer->until = MIN(xfer->moved + len, xfer->len);
}

void coll_shm_pick_mover(struct coll_shm *link, struct coll_shm_peer *peer, struct coll_xfer *xfer)
{
	struct coll_distance *distance = &meters_of(link, peer)->distance;
	size_t len = xfer->len - xfer->moved;
	struct coll_pick pick = { 0 };
	enum coll_mover chunks;
	struct coll_meter *trade;
	enum coll_probe probe;
	bool on_cma;

	xfer->until = xfer->moved;
	xfer->next_mover = link->mover;
	xfer->next_timed = COLL_UNTIMED;
	if (link->mover != COLL_MOVER_AUTO)
		return;
	if (follow_lead(link, peer, xfer))
		return;
	/* A reader that waits for its turn on a core finds long data gone from the cache anyway. */
	xfer->far = distance->far || (link->crowded && xfer->len >= CMA_MIN);
	chunks = xfer->far ? COLL_MOVER_STREAM : COLL_MOVER_COPY;
	trade = trade_meter(link, peer, xfer);
	on_cma = trade && trade->best == cma_way(xfer);
	if (trade)
		pick = coll_meter_pick(trade, len, on_cma ? CHUNK_TRIAL : CMA_TRIAL);
	xfer->next_mover = on_cma ? COLL_MOVER_CMA : chunks;
	xfer->next_timed = pick.time_best ? COLL_TIME_READ : COLL_UNTIMED;
	if (pick.trial_len)
		start_with(xfer, on_cma ? chunks : COLL_MOVER_CMA, COLL_TIME_READ, pick.trial_len);
	else if ((probe = coll_distance_pick(distance, len)))
		start_with(xfer, probe == COLL_PROBE_STREAMED ? COLL_MOVER_STREAM : COLL_MOVER_COPY,
			   COLL_TIME_FETCH, COLL_PROBE_SIZE);
}

enum coll_timed coll_shm_start_timing(struct coll_shm *link, struct coll_shm_peer *peer,
				      struct coll_xfer *xfer, uint16_t loan, size_t len,
				      uint64_t write_cycles)
{
	enum coll_timed timed = xfer->timed;

	for (struct coll_timing *timing = peer->timings;
	     timed && timing < peer->timings + COLL_TIMINGS; timing++) {
		if (timing->len)
			continue;
		*timing = (struct coll_timing){
			.timed = timed,
			.trade = trade_meter(link, peer, xfer),
			.loan = loan,
			.mover = loan < COLL_CHUNKS ? link->chunks[loan].mover : COLL_MOVER_CMA,
			.idle_sender = is_idle(link, xfer),
			.on_trial = xfer->mover != xfer->next_mover,
			.cma_way = cma_way(xfer),
			.len = len,
			.fanout = xfer->fanout,
			.write_cycles = write_cycles,
		};
		peer->awaited++;
		link->unfinished++;
		xfer->timed = COLL_UNTIMED;
		return timed;
	}
	return COLL_UNTIMED;
}

/*
 * An idle sender writes while its peer reads; a busy one does both in turn. In steady use a plain
 * write takes its lines back from the reader, at no less cost. A short trial shows nothing of that,
 * only how cold its chunk was.
 */
static uint32_t cost_of(const struct coll_timing *timing, uint64_t read)
{
	uint64_t write = timing->write_cycles, cost;

	if (timing->mover == COLL_MOVER_COPY)
		write = MAX(timing->on_trial ? 0 : write, read / timing->fanout);
	cost = timing->idle_sender ? MAX(read, write) : read + write;
	/* One chunk streams faster than a run of them, which waits for memory to take it all. */
	if (timing->mover == COLL_MOVER_STREAM && !timing->idle_sender)
		cost += cost / 4;
	if (timing->mover == COLL_MOVER_CMA)
		cost += cost * CMA_WAIT / timing->len;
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
			record(meters_of(link, peer), timing, read_cycles);
		timing->len = 0;
		peer->awaited--;
		link->unfinished--;
	}
}
