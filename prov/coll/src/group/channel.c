/* SPDX-License-Identifier: BSD-2-Clause */
/* Frames joins' messages. */
#include "group/channel.h"

#define NOTICE_LIFE_MS 3000

static int post(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
		const void *payload, struct coll_send_id id)
{
	char message[COLL_JOIN_SLOT_SIZE];

	hdr.sender = ctx->name;
	hdr.version = COLL_WIRE_VERSION;
	memcpy(message, &hdr, sizeof(hdr));
	if (payload)
		memcpy(message + sizeof(hdr), payload, hdr.len);
	message[sizeof(hdr) + hdr.len] = COLL_JOIN_END;
	return ctx->bootstrap->send(ctx, addr, message, sizeof(hdr) + hdr.len + 1, id,
				    id.owner ? 0 : coll_now_ms() + NOTICE_LIFE_MS);
}

int coll_channel_send(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
		      const void *payload)
{
	return post(ctx, addr, hdr, payload,
		    (struct coll_send_id){ hdr.mark.handle, COLL_SEND_ROUND + hdr.round });
}

void coll_channel_notify(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
			 const void *payload, bool worth_waiting)
{
	struct coll_send_id id = { 0, worth_waiting ? COLL_SEND_COUNTED : COLL_SEND_UNAWAITED };

	if (addr != FI_ADDR_NOTAVAIL && !post(ctx, addr, hdr, payload, id))
		ctx->unsent += worth_waiting;
}

void coll_channel_reply(struct coll_context *ctx, const struct coll_join_hdr *to,
			enum coll_join_kind kind, const struct coll_fault *fault)
{
	struct coll_join_hdr hdr = *to;

	hdr.kind = kind;
	hdr.len = fault ? sizeof(*fault) : 0;
	coll_channel_notify(ctx, coll_directory_address(ctx->directory, to->sender), hdr, fault,
			    true);
}
