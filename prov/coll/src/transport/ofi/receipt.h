/* SPDX-License-Identifier: BSD-2-Clause */
/* How much a peer over TCP has read, and the receipts that a send may have to wait for. */
#ifndef COLL_OFI_RECEIPT_H
#define COLL_OFI_RECEIPT_H

#include "transport/ofi/state.h"

bool coll_ofi_needs_receipt(const struct coll_ofi_peer *peer, size_t len);
/* For the lower message, of this length, that ends a transfer. */
bool coll_ofi_data_needs_receipt(const struct coll_xfer *xfer, size_t len);
/* For every message to the peer. */
void coll_ofi_count(struct coll_ofi_peer *peer, size_t len);

/* The mark and the echo, as bits of the tag, for a message that the lower provider takes now. */
uint64_t coll_ofi_marks(const struct coll_ofi_peer *peer);
/* It has taken that message, which has been counted. */
void coll_ofi_marks_sent(struct coll_ofi_peer *peer, uint64_t marks);
/* For the tag of a message from the peer. */
void coll_ofi_marks_read(struct coll_ofi_peer *peer, uint64_t tag);

/* For a send that has been counted. */
void coll_ofi_await_receipt(struct coll_slot *slot, uint64_t id);
/* Returns 0 only if the lower provider has taken it. */
int coll_ofi_post_receipt(struct coll_ofi_peer *peer, enum coll_ofi_purpose purpose, uint64_t id);
/* Returns the send that this receipt completes, if any. */
struct coll_slot *coll_ofi_take_receipt(struct coll_ofi *ofi, uint64_t id);

/*
 * Sends the receipt that a received message wants, if any. If that has to wait, it returns false,
 * and the message must wait too: it could complete the last collective that this member polls for.
 */
bool coll_ofi_answer(struct coll_ofi *ofi, const struct fi_cq_tagged_entry *entry);
/* Tries those that wait. Returns true, and its entry, for the first message that may go on. */
bool coll_ofi_answer_again(struct coll_ofi *ofi, struct fi_cq_tagged_entry *entry);

#endif
