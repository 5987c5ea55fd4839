/* SPDX-License-Identifier: BSD-2-Clause */
/* The transport that runs over the send, receive and progress callbacks of the embedding program.
 */
#ifndef COLL_HOST_H
#define COLL_HOST_H

#include "transport/transport.h"

/* It copies the callbacks, and borrows the pool. Ranks are the host's. */
int coll_host_open(const struct ofi_coll_config *config, struct coll_transport_user *user,
		   struct coll_pool *pool, struct coll_transport **host);
/* NULL if there is no such rank. */
struct coll_peer *coll_host_peer(struct coll_transport *host, uint32_t rank);

#endif
