/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the peers that are gone, among those that the user waits for. Silence is no evidence. */
#ifndef COLL_OFI_LIVENESS_H
#define COLL_OFI_LIVENESS_H

#include "transport/ofi/state.h"

void coll_ofi_look_for(struct coll_peer *peer);
/* A PROBE or RECALL has left, or failed to. */
void coll_ofi_probe_sent(struct coll_ofi_peer *peer, int err);
/* Goes on looking. Returns a peer that is now known to be gone, unless more is still `arriving`. */
struct coll_ofi_peer *coll_ofi_find_gone(struct coll_ofi *ofi, uint64_t now_ms, bool arriving);

#endif
