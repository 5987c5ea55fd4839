/* SPDX-License-Identifier: BSD-2-Clause */
/* Control messages, which the transport keeps until they have left. */
#ifndef COLL_OFI_NOTICE_H
#define COLL_OFI_NOTICE_H

#include "transport/ofi/state.h"

int coll_ofi_notify(struct coll_peer *peer, const struct coll_hdr *hdr, const void *payload,
		    size_t len);
void coll_ofi_forget(struct coll_peer *peer, uint32_t handle, uint32_t path);
void coll_ofi_notice_done(struct coll_ofi *ofi, struct coll_slot *slot, int err);

/* Stops waiting for those that the lower provider has had for long, or that want a receipt. */
void coll_ofi_expire_notices(struct coll_ofi *ofi, uint64_t now_ms);

#endif
