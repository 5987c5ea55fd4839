/* SPDX-License-Identifier: BSD-2-Clause */
/* A frame is one message of the host's to a mailbox, with one or more of ours in it. */
#ifndef COLL_HOST_FRAME_H
#define COLL_HOST_FRAME_H

#include "transport/host/state.h"

/* The longest message that a frame holds. */
#define COLL_HOST_EAGER_MAX (COLL_HOST_FRAME_SIZE - 64)

int coll_host_send_eager(struct coll_host *host, struct coll_xfer *xfer);
int coll_host_notify(struct coll_peer *peer, const struct coll_hdr *hdr, const void *payload,
		     size_t len);
void coll_host_forget(struct coll_peer *peer, uint32_t handle, uint32_t path);
void coll_host_flush(struct coll_host *host);
/* The header of a frame's first message. */
const struct coll_hdr *coll_host_frame_header(const struct coll_host_op *frame);
/* Delivers what a mailbox holds. */
void coll_host_read_frame(struct coll_host *host, const char *frame);

#endif
