/* SPDX-License-Identifier: BSD-2-Clause */
/* The receiver's side of loans: reading a peer's chunk or its private memory, and returning it. */
#include <sys/uio.h>

#include "base/clock.h"
#include "link/shm/internal.h"

/* What a reduction reads at a time, so that it is still in the cache when it is combined. */
#define CMA_STAGE (128 * COLL_KIB)
_Static_assert(CMA_STAGE % COLL_CHUNK_SIZE == 0, "a refusal counts what was taken in chunks");

static void give_back(const struct coll_loan *loan, uint32_t outcome)
{
	struct coll_shm_peer *peer = coll_shm_peer_of(loan->lender);
	uint32_t at = peer->returns_written++;

	peer->chunks_borrowed -= loan->id < COLL_CHUNKS;
	if (peer->base.gone) {
		coll_shm_release_pool(peer);
		return;
	}
	/* Release: our reads of the loan come before the peer's next writes to it. */
	atomic_store_explicit(&peer->out->returns[at % COLL_LOANS],
			      (at & COLL_LOANS ? 0 : COLL_RETURN_LAP) |
				      (uint32_t) loan->id << COLL_RETURN_VALUE_BITS | outcome,
			      memory_order_release);
	if (coll_unlikely(peer->may_sleep))
		coll_shm_wake(peer, true);
}

void coll_shm_discard(const struct coll_loan *loan)
{
	give_back(loan, 0);
}

/* The ticket, read after the data, shows that the lender is who it was and had not withdrawn. */
static bool read_private(const struct coll_loan *loan, size_t offset, void *to, size_t len)
{
	struct coll_shm_peer *peer = coll_shm_peer_of(loan->lender);
	uint64_t ticket = ~loan->ticket;
	uintptr_t ticket_address = peer->their_tickets + (loan->id - COLL_CHUNKS) * sizeof(ticket);
	struct iovec local[] = { { to, len }, { &ticket, sizeof(ticket) } };
	struct iovec remote[] = { { (void *) (uintptr_t) (loan->address + offset), len },
				  { (void *) ticket_address, sizeof(ticket) } };

	return !peer->base.gone &&
	       process_vm_readv(peer->pid, local, 2, remote, 2, 0) ==
		       (ssize_t) (len + sizeof(ticket)) &&
	       ticket == loan->ticket;
}

/* Returns how much was taken. The lender sends the rest another way. */
static size_t redeem_private(struct coll_shm *link, const struct coll_msg *msg,
			     struct coll_xfer *xfer)
{
	size_t step = xfer->occupied ? CMA_STAGE : msg->len, taken = 0;
	char *stage = xfer->occupied ? coll_pool_get(link->pool, CMA_STAGE) : NULL;

	if (xfer->occupied && !stage)
		return 0;
	while (taken < msg->len) {
		size_t len = MIN(step, msg->len - taken);
		char *to = stage ? stage : xfer->buf + msg->offset + taken;

		if (!read_private(msg->loan, taken, to, len))
			break;
		link->base.user->received(xfer, msg->offset + taken, to, len);
		taken += len;
	}
	if (stage)
		coll_pool_put(link->pool, stage, CMA_STAGE);
	return taken;
}

static uint64_t time_fetch(const volatile char *chunk)
{
	uint64_t start;

	/* The page's mapping is not to be timed. */
	(void) chunk[2 * COLL_PROBE_SIZE - 1];
	start = coll_cycles_between_loads();
	for (size_t at = 0; at < COLL_PROBE_SIZE; at += COLL_CACHE_LINE)
		(void) chunk[at];
	return coll_cycles_between_loads() - start;
}

void coll_shm_redeem(const struct coll_msg *msg, struct coll_xfer *xfer)
{
	const struct coll_loan *loan = msg->loan;
	struct coll_shm_peer *peer = coll_shm_peer_of(loan->lender);
	struct coll_shm *link = coll_shm_of(peer->base.link);
	uint64_t start = loan->timed ? coll_cycles() : 0, cycles = 0;
	size_t taken = msg->len;

	if (loan->id < COLL_CHUNKS) {
		const char *chunk = peer->common + coll_chunk_offset(loan->id);

		if (loan->timed == COLL_TIME_FETCH)
			cycles = time_fetch(chunk);
		link->base.user->received(xfer, msg->offset, chunk + loan->address, msg->len);
	} else {
		taken = redeem_private(link, msg, xfer);
	}
	if (loan->timed == COLL_TIME_READ)
		cycles = coll_cycles() - start;
	give_back(loan, taken < msg->len ? COLL_RETURN_REFUSED | taken / COLL_CHUNK_SIZE
					 : MIN(howmany(cycles, COLL_RETURN_CYCLE_UNIT),
					       COLL_RETURN_VALUE_MAX));
}
