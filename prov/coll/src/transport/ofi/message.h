/* SPDX-License-Identifier: BSD-2-Clause */
/* One lower message to a peer's mailbox. */
#ifndef COLL_OFI_MESSAGE_H
#define COLL_OFI_MESSAGE_H

#include "transport/ofi/state.h"

/* Sends it with no slot and no receipt, or returns false. */
bool coll_ofi_inject(struct coll_ofi_peer *peer, const struct coll_hdr *hdr, const void *buf,
		     size_t len);
/* A slot for the caller to fill, or NULL. */
struct coll_slot *coll_ofi_take_slot(struct coll_ofi_peer *peer, enum coll_ofi_purpose purpose,
				     void *owner, size_t payload);
enum coll_ofi_answer {
	COLL_NO_ANSWER,
	COLL_WANTS_RECEIPT,
	/* The receiver is to know the sender, but sends no receipt. */
	COLL_WANTS_REPLY,
};

/* Ends a long form or a batch, which has been counted, and sets its tag. */
void coll_ofi_seal(struct coll_ofi *ofi, struct coll_slot *slot, uint64_t tag,
		   enum coll_ofi_answer answer);
/* After an error the slot is still the caller's. */
int coll_ofi_post(struct coll_ofi *ofi, struct coll_slot *slot);

#endif
