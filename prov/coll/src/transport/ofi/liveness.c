/* SPDX-License-Identifier: BSD-2-Clause */
/* A peer is sought, then absent, and then gone. */
#include "transport/ofi/liveness.h"

#include "base/clock.h"

/* Time for what it sent before it left to arrive, even if a packet has to be sent again. */
#define GONE_GRACE_MS 500

static void note_absence(struct coll_ofi *ofi, struct coll_ofi_peer *peer)
{
	if (peer->absent_ms || peer->base.gone)
		return;
	peer->absent_ms = coll_now_ms();
	coll_list_remove(&peer->watched);
	coll_list_append(&ofi->absent, &peer->watched);
}

void coll_ofi_look_for(struct coll_peer *base)
{
	struct coll_ofi *ofi = coll_ofi_of(base->transport);
	struct coll_ofi_peer *peer = coll_ofi_peer_of(base);

	if (ofi->port.prober.way != COLL_PROBE_BY_SEND && !base->gone &&
	    coll_list_empty(&peer->watched))
		coll_list_append(&ofi->sought, &peer->watched);
	if (!base->connected && ofi->starvation_ms != coll_now_ms()) {
		ofi->starvation_ms = coll_now_ms();
		ofi->base.shortage = coll_listener_is_starved(&ofi->port.listener) ? -FI_EMFILE : 0;
	}
}

void coll_ofi_probe_sent(struct coll_ofi_peer *peer, int err)
{
	struct coll_ofi *ofi = coll_ofi_of(peer->base.transport);

	if (ofi->port.prober.way != COLL_PROBE_BY_SEND || err == -FI_EAGAIN ||
	    coll_is_shortage(err))
		return;
	if (err) {
		note_absence(ofi, peer);
		return;
	}
	peer->absent_ms = 0;
	coll_list_remove(&peer->watched);
}

static void look_for_sought(struct coll_ofi *ofi)
{
	while (!coll_list_empty(&ofi->sought)) {
		struct coll_ofi_peer *peer =
			coll_list_first(&ofi->sought, struct coll_ofi_peer, watched);
		enum coll_evidence evidence =
			coll_prober_look(&ofi->port.prober, (uintptr_t) peer, peer->address.name);

		if (evidence == COLL_LOOKING)
			return;
		coll_list_remove(&peer->watched);
		if (evidence == COLL_IS_GONE)
			note_absence(ofi, peer);
	}
}

struct coll_ofi_peer *coll_ofi_find_gone(struct coll_ofi *ofi, uint64_t now_ms, bool arriving)
{
	look_for_sought(ofi);
	if (arriving || coll_list_empty(&ofi->absent) ||
	    now_ms < coll_list_first(&ofi->absent, struct coll_ofi_peer, watched)->absent_ms +
			     GONE_GRACE_MS)
		return NULL;
	return coll_list_pop(&ofi->absent, struct coll_ofi_peer, watched);
}
