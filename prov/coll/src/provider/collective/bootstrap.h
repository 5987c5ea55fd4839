/* SPDX-License-Identifier: BSD-2-Clause */
/* The core's bootstrap network, on the caller's endpoint; and its transport between nodes. */
#ifndef COLL_PROVIDER_BOOTSTRAP_H
#define COLL_PROVIDER_BOOTSTRAP_H

#include "group/context.h"
#include "transport/ofi/port.h"

/* Receives that joins keep posted on the caller's endpoint. */
#define COLL_JOIN_MAILBOXES 8

struct coll_collective_ep;

/* Before coll_context_init. */
void coll_bootstrap_init(struct coll_collective_ep *endpoint);
/* Once the lower endpoint is enabled, and the context has its directory. */
int coll_bootstrap_enable(struct coll_collective_ep *endpoint, struct fid_ep *lower);
/* Before the lower endpoint closes. */
void coll_bootstrap_quiesce(struct coll_collective_ep *endpoint);
/* Takes the lower completion of one of the port's slots; err is 0 or negative. */
void coll_bootstrap_complete(struct coll_port *port, struct coll_slot *slot, int err);

/* For a call of the program's that sets the domain's join_tag. */
int coll_refuse_tag(void);

#endif
