/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Carries joins' messages: to a mailbox on this node, or else over a port on the caller's endpoint.
 */
#include "provider/collective/bootstrap.h"

#include "group/inbox.h"
#include "provider/collective/nearby.h"
#include "transport/ofi/names.h"
#include "transport/ofi/ofi.h"
#include "transport/ofi/sockets.h"

static struct coll_collective_ep *endpoint_of(struct coll_context *ctx)
{
	return coll_container(ctx, struct coll_collective_ep, ctx);
}

static int send_message(struct coll_context *ctx, fi_addr_t addr, const void *message, size_t len,
			struct coll_send_id id, uint64_t expires_ms)
{
	struct coll_port *port = &endpoint_of(ctx)->port;
	struct coll_slot *slot;
	int ret;

	if (coll_nearby_send(endpoint_of(ctx), addr, message, len))
		return 0;
	slot = coll_port_take(port, COLL_SLOT_SEND, len);
	if (!slot)
		return port->shortage;
	memcpy(slot->buf, message, len);
	slot->len = len;
	coll_slot_pad(port, slot);
	slot->addr = addr;
	slot->tag = port->mailbox_tag;
	slot->expires_ms = expires_ms;
	slot->owner = (void *) (uintptr_t) id.owner;
	slot->purpose = id.purpose;
	ret = coll_port_post(port, slot);
	if (ret)
		coll_port_release(port, slot);
	return ret ?: COLL_SEND_PENDING;
}

static void cancel(struct coll_context *ctx, uint32_t owner)
{
	struct coll_port *port = &endpoint_of(ctx)->port;

	coll_list_foreach_safe (&port->backlog, struct coll_slot, slot, entry) {
		if ((uintptr_t) slot->owner == owner)
			coll_port_release(port, slot);
	}
}

static enum coll_evidence look_for(struct coll_context *ctx, const struct coll_contact *contact)
{
	return coll_prober_look(&endpoint_of(ctx)->port.prober, contact->name, contact->address);
}

static int shortage(struct coll_context *ctx)
{
	return coll_listener_is_starved(&endpoint_of(ctx)->port.listener)
		       ? -FI_EMFILE
		       : endpoint_of(ctx)->nearby_shortage;
}

static bool has_left(void *directory, const struct coll_ofi_address *address)
{
	return coll_directory_has_lost(directory, address->owner, address->incarnation);
}

static void trim_remote(struct coll_context *ctx, struct coll_transport *remote)
{
	coll_ofi_trim(remote, has_left, ctx->directory);
}

/* Only news from another node comes unasked by the lower provider. */
static void poll_for_news(struct coll_context *ctx)
{
	endpoint_of(ctx)->poll_bootstrap(endpoint_of(ctx),
					 ctx->engine.transports[COLL_TRANSPORT_REMOTE]);
}

static int open_remote(struct coll_context *ctx, struct coll_transport **remote)
{
	return coll_ofi_open(endpoint_of(ctx)->info, ctx->may_sleep, ctx->name, ctx->incarnation,
			     &ctx->engine.user, &ctx->engine.pool, remote);
}

static const struct coll_bootstrap_ops bootstrap_ops = {
	.send = send_message,
	.cancel = cancel,
	.poll = poll_for_news,
	.look_for = look_for,
	.shortage = shortage,
	.open_remote = open_remote,
	.remote_peer = coll_ofi_peer,
	.trim_remote = trim_remote,
};

void coll_bootstrap_complete(struct coll_port *port, struct coll_slot *slot, int err)
{
	struct coll_context *ctx = &coll_container(port, struct coll_collective_ep, port)->ctx;

	if (slot->role == COLL_SLOT_SEND) {
		coll_inbox_sent(ctx,
				(struct coll_send_id){ (uintptr_t) slot->owner, slot->purpose },
				coll_slot_error(port, slot, err));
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
	port->mailbox_tag = endpoint->domain->join_tag;
	port->failed = coll_bootstrap_complete;
	coll_port_init(port, endpoint->info);
	endpoint->ctx.bootstrap = &bootstrap_ops;
	endpoint->ctx.why_sockets = "the program opened its endpoint on that provider";
	endpoint->ctx.message_max = port->slot_size;
}

/*
 * tcp and net stop reading a connection on which a few messages wait for their receives. Joins
 * therefore send from an endpoint of their own, whose connections have none of the caller's.
 */
static int open_sender(struct coll_collective_ep *endpoint)
{
	struct fi_info *info;
	struct fid_ep *sender;
	int ret;

	if (endpoint->info->ep_attr->protocol != FI_PROTO_XNET)
		return 0;
	info = coll_dupinfo(endpoint->info);
	if (!info)
		return -FI_ENOMEM;
	if (info->src_addr)
		coll_sockaddr_clear_port(info->src_addr);
	ret = fi_endpoint(endpoint->domain->lower, info, &sender, NULL);
	coll_freeinfo(info);
	if (ret)
		return ret;
	endpoint->port.send_ep = sender;
	endpoint->has_own_sender = true;
	return fi_ep_bind(sender, &endpoint->av->lower->fid, 0)
	       ?: fi_ep_bind(sender, &endpoint->cqs[COLL_TX]->lower->fid, FI_TRANSMIT | FI_RECV)
	       ?: fi_enable(sender);
}

int coll_bootstrap_enable(struct coll_collective_ep *endpoint, struct fid_ep *lower)
{
	struct coll_directory *directory = endpoint->ctx.directory;
	char *name = endpoint->name;
	ssize_t len = coll_name_get(endpoint->info, &lower->fid, name);
	int ret;

	if (len < 0)
		return (int) len;
	endpoint->name_len = len;
	if (!directory->contacts)
		directory->name_len = len;
	endpoint->ctx.name = coll_name_digest(directory, name);
	endpoint->port.buffers.domain = endpoint->domain->lower;
	endpoint->port.ep = lower;
	ret = coll_port_start(&endpoint->port, endpoint->info, name) ?: open_sender(endpoint) ?: coll_nearby_open(endpoint);
	endpoint->ctx.can_look = endpoint->port.prober.way != COLL_PROBE_BY_SEND;
	return ret ?: coll_port_open_mailboxes(&endpoint->port, COLL_JOIN_MAILBOXES, true);
}

void coll_bootstrap_quiesce(struct coll_collective_ep *endpoint)
{
	coll_mailbox_close(&endpoint->nearby);
	coll_port_quiesce(&endpoint->port);
	if (endpoint->port.send_ep)
		fi_close(&endpoint->port.send_ep->fid);
	endpoint->port.send_ep = NULL;
}

COLL_COLD int coll_refuse_tag(void)
{
	return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_DATA, "the highest bit of a tag is reserved");
}
