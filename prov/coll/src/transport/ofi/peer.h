/* SPDX-License-Identifier: BSD-2-Clause */
/* The ofi transport's table of peers. */
#ifndef COLL_OFI_PEER_H
#define COLL_OFI_PEER_H

#include "transport/ofi/state.h"

/* The latest with the name in this address, or NULL. */
struct coll_ofi_peer *coll_ofi_peer_named(const struct coll_ofi *ofi,
					  const struct coll_ofi_address *address);
/* Adds it if it is new. Any earlier process of that name is then gone. */
int coll_ofi_meet_peer(struct coll_ofi *ofi, const struct coll_ofi_address *address,
		       struct coll_peer **found);
void coll_ofi_bury_peer(struct coll_ofi_peer *peer);
/* Frees those that no group or slot has, and that are gone or that `has_left` says so of. */
void coll_ofi_trim_peers(struct coll_ofi *ofi, coll_ofi_left_fn has_left, void *arg);
void coll_ofi_free_peers(struct coll_ofi *ofi);
/*
 * By a received message's return address. Returns the id of the receipt that it wants, 0, or a
 * negative error; *found is NULL if there is no such address, or no peer for it.
 */
int64_t coll_ofi_find_sender(struct coll_ofi *ofi, uint64_t tag, const char *buf, size_t len,
			     struct coll_peer **found);

#endif
