/* SPDX-License-Identifier: BSD-2-Clause */
/* Sends joins' messages over the bootstrap network. */
#ifndef COLL_GROUP_CHANNEL_H
#define COLL_GROUP_CHANNEL_H

#include "group/state.h"

/* A send's purpose, in the low bits. The rest of the word tells more. */
enum coll_send_purpose {
	COLL_SEND_UNAWAITED,
	/* The context's `unsent` counts it. */
	COLL_SEND_COUNTED,
	/* With the rank probed. */
	COLL_SEND_PROBE,
	/* With the round, below how often its join has been restarted. */
	COLL_SEND_ROUND,
	COLL_SEND_PURPOSES,
};

/* For the join of the group hdr.mark.handle. It returns as a bootstrap's `send` does. */
int coll_channel_send(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
		      const void *payload, enum coll_send_purpose purpose, uint32_t detail);
/* Like it, with no join to wait and no error, for a member that may be dead. */
void coll_channel_notify(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
			 const void *payload, bool worth_waiting);
void coll_channel_reply(struct coll_context *ctx, const struct coll_join_hdr *to,
			enum coll_join_kind kind, const void *payload, size_t len);

static inline void coll_channel_refuse(struct coll_context *ctx, const struct coll_join_hdr *to,
				       const struct coll_fault *fault)
{
	coll_channel_reply(ctx, to, COLL_JOIN_REFUSED, fault, sizeof(*fault));
}

static inline size_t coll_channel_payload_max(const struct coll_context *ctx)
{
	return ctx->message_max - sizeof(struct coll_join_hdr) - 1;
}

#endif
