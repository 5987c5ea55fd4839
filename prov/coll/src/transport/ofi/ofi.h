/* SPDX-License-Identifier: BSD-2-Clause */
/* The transport that runs over the lower provider, on an endpoint of its own. */
#ifndef COLL_OFI_H
#define COLL_OFI_H

#include "transport/ofi/address.h"
#include "transport/transport.h"

/* rxm's eager size: a larger piece would take a rendezvous. */
#define COLL_OFI_SLOT_SIZE (16 * COLL_KIB)
#define COLL_OFI_MAILBOXES 64
#define COLL_OFI_EAGER_MAX (64 * COLL_KIB)

/* `like` describes the caller's lower endpoint, which is the owner. It borrows the pool. */
int coll_ofi_open(const struct fi_info *like, bool may_sleep, uint64_t owner, uint32_t incarnation,
		  struct coll_transport_user *user, struct coll_pool *pool,
		  struct coll_transport **ofi);
int coll_ofi_peer(struct coll_transport *ofi, const void *address, struct coll_peer **peer);

/* Lets go of the peers that no group has, and that are gone or have left. */
void coll_ofi_trim(struct coll_transport *ofi, coll_ofi_left_fn has_left, void *arg);

#endif
