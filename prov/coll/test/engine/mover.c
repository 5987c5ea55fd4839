/* SPDX-License-Identifier: BSD-2-Clause */
/* The mover that a message starts on, and what a timing that comes back is taken to cost. */
#include <criterion/criterion.h>

#include "base/cache.h"
#include "link/shm/internal.h"

static struct coll_shm shm = { .mover = COLL_MOVER_AUTO };
static struct coll_shm_peer peer;

static const struct coll_xfer exchanged = {
	.len = 64 * COLL_KIB, .fanout = 1, .origin = COLL_ORIGIN_INPUT, .verbatim = true
};
static const struct coll_xfer resent = {
	.len = COLL_REUSE_MIN, .fanout = 1, .origin = COLL_ORIGIN_REUSED, .verbatim = true
};

static struct coll_xfer picked(struct coll_xfer xfer)
{
	coll_shm_pick_mover(&shm, &peer, &xfer);
	return xfer;
}

Test(mover, copies_a_large_exchange_of_new_data_once_only_for_a_near_peer)
{
	cr_assert_eq(picked(exchanged).shm.next_mover, COLL_MOVER_CMA);
	peer.meters.distance.far = true;
	cr_assert_eq(picked(exchanged).shm.next_mover, COLL_MOVER_STREAM);
}

Test(mover, uses_chunks_for_new_data_that_is_short_reduced_shared_huge_or_sent_at_leisure)
{
	struct coll_xfer others[] = { exchanged, exchanged, exchanged,
				      exchanged, exchanged, exchanged };

	others[0].len /= 2;
	others[1].verbatim = false;
	others[2].fanout = 2;
	others[3].idle_sender = true;
	others[4].strains_cache = true;
	others[5].origin = COLL_ORIGIN_PLAN;
	for (size_t i = 0; i < coll_countof(others); i++)
		cr_assert_eq(picked(others[i]).shm.next_mover, COLL_MOVER_COPY, "case %zu", i);
}

Test(mover, copies_data_that_is_sent_again_once_at_either_distance)
{
	struct coll_xfer reduced_at_leisure = resent;

	reduced_at_leisure.verbatim = false;
	reduced_at_leisure.idle_sender = true;
	for (int far = 0; far < 2; far++) {
		peer.meters.distance.far = far;
		cr_assert_eq(picked(resent).shm.next_mover, COLL_MOVER_CMA);
		cr_assert_eq(picked(reduced_at_leisure).shm.next_mover, COLL_MOVER_CMA);
	}
}

Test(mover, uses_chunks_for_old_data_that_is_short_reduced_shared_or_among_crowded_members)
{
	struct coll_xfer others[] = { resent, resent, resent };

	others[0].len--;
	others[1].verbatim = false;
	others[2].fanout = 2;
	for (size_t i = 0; i < coll_countof(others); i++)
		cr_assert_eq(picked(others[i]).shm.next_mover, COLL_MOVER_COPY, "case %zu", i);
	shm.crowded = true;
	cr_assert_eq(picked(resent).shm.next_mover, COLL_MOVER_COPY);
}

Test(mover, uses_chunks_for_a_peer_that_may_not_read_our_memory)
{
	peer.refuses_cma = true;
	cr_assert_eq(picked(exchanged).shm.next_mover, COLL_MOVER_COPY);
	cr_assert_eq(picked(resent).shm.next_mover, COLL_MOVER_COPY);
}

Test(mover, probes_and_streams_only_where_streaming_can_pay)
{
	struct coll_xfer reduced = { .len = COLL_MIB, .fanout = 1 };

	cr_assert_eq(picked(reduced).shm.timed == COLL_TIME_FETCH, coll_streaming_can_pay());
	shm.crowded = true;
	cr_assert_eq(picked(reduced).shm.next_mover == COLL_MOVER_STREAM, coll_streaming_can_pay());
}

/* Of a loan of a chunk's length, which took 1000 cycles to read. */
static uint32_t cost_of(struct coll_xfer xfer, enum coll_mover mover, uint64_t write_cycles)
{
	struct coll_meter meter = { 0 };

	xfer.shm.mover = mover;
	xfer.shm.timed = COLL_TIME_READ;
	xfer.shm.meter = &meter;
	xfer.shm.cma_way = mover != COLL_MOVER_CMA;
	coll_shm_start_timing(&shm, &peer, &xfer, 0, COLL_CHUNK_SIZE, write_cycles);
	coll_shm_end_timing(&shm, &peer, 0, 1000);
	return meter.gauges[0].samples[0];
}

static uint32_t cost_of_streaming(size_t chunks, bool idle_sender)
{
	struct coll_xfer xfer = { .len = chunks * COLL_CHUNK_SIZE,
				  .fanout = 1,
				  .idle_sender = idle_sender };

	return cost_of(xfer, COLL_MOVER_STREAM, 600);
}

Test(mover, counts_an_idle_sender_s_first_chunk_as_not_overlapped)
{
	cr_assert_eq(cost_of_streaming(1, true), 1600);
	cr_assert_eq(cost_of_streaming(2, true), 1300);
	cr_assert_eq(cost_of_streaming(100, true), 1006);
	cr_assert_geq(cost_of_streaming(100, false), 1600);
}

Test(mover, charges_one_copy_most_for_new_data_and_least_for_old_data_near_by)
{
	cr_assert_eq(cost_of(exchanged, COLL_MOVER_CMA, 0), 1500);
	cr_assert_eq(cost_of(resent, COLL_MOVER_CMA, 0), 1000);
	peer.meters.distance.far = true;
	cr_assert_eq(cost_of(resent, COLL_MOVER_CMA, 0), 1250);
}
