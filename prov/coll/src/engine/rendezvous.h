/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Transfers that cannot be finished at once. A send that has no credit, or is longer than its
 * transport's eager limit, waits for the receiver's CTS. It prompts that with an RTS, unless the
 * CTS comes unasked. An RTS may offer the buffer instead, for the receiver to pull.
 */
#ifndef COLL_RENDEZVOUS_H
#define COLL_RENDEZVOUS_H

#include "engine/request.h"

/* For a send that was not put. Its xfer has its buffer and peer. */
void coll_task_send(struct coll_task *task);
void coll_task_send_rts(struct coll_task *task);
void coll_task_grant(struct coll_task *task, bool asked);
/* Takes any message for a started task but its data. */
void coll_task_hear(struct coll_task *task, const struct coll_msg *msg);

/* The transports' callbacks. */
void coll_xfer_received(struct coll_xfer *xfer, const void *data);
void coll_xfer_returned(struct coll_xfer *xfer, int status);
void coll_notice_lost(struct coll_transport_user *user, struct coll_peer *peer,
		      const struct coll_hdr *hdr, int err);

#endif
