/* SPDX-License-Identifier: BSD-2-Clause */
/* Carries joins' messages over a port on the caller's endpoint. */
#include "provider/collective/bootstrap.h"

#include "group/inbox.h"
#include "provider/objects/state.h"
#include "transport/ofi/ofi.h"

static struct coll_collective_ep *endpoint_of(struct coll_context *ctx)
{
	return coll_container(ctx, struct coll_collective_ep, ctx);
}

static int send_message(struct coll_context *ctx, fi_addr_t addr, const void *message, size_t len,
			struct coll_send_id id, uint64_t expires_ms)
{
	struct coll_port *port = &endpoint_of(ctx)->port;
	struct coll_slot *slot = coll_port_take(port, COLL_SLOT_SEND);
	int ret;

	if (!slot)
		return -FI_ENOMEM;
	memcpy(slot->buf, message, len);
	slot->len = len;
	coll_slot_pad(port, slot);
	slot->addr = addr;
	slot->tag = COLL_JOIN_TAG;
	slot->expires_ms = expires_ms;
	slot->owner = (void *) (uintptr_t) id.owner;
	slot->purpose = id.purpose;
	ret = coll_port_post(port, slot);
	if (ret)
		coll_port_release(port, slot);
	return ret;
}

static void cancel(struct coll_context *ctx, uint32_t owner)
{
	struct coll_port *port = &endpoint_of(ctx)->port;

	coll_list_foreach_safe (&port->backlog, struct coll_slot, slot, entry) {
		if ((uintptr_t) slot->owner == owner)
			coll_port_release(port, slot);
	}
}

static int open_remote(struct coll_context *ctx, struct coll_transport **remote)
{
	return coll_ofi_open(endpoint_of(ctx)->info, ctx->may_sleep, &ctx->engine.user,
			     &ctx->engine.pool, remote);
}

static const void *remote_address(struct coll_transport *remote)
{
	return coll_ofi_address(remote);
}

static int remote_peer(struct coll_transport *remote, const void *address, struct coll_peer **peer)
{
	return coll_ofi_peer(remote, address, peer);
}

static const struct coll_bootstrap_ops bootstrap_ops = {
	.send = send_message,
	.cancel = cancel,
	.open_remote = open_remote,
	.remote_address = remote_address,
	.remote_peer = remote_peer,
	.remote_address_size = sizeof(struct coll_ofi_address),
};

void coll_bootstrap_complete(struct coll_port *port, struct coll_slot *slot, int err)
{
	struct coll_context *ctx = &coll_container(port, struct coll_collective_ep, port)->ctx;

	if (slot->role == COLL_SLOT_SEND) {
		coll_inbox_sent(ctx,
				(struct coll_send_id){ (uintptr_t) slot->owner, slot->purpose },
				coll_slot_error(slot, err));
	} else {
		/* A sender that is not in the AV yet has still delivered its message. */
		if (!err || err == -FI_EADDRNOTAVAIL)
			coll_inbox_receive(ctx, slot->buf);
		/* The caller's CQ may not report lengths. */
		memset(slot->buf, 0, slot->len);
	}
	coll_port_release(port, slot);
}

void coll_bootstrap_init(struct coll_collective_ep *endpoint)
{
	struct coll_port *port = &endpoint->port;

	port->slot_size = MIN(COLL_JOIN_SLOT_SIZE,
			      endpoint->info->ep_attr->max_msg_size ?: COLL_JOIN_SLOT_SIZE);
	port->mailbox_tag = COLL_JOIN_TAG;
	port->failed = coll_bootstrap_complete;
	coll_port_init(port, endpoint->info);
	endpoint->ctx.bootstrap = &bootstrap_ops;
	endpoint->ctx.message_max = port->slot_size;
}

int coll_bootstrap_enable(struct coll_collective_ep *endpoint, struct fid_ep *lower)
{
	struct coll_directory *directory = endpoint->ctx.directory;
	char name[FI_PATH_MAX + 1] = "";
	size_t len = sizeof(name) - 1;
	int ret = fi_getname(&lower->fid, name, &len);

	if (ret)
		return ret;
	if (!directory->name_len)
		directory->name_len = len;
	endpoint->ctx.name = coll_name_digest(directory, name);
	endpoint->port.domain = endpoint->domain->lower;
	endpoint->port.ep = lower;
	return coll_port_open_mailboxes(&endpoint->port, COLL_JOIN_MAILBOXES);
}

COLL_COLD int coll_refuse_tag(void)
{
	return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_DATA, "tag bit 63 is reserved");
}
