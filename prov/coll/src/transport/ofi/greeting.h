/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Proves a new connection before anything is trusted to it. When two endpoints of net, or of
 * libfabric 2's tcp, connect to each other at once, one may take the other for a restarted process
 * and close the connection that both have just agreed on. Whatever was sent on it is then lost. The
 * danger is over once anything has come back, so the first message is an empty one that the
 * peer's provider acknowledges, and it is repeated until that happens.
 */
#ifndef COLL_OFI_GREETING_H
#define COLL_OFI_GREETING_H

#include "transport/ofi/state.h"

static inline bool coll_ofi_needs_greeting(const struct coll_ofi_peer *peer)
{
	return !peer->base.connected && coll_ofi_of(peer->base.transport)->port.admit;
}

/* The port's `admit`. */
int coll_ofi_greet_first(struct coll_port *port, const struct coll_slot *slot);
void coll_ofi_greeting_done(struct coll_ofi *ofi, struct coll_slot *slot);

#endif
