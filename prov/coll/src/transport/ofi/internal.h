/* SPDX-License-Identifier: BSD-2-Clause */
/* What the ofi transport's files share. */
#ifndef COLL_OFI_INTERNAL_H
#define COLL_OFI_INTERNAL_H

#include <rdma/fi_tagged.h>

#include "base/hash.h"
#include "transport/ofi/frame.h"
#include "transport/ofi/ofi.h"
#include "transport/ofi/port.h"

#define COLL_NOTICE_LIFE_MS 3000

/*
 * A slot's purpose. Its owner is the peer of a notice, or else the xfer; NULL if none waits.
 * A send that waits only for its receipt stays on the port's `posted` list, but is not `posted`.
 */
enum coll_ofi_purpose {
	COLL_PIECE = 1,
	COLL_NOTICE,
	COLL_RECEIPT,
	/* A receipt that had to wait. The CQ entry that it answers follows it in its buffer. */
	COLL_LATE_RECEIPT,
	/* Direct transfers: in the user's buffer, or in one from the pool. */
	COLL_IN_PLACE,
	COLL_STAGED,
	/* A staged receive that is being cancelled for good. */
	COLL_RETIRED,
};

struct coll_receipt_request {
	uint64_t id;
	struct coll_ofi_address sender;
};

struct coll_ofi_peer {
	struct coll_peer base;
	fi_addr_t addr;
	/* Bytes ever sent to it, and how many of them it is known to have read. */
	uint64_t sent, read;

	uint32_t direct_sends;
	struct coll_ofi_address address;
	UT_hash_handle hh;
};

struct coll_ofi {
	struct coll_transport base;
	struct coll_port port;
	struct coll_pool *pool;
	/* Mailboxes that were read, and are posted again off the latency path. */
	struct coll_list spent;
	size_t inject_size;
	bool uses_receipts, short_form;
	/* Every message to a mailbox has tag 0, and what would be its tag is its CQ data. */
	bool one_tag;
	uint64_t last_cookie;
	size_t direct_count, direct_max;

	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_av *av;
	struct fid_cq *cq;
	struct coll_ofi_address address;
	struct coll_ofi_peer *peers;
};

static inline struct coll_ofi *coll_ofi_of(struct coll_transport *ofi)
{
	return coll_container(ofi, struct coll_ofi, base);
}

static inline struct coll_ofi_peer *coll_ofi_peer_of(struct coll_peer *peer)
{
	return coll_container(peer, struct coll_ofi_peer, base);
}

/* endpoint.c */
int coll_ofi_open_endpoint(struct coll_ofi *ofi, const struct fi_info *like, bool may_sleep);
void coll_ofi_close_endpoint(struct coll_ofi *ofi);

/* eager.c */
bool coll_ofi_put(struct coll_peer *peer, const struct coll_hdr *hdr, const void *buf, size_t len);
int coll_ofi_notify(struct coll_peer *peer, const struct coll_hdr *hdr, const void *payload,
		    size_t len);
void coll_ofi_forget(struct coll_peer *peer, uint32_t handle, uint32_t path);
int coll_ofi_send_pieces(struct coll_ofi *ofi, struct coll_xfer *xfer);
void coll_ofi_withdraw_pieces(struct coll_ofi *ofi, struct coll_xfer *xfer);
void coll_ofi_piece_done(struct coll_ofi *ofi, struct coll_slot *slot, int err);
void coll_ofi_notice_done(struct coll_ofi *ofi, struct coll_slot *slot, int err);

/* direct.c */
bool coll_ofi_expect(struct coll_xfer *xfer, bool asked);
int coll_ofi_send_direct(struct coll_ofi *ofi, struct coll_xfer *xfer);
bool coll_ofi_withdraw_direct(struct coll_ofi *ofi, struct coll_xfer *xfer, bool abandon);
void coll_ofi_direct_done(struct coll_ofi *ofi, struct coll_slot *slot, size_t len, int err);

/* receipt.c */
bool coll_ofi_needs_receipt(const struct coll_ofi_peer *peer, size_t len);
/* For every message to the peer. */
void coll_ofi_count(struct coll_ofi_peer *peer, size_t len);
/* For a send that has been counted. The second appends a request, and returns its bits of the tag.
 */
void coll_ofi_await_receipt(struct coll_slot *slot, uint64_t id);
uint64_t coll_ofi_ask_receipt(struct coll_ofi *ofi, struct coll_slot *slot);
/* Returns the send that this receipt completes, if any. */
struct coll_slot *coll_ofi_take_receipt(struct coll_ofi *ofi, uint64_t id);
/*
 * Sends the receipt that a received message wants, if any. If that has to wait, it returns false,
 * and the message must wait too: it could complete the last collective that this member polls for.
 */
bool coll_ofi_answer(struct coll_ofi *ofi, const struct fi_cq_tagged_entry *entry);
/* Returns true, and the message's entry, if one has waited for this receipt. */
bool coll_ofi_receipt_done(struct coll_ofi *ofi, struct coll_slot *slot,
			   struct fi_cq_tagged_entry *entry);

#endif
