/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a front door gives the core: a network on which members can reach one another before they
 * have joined, and the transport between nodes. Messages may arrive in any order. The front door
 * hands those that arrive, and the ends of its sends, to inbox.h.
 */
#ifndef COLL_GROUP_BOOTSTRAP_H
#define COLL_GROUP_BOOTSTRAP_H

#include "transport/transport.h"

struct coll_context;

/* The core's name for a send. */
struct coll_send_id {
	uint32_t owner, purpose;
};

struct coll_bootstrap_ops {
	/*
	 * Copies the message. Unless it returns an error, coll_inbox_sent follows, after this call.
	 * A send that has not begun by expires_ms fails; 0 means never.
	 */
	int (*send)(struct coll_context *ctx, fi_addr_t addr, const void *message, size_t len,
		    struct coll_send_id id, uint64_t expires_ms);
	/* May drop, with no report, this owner's sends that have not begun. */
	void (*cancel)(struct coll_context *ctx, uint32_t owner);

	/* Called when a group first spans nodes. The engine closes the transport. */
	int (*open_remote)(struct coll_context *ctx, struct coll_transport **remote);
	const void *(*remote_address)(struct coll_transport *remote);
	int (*remote_peer)(struct coll_transport *remote, const void *address,
			   struct coll_peer **peer);
	size_t remote_address_size;
};

#endif
