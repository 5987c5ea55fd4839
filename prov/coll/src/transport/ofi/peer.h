/* SPDX-License-Identifier: BSD-2-Clause */
/* The ofi transport's table of peers. */
#ifndef COLL_OFI_PEER_H
#define COLL_OFI_PEER_H

#include "transport/ofi/state.h"

/* Adds it if it is new. It lasts as long as the transport. */
int coll_ofi_find_peer(struct coll_ofi *ofi, const struct coll_ofi_address *address,
		       struct coll_peer **found);

/*
 * By a received message's return address. Returns the id of the receipt that it wants, 0, or a
 * negative error; *found is NULL if there is no such address, or no peer for it.
 */
int64_t coll_ofi_find_sender(struct coll_ofi *ofi, uint64_t tag, const char *buf, size_t len,
			     struct coll_peer **found);

#endif
