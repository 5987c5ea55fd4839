/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A join's message goes to the mailbox of a rank on this node, or else as a notice over the
 * transport between nodes, which the ranks have then opened before they join.
 */
#include "library/network.h"

#include <unistd.h>

#include "group/inbox.h"
#include "library/fabric.h"
#include "transport/host/host.h"
#include "transport/ofi/ofi.h"

static struct coll_transport *remote_of(const struct coll_library *library)
{
	return library->ctx.engine.transports[COLL_TRANSPORT_REMOTE];
}

/* It goes as an RTS, since that waits for as long as its receiver takes. */
static int send_message(struct coll_context *ctx, fi_addr_t addr, const void *message, size_t len,
			struct coll_send_id id, uint64_t expires_ms)
{
	const struct coll_route *route = &coll_library_of(ctx)->routes[addr];
	struct coll_hdr hdr = { .handle = COLL_ASIDE_HANDLE,
				.from = coll_hdr_from(COLL_MSG_RTS, 0, 0) };

	if (route->is_near)
		return coll_mailbox_send(coll_directory_find(ctx->directory, addr)->name, message,
					 len, -1);
	return route->peer->transport->ops->notify(route->peer, &hdr, message, len);
}

static void cancel(struct coll_context *ctx, uint32_t owner)
{
}

static void deliver_aside(struct coll_engine *engine, const struct coll_msg *msg)
{
	char message[COLL_JOIN_SLOT_SIZE] = "";

	if (coll_hdr_kind(msg->hdr) != COLL_MSG_RTS || msg->len > sizeof(message))
		return;
	memcpy(message, msg->data, msg->len);
	coll_inbox_receive(coll_container(engine, struct coll_context, engine), message);
}

static void read_mailbox(struct coll_context *ctx)
{
	struct coll_library *library = coll_library_of(ctx);
	char message[COLL_JOIN_SLOT_SIZE];
	ssize_t len;

	while ((len = coll_mailbox_receive(&library->mailbox, message, sizeof(message), NULL)) >=
	       0) {
		memset(message + len, 0, sizeof(message) - len);
		coll_inbox_receive(ctx, message);
	}
	library->mailbox_shortage = coll_is_shortage((int) len) ? (int) len : 0;
}

static int shortage(struct coll_context *ctx)
{
	return coll_library_of(ctx)->mailbox_shortage;
}

static enum coll_evidence look_for(struct coll_context *ctx, const struct coll_contact *contact)
{
	const struct coll_route *route = &coll_library_of(ctx)->routes[contact->key];
	int fd;

	if (!route->is_near) {
		route->peer->transport->ops->look_for(route->peer);
		return route->peer->gone ? COLL_IS_GONE : COLL_NO_EVIDENCE;
	}
	fd = coll_local_socket(SOCK_SEQPACKET, contact->name, false);
	if (fd >= 0)
		close(fd);
	return fd == -ECONNREFUSED ? COLL_IS_GONE : COLL_NO_EVIDENCE;
}

/* Ranks of one node may find in their join that they cannot share memory after all. */
static int open_remote(struct coll_context *ctx, struct coll_transport **remote)
{
	struct coll_library *library = coll_library_of(ctx);
	int ret;

	if (library->uses_host)
		return coll_host_open(&library->config, &ctx->engine.user, &ctx->engine.pool,
				      remote);
	ret = *library->provider
		      ? 0
		      : coll_fabric_propose(library->named_provider, 0, library->provider);
	return ret ?: coll_fabric_open_transport(library, remote);
}

static int host_peer(struct coll_transport *remote, const void *address, struct coll_peer **peer)
{
	uint32_t rank;

	memcpy(&rank, address, sizeof(rank));
	*peer = coll_host_peer(remote, rank);
	return *peer ? 0 : -FI_EINVAL;
}

void coll_network_init(struct coll_library *library)
{
	bool host = library->uses_host;

	library->bootstrap = (struct coll_bootstrap_ops){
		.send = send_message,
		.cancel = cancel,
		.poll = read_mailbox,
		.look_for = look_for,
		.shortage = shortage,
		.open_remote = open_remote,
		.remote_peer = host ? host_peer : coll_ofi_peer,
	};
	library->ctx.bootstrap = &library->bootstrap;
	library->ctx.can_look = true;
	library->ctx.engine.deliver_aside = deliver_aside;
}

bool coll_network_poll(struct coll_library *library)
{
	read_mailbox(&library->ctx);
	return remote_of(library) && remote_of(library)->ops->poll(remote_of(library));
}

bool coll_network_has_unsent(struct coll_library *library)
{
	struct coll_transport *remote = remote_of(library);

	for (int rank = 0; remote && remote->unsent && rank < library->config.size; rank++) {
		struct coll_peer *peer = library->routes[rank].peer;

		if (peer && peer->gone)
			remote->ops->forget(peer, COLL_ASIDE_HANDLE, 0);
	}
	return remote && remote->unsent;
}
