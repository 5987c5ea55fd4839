/* SPDX-License-Identifier: BSD-2-Clause */
/* Sends joins' messages over the bootstrap network. */
#ifndef COLL_GROUP_CHANNEL_H
#define COLL_GROUP_CHANNEL_H

#include "group/state.h"

/* A send's purpose. Those from the last up are the rounds of an allgather. */
enum {
	COLL_SEND_UNAWAITED,
	/* The context's `unsent` counts it. */
	COLL_SEND_COUNTED,
	COLL_SEND_ROUND,
};

/* For a round of the join of the group hdr.mark.handle. */
int coll_channel_send(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
		      const void *payload);
/* Like it, with no join to wait and no error, for a member that may be dead. */
void coll_channel_notify(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
			 const void *payload, bool worth_waiting);
void coll_channel_reply(struct coll_context *ctx, const struct coll_join_hdr *to,
			enum coll_join_kind kind, const struct coll_fault *fault);

static inline size_t coll_channel_payload_max(const struct coll_context *ctx)
{
	return ctx->message_max - sizeof(struct coll_join_hdr) - 1;
}

#endif
