/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a front door gives the core: a network on which members can reach one another before they
 * have joined, and the transport between nodes. Messages may arrive in any order. The front door
 * hands those that arrive, and the ends of its sends, to inbox.h.
 */
#ifndef COLL_GROUP_BOOTSTRAP_H
#define COLL_GROUP_BOOTSTRAP_H

#include "transport/transport.h"

struct coll_contact;
struct coll_context;

/* The core's name for a send. */
struct coll_send_id {
	uint32_t owner, purpose;
};

/* A network on which nothing can go wrong needs no `poll`, `shortage` or `trim_remote`. */
struct coll_bootstrap_ops {
	/*
	 * Copies the message. Returns 0 if it has left, an error, or COLL_SEND_PENDING, after which
	 * coll_inbox_sent follows.
	 * A send that has not begun by expires_ms fails with -FI_EAGAIN; 0 means never.
	 */
	int (*send)(struct coll_context *ctx, fi_addr_t addr, const void *message, size_t len,
		    struct coll_send_id id, uint64_t expires_ms);
	/* May drop, with no report, this owner's sends that have not begun. */
	void (*cancel)(struct coll_context *ctx, uint32_t owner);

	/*
	 * Hands over what has arrived, for a member that has no join to make the front door look.
	 */
	void (*poll)(struct coll_context *ctx);
	/* Only if the context `can_look`. It is called again while it gives COLL_LOOKING. */
	enum coll_evidence (*look_for)(struct coll_context *ctx,
				       const struct coll_contact *contact);
	/* The error of what keeps other members from reaching this one, or 0. */
	int (*shortage)(struct coll_context *ctx);

	/* Called when a group first spans nodes. The engine closes the transport. */
	int (*open_remote)(struct coll_context *ctx, struct coll_transport **remote);
	int (*remote_peer)(struct coll_transport *remote, const void *address,
			   struct coll_peer **peer);
	/* Lets go of the peers that no group has, and that are gone or lost to the directory. */
	void (*trim_remote)(struct coll_context *ctx, struct coll_transport *remote);
};

#endif
