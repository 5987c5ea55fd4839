/* SPDX-License-Identifier: BSD-2-Clause */
/* The mover that a message starts on, before any timing has come back. */
#include <criterion/criterion.h>

#include "base/cache.h"
#include "link/shm/internal.h"

static struct coll_shm shm = { .mover = COLL_MOVER_AUTO };
static struct coll_shm_peer peer;

static const struct coll_xfer exchanged = { .len = 64 * COLL_KIB, .fanout = 1, .verbatim = true };

static struct coll_xfer picked(struct coll_xfer xfer)
{
	coll_shm_pick_mover(&shm, &peer, &xfer);
	return xfer;
}

Test(mover, copies_a_large_exchange_once_at_either_distance)
{
	cr_assert_eq(picked(exchanged).shm.next_mover, COLL_MOVER_CMA);
	peer.meters.distance.far = true;
	cr_assert_eq(picked(exchanged).shm.next_mover, COLL_MOVER_CMA);
}

Test(mover, uses_chunks_for_what_is_short_reduced_shared_or_sent_at_leisure)
{
	struct coll_xfer others[] = { exchanged, exchanged, exchanged, exchanged };

	others[0].len /= 2;
	others[1].verbatim = false;
	others[2].fanout = 2;
	others[3].idle_sender = true;
	for (size_t i = 0; i < coll_countof(others); i++)
		cr_assert_eq(picked(others[i]).shm.next_mover, COLL_MOVER_COPY, "case %zu", i);
}

Test(mover, uses_chunks_for_a_peer_that_may_not_read_our_memory)
{
	peer.refuses_cma = true;
	cr_assert_eq(picked(exchanged).shm.next_mover, COLL_MOVER_COPY);
}

Test(mover, probes_and_streams_only_where_streaming_can_pay)
{
	struct coll_xfer reduced = { .len = COLL_MIB, .fanout = 1 };

	cr_assert_eq(picked(reduced).shm.timed == COLL_TIME_FETCH, coll_streaming_can_pay());
	shm.crowded = true;
	cr_assert_eq(picked(reduced).shm.next_mover == COLL_MOVER_STREAM, coll_streaming_can_pay());
}
