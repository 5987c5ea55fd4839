/* SPDX-License-Identifier: BSD-2-Clause */
/* Carries joins' messages over the port on the caller's endpoint. */
#include "group/join.h"

#define NOTICE_LIFE_MS 3000
/* A slot's purpose: context->unsent counts it. */
#define COUNTED 1

static struct coll_slot *compose(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
				 const void *payload)
{
	struct coll_slot *slot = coll_port_take(&ctx->port, COLL_SLOT_SEND);

	if (!slot)
		return NULL;
	hdr.sender = ctx->name;
	hdr.version = COLL_WIRE_VERSION;
	memcpy(slot->buf, &hdr, sizeof(hdr));
	coll_copy(slot->buf + sizeof(hdr), payload, hdr.len);
	slot->buf[sizeof(hdr) + hdr.len] = COLL_JOIN_END;
	slot->len = sizeof(hdr) + hdr.len + 1;
	coll_slot_pad(&ctx->port, slot);
	slot->addr = addr;
	slot->tag = COLL_JOIN_TAG;
	return slot;
}

static int post(struct coll_context *ctx, struct coll_slot *slot)
{
	int ret = coll_port_post(&ctx->port, slot);

	if (ret)
		coll_port_release(&ctx->port, slot);
	return ret;
}

int coll_channel_send(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
		      const void *payload, struct coll_join *owner)
{
	struct coll_slot *slot = compose(ctx, addr, hdr, payload);
	int ret;

	if (!slot)
		return -FI_ENOMEM;
	slot->owner = owner;
	ret = post(ctx, slot);
	owner->unsent += !ret;
	return ret;
}

void coll_channel_notify(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
			 const void *payload, bool worth_waiting)
{
	struct coll_slot *slot = addr == FI_ADDR_NOTAVAIL ? NULL : compose(ctx, addr, hdr, payload);

	if (!slot)
		return;
	slot->expires_ms = coll_now_ms() + NOTICE_LIFE_MS;
	slot->purpose = worth_waiting ? COUNTED : 0;
	ctx->unsent += !post(ctx, slot) && worth_waiting;
}

void coll_channel_reply(struct coll_context *ctx, const struct coll_join_hdr *to,
			enum coll_join_kind kind, const struct coll_fault *fault)
{
	struct coll_join_hdr hdr = {
		.id = to->id, .kind = kind, .round = to->round, .len = fault ? sizeof(*fault) : 0
	};

	coll_channel_notify(ctx, coll_directory_search(ctx->directory, to->sender), hdr, fault,
			    true);
}

void coll_channel_disown(struct coll_context *ctx, struct coll_join *owner)
{
	if (!owner->unsent)
		return;
	coll_list_foreach_safe (&ctx->port.backlog, struct coll_slot, slot, entry) {
		if (slot->owner == owner)
			coll_port_release(&ctx->port, slot);
	}
	coll_list_foreach (&ctx->port.posted, struct coll_slot, slot, entry) {
		if (slot->owner == owner)
			slot->owner = NULL;
	}
	owner->unsent = 0;
}

/* The caller's CQ may not report lengths, so a buffer is cleared, and its header says how long. */
static void read_mailbox(struct coll_context *ctx, struct coll_slot *slot)
{
	struct coll_join_hdr hdr;

	memcpy(&hdr, slot->buf, sizeof(hdr));
	if (hdr.version == COLL_WIRE_VERSION && (hdr.len > coll_channel_payload_max(ctx) ||
						 slot->buf[sizeof(hdr) + hdr.len] != COLL_JOIN_END))
		COLL_WARN(FI_LOG_EP_CTRL, "dropped a malformed join message");
	else
		coll_pending_receive(ctx, &hdr, slot->buf + sizeof(hdr));
}

void coll_context_complete(struct coll_context *ctx, void *context, int err)
{
	struct coll_slot *slot = context;
	struct coll_join *owner = slot->owner;

	/* A sender that is not in the AV yet has still delivered its message. */
	if (slot->role == COLL_SLOT_MAILBOX && (!err || err == -FI_EADDRNOTAVAIL))
		read_mailbox(ctx, slot);
	if (slot->role == COLL_SLOT_MAILBOX)
		memset(slot->buf, 0, slot->len);
	if (owner) {
		owner->unsent--;
		if (err)
			coll_join_fail_on(owner, coll_slot_error(slot, err),
					  coll_membership_rank_of(owner->membership, slot->addr));
	}
	ctx->unsent -= slot->purpose == COUNTED;
	coll_port_release(&ctx->port, slot);
}

void coll_channel_post_failed(struct coll_port *port, struct coll_slot *slot, int err)
{
	coll_context_complete(coll_container(port, struct coll_context, port), slot, err);
}
