/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Carries joins' messages between the endpoints of one node without the lower provider. They then
 * cost no connection, and none of the caller's messages can hold them up. An endpoint's mailbox is
 * named after its lower name, so that a sender finds it with no exchange.
 */
#ifndef COLL_PROVIDER_COLLECTIVE_NEARBY_H
#define COLL_PROVIDER_COLLECTIVE_NEARBY_H

#include "provider/objects/state.h"

/* Once the context has its name. Where there can be no mailbox, the lower provider carries all. */
int coll_nearby_open(struct coll_collective_ep *endpoint);
/* Returns whether the message has left. */
bool coll_nearby_send(struct coll_collective_ep *endpoint, fi_addr_t addr, const void *message,
		      size_t len);
/* Returns whether any had come. */
bool coll_nearby_poll(struct coll_collective_ep *endpoint);

#endif
