/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A sink is a receive that was withdrawn after its CTS had left. It stays posted, since a message
 * that nothing receives can block the lower provider, and would never complete for its sender. It
 * ends when that message comes, or when the sender answers a RECALL, or is gone.
 */
#ifndef COLL_OFI_SINK_H
#define COLL_OFI_SINK_H

#include "transport/ofi/state.h"

/* `cts` names the sender's group. */
void coll_ofi_make_sink(struct coll_ofi *ofi, struct coll_slot *slot, const struct coll_hdr *cts);
void coll_ofi_sink_done(struct coll_ofi *ofi, struct coll_slot *slot, int err);
/* Sends the RECALLs that are due, and ends the sinks of peers that are gone. */
void coll_ofi_recall_sinks(struct coll_ofi *ofi, uint64_t now_ms);
/* For a RECALL or its answer. */
void coll_ofi_hear_recall(struct coll_ofi *ofi, const struct coll_msg *msg);

#endif
