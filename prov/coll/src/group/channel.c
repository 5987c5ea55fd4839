/* SPDX-License-Identifier: BSD-2-Clause */
/* Frames joins' messages. */
#include "group/channel.h"

#define NOTICE_LIFE_MS 3000

static int post(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
		const void *payload, struct coll_send_id id)
{
	char message[COLL_JOIN_SLOT_SIZE];

	hdr.sender = ctx->name;
	hdr.incarnation = ctx->incarnation;
	hdr.version = COLL_WIRE_VERSION;
	memcpy(message, &hdr, sizeof(hdr));
	if (payload)
		memcpy(message + sizeof(hdr), payload, hdr.len);
	message[sizeof(hdr) + hdr.len] = COLL_JOIN_END;
	return ctx->bootstrap->send(ctx, addr, message, sizeof(hdr) + hdr.len + 1, id,
				    id.purpose % COLL_SEND_PURPOSES == COLL_SEND_ROUND
					    ? 0
					    : coll_now_ms() + NOTICE_LIFE_MS);
}

int coll_channel_send(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
		      const void *payload, enum coll_send_purpose purpose, uint32_t detail)
{
	return post(
		ctx, addr, hdr, payload,
		(struct coll_send_id){ hdr.mark.handle, detail * COLL_SEND_PURPOSES + purpose });
}

void coll_channel_notify(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
			 const void *payload, bool worth_waiting)
{
	struct coll_send_id id = { 0, worth_waiting ? COLL_SEND_COUNTED : COLL_SEND_UNAWAITED };

	if (!ctx->engine.forked && post(ctx, addr, hdr, payload, id) == COLL_SEND_PENDING)
		ctx->unsent += worth_waiting;
}

void coll_channel_reply(struct coll_context *ctx, const struct coll_join_hdr *to,
			enum coll_join_kind kind, const void *payload, size_t len)
{
	const struct coll_contact *contact = coll_directory_find_name(ctx->directory, to->sender);
	struct coll_join_hdr hdr = *to;

	hdr.kind = kind;
	hdr.len = len;
	if (contact)
		coll_channel_notify(ctx, contact->key, hdr, payload, kind == COLL_JOIN_REFUSED);
}
