/* SPDX-License-Identifier: BSD-2-Clause */
/* Where a front door reports what has happened on the bootstrap network. */
#ifndef COLL_GROUP_INBOX_H
#define COLL_GROUP_INBOX_H

#include "group/state.h"

/* The buffer has the context's message_max bytes, and is zero beyond what arrived. */
void coll_inbox_receive(struct coll_context *ctx, const char *buffer);
/* A send no longer depends on this member; or err is negative. */
void coll_inbox_sent(struct coll_context *ctx, struct coll_send_id id, int err);

#endif
