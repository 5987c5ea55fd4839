/* SPDX-License-Identifier: BSD-2-Clause */
/* One send or receive of the host's. */
#ifndef COLL_HOST_OP_H
#define COLL_HOST_OP_H

#include "transport/host/state.h"

/* With a buffer of `room` bytes, unless that is 0. NULL for lack of memory. */
struct coll_host_op *coll_host_op_create(struct coll_host *host, enum coll_host_purpose purpose,
					 struct coll_host_peer *peer, size_t room);
void coll_host_op_free(struct coll_host_op *op);
void coll_host_op_carry(struct coll_host_op *op, struct coll_xfer *xfer);
/* It will be among those that have ended, even if the host refuses it. */
void coll_host_op_post(struct coll_host_op *op);
/* The same for a send with one transfer, and returns that one's status. */
int coll_host_op_send(struct coll_host_op *op, struct coll_xfer *xfer);
void coll_host_op_cancel(struct coll_host_op *op);
/* Takes those that have ended, and returns the oldest. */
struct coll_host_op *coll_host_take_ended(struct coll_host *host);

#endif
