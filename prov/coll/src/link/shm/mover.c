/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Picks the mover for a message, and which of its loans to time. Chunks are written with plain
 * stores for a near peer, and with streaming ones for a far one. Whether process_vm_readv beats
 * that depends on the size too, and on what the caller does with its buffers, so each trade has a
 * meter for it at each distance.
 */
#include "base/cache.h"
#include "link/shm/internal.h"

/* Below this a system call costs more than any copy, unless the reader has the data cached. */
#define CMA_MIN (32 * COLL_KIB)
/* Long enough for the system call's own cost not to decide. */
#define CMA_TRIAL (256 * COLL_KIB)
#define CHUNK_TRIAL (4 * COLL_CHUNK_SIZE)
#define CMA_FIRST (64 * COLL_KIB)
/* More than a collective's windows can run ahead of the peer's. */
#define LEAD_LASTS 8

static bool may_use_cma(const struct coll_shm *link, const struct coll_shm_peer *peer,
			const struct coll_xfer *xfer)
{
	return !peer->refuses_cma &&
	       xfer->len >= (coll_shm_is_reread(link, xfer) ? COLL_REUSE_MIN : CMA_MIN);
}

/*
 * Whether process_vm_readv gets the benefit of the doubt, as a trade's way 0. A short trial does
 * not show the cache space that one copy saves a sender with other work. Nor does it show what a
 * caller pays to rewrite lines that a far reader has.
 */
static bool favours_cma(const struct coll_shm *link, const struct coll_xfer *xfer, bool far)
{
	if (coll_shm_is_reread(link, xfer))
		return true;
	return xfer->origin != COLL_ORIGIN_PLAN && xfer->verbatim && !xfer->strains_cache &&
	       !xfer->idle_sender && xfer->fanout == 1 && xfer->len >= CMA_FIRST &&
	       (!far || link->crowded);
}

/* A reader that waits for its turn on a core finds long data gone from the cache anyway. */
static bool is_far(const struct coll_shm *link, const struct coll_meters *meters, size_t len)
{
	return meters->distance.far ||
	       (link->crowded && len >= CMA_MIN && coll_streaming_can_pay());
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

	if (!may_use_cma(link, peer, xfer) || xfer->idle_sender || xfer->fanout > 1 ||
	    link->crowded || !lead->sends_left)
		return false;
	lead->sends_left--;
	xfer->shm.next_mover = lead->mover;
	return true;
}

static void start_with(struct coll_xfer *xfer, enum coll_mover mover, enum coll_timed timed,
		       size_t len)
{
	xfer->shm.mover = mover;
	xfer->shm.timed = timed;
	xfer->shm.until = MIN(xfer->moved + len, xfer->len);
}

static void pick_by_timings(struct coll_shm *link, struct coll_shm_peer *peer,
			    struct coll_xfer *xfer)
{
	struct coll_meters *meters = coll_shm_meters(link, peer);
	bool far = is_far(link, meters, xfer->len), on_cma = false;
	enum coll_mover chunks = far ? COLL_MOVER_STREAM : COLL_MOVER_COPY;
	size_t len = xfer->len - xfer->moved;
	struct coll_pick pick = { 0 };
	enum coll_probe probe;

	xfer->shm.meter = NULL;
	xfer->shm.cma_way = !favours_cma(link, xfer, far);
	if (may_use_cma(link, peer, xfer)) {
		xfer->shm.meter = &meters->trades[far][xfer->trade];
		on_cma = xfer->shm.meter->best == xfer->shm.cma_way;
		pick = coll_meter_pick(xfer->shm.meter, len, on_cma ? CHUNK_TRIAL : CMA_TRIAL);
	}
	xfer->shm.next_mover = on_cma ? COLL_MOVER_CMA : chunks;
	xfer->shm.next_timed = pick.time_best ? COLL_TIME_READ : COLL_UNTIMED;
	if (pick.trial_len) {
		start_with(xfer, on_cma ? chunks : COLL_MOVER_CMA, COLL_TIME_READ, pick.trial_len);
		return;
	}
	if (!coll_streaming_can_pay())
		return;
	probe = coll_distance_pick(&meters->distance, len);
	if (probe)
		start_with(xfer, probe == COLL_PROBE_STREAMED ? COLL_MOVER_STREAM : COLL_MOVER_COPY,
			   COLL_TIME_FETCH, COLL_PROBE_SIZE);
}

void coll_shm_pick_mover(struct coll_shm *link, struct coll_shm_peer *peer, struct coll_xfer *xfer)
{
	xfer->shm.until = xfer->moved;
	xfer->shm.next_mover = link->mover;
	xfer->shm.next_timed = COLL_UNTIMED;
	if (link->mover == COLL_MOVER_AUTO && !follow_lead(link, peer, xfer))
		pick_by_timings(link, peer, xfer);
}
