/* SPDX-License-Identifier: BSD-2-Clause */
/* What the tagged link's files share. */
#ifndef COLL_TAGGED_INTERNAL_H
#define COLL_TAGGED_INTERNAL_H

#include <rdma/fi_tagged.h>

#include "base/hash.h"
#include "link/port.h"
#include "link/tagged/frame.h"
#include "link/tagged/tagged.h"

#define COLL_NOTICE_LIFE_MS 3000

/*
 * A slot's purpose. Its owner is the peer of a notice, or else the xfer; NULL if none waits.
 * A send that waits only for its receipt stays on the port's `posted` list, but is not `posted`.
 */
enum coll_tagged_purpose {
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
	struct coll_tagged_address sender;
};

/* A message of a collective, and the peer's `sent` just after it. */
struct coll_tagged_mark {
	uint32_t handle, seq;
	uint64_t sent;
};

struct coll_tagged_peer {
	struct coll_peer base;
	fi_addr_t addr;
	/* Bytes ever sent to it, and how many of them it is known to have read. */
	uint64_t sent, read;
	struct coll_tagged_mark mark;
	uint32_t direct_sends;
	struct coll_tagged_address address;
	UT_hash_handle hh;
};

struct coll_tagged {
	struct coll_link base;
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
	struct coll_tagged_address address;
	struct coll_tagged_peer *peers;
};

static inline struct coll_tagged *coll_tagged_of(struct coll_link *link)
{
	return coll_container(link, struct coll_tagged, base);
}

static inline struct coll_tagged_peer *coll_tagged_peer_of(struct coll_peer *peer)
{
	return coll_container(peer, struct coll_tagged_peer, base);
}

/* endpoint.c */
int coll_tagged_open_endpoint(struct coll_tagged *link, const struct fi_info *like, bool may_sleep);
void coll_tagged_close_endpoint(struct coll_tagged *link);

/* eager.c */
bool coll_tagged_put(struct coll_peer *peer, const struct coll_hdr *hdr, const void *buf,
		     size_t len, uint32_t lag);
int coll_tagged_notify(struct coll_peer *peer, const struct coll_hdr *hdr, const void *payload,
		       size_t len);
void coll_tagged_forget(struct coll_peer *peer, uint32_t handle);
int coll_tagged_send_pieces(struct coll_tagged *link, struct coll_xfer *xfer);
void coll_tagged_withdraw_pieces(struct coll_tagged *link, struct coll_xfer *xfer);
void coll_tagged_piece_done(struct coll_tagged *link, struct coll_slot *slot, int err);
void coll_tagged_notice_done(struct coll_tagged *link, struct coll_slot *slot, int err);

/* direct.c */
int coll_tagged_grant(struct coll_xfer *xfer, bool asked);
int coll_tagged_send_direct(struct coll_tagged *link, struct coll_xfer *xfer);
bool coll_tagged_withdraw_direct(struct coll_tagged *link, struct coll_xfer *xfer, bool abandon);
void coll_tagged_direct_done(struct coll_tagged *link, struct coll_slot *slot, size_t len, int err);

/* receipt.c */
void coll_tagged_note_lag(struct coll_tagged_peer *peer, const struct coll_hdr *hdr, uint32_t lag);
bool coll_tagged_needs_receipt(const struct coll_tagged_peer *peer, size_t len);
/* For every message to the peer. `hdr` is NULL if it has none. */
void coll_tagged_count(struct coll_tagged_peer *peer, const struct coll_hdr *hdr, size_t len);
/* For a send that has been counted. The second appends a request, and returns its bits of the tag.
 */
void coll_tagged_await_receipt(struct coll_slot *slot, uint64_t id);
uint64_t coll_tagged_ask_receipt(struct coll_tagged *link, struct coll_slot *slot);
/* Returns the send that this receipt completes, if any. */
struct coll_slot *coll_tagged_take_receipt(struct coll_tagged *link, uint64_t id);
/*
 * Sends the receipt that a received message wants, if any. If that has to wait, it returns false,
 * and the message must wait too: it could complete the last collective that this member polls for.
 */
bool coll_tagged_answer(struct coll_tagged *link, const struct fi_cq_tagged_entry *entry);
/* Returns true, and the message's entry, if one has waited for this receipt. */
bool coll_tagged_receipt_done(struct coll_tagged *link, struct coll_slot *slot,
			      struct fi_cq_tagged_entry *entry);

#endif
