/* SPDX-License-Identifier: BSD-2-Clause */
/* The simulated bootstrap network, which carries joins. A member's name is its index. */
#include "group/inbox.h"
#include "sim.h"

static struct sim_member *member_of(struct coll_context *ctx)
{
	return coll_container(ctx, struct sim_member, ctx);
}

fi_addr_t sim_addr(const struct sim_member *holder, uint32_t index)
{
	return (index + holder->index) % sim.config.size;
}

static int send_message(struct coll_context *ctx, fi_addr_t addr, const void *message, size_t len,
			struct coll_send_id id, uint64_t expires_ms)
{
	struct sim_member *from = member_of(ctx);
	uint32_t size = sim.config.size;
	struct sim_packet *sent;

	sim_require(addr < size && len <= SIM_JOIN_MAX, "a send that the network does not allow");
	sim_packet_send(sim_packet(SIM_JOIN, from, &sim.members[(addr + size - from->index) % size],
				   message, len));
	sent = sim_packet(SIM_SENT, from, from, NULL, 0);
	sent->id = id;
	sim_packet_send(sent);
	return COLL_SEND_PENDING;
}

/* Every send has begun at once. */
static void cancel(struct coll_context *ctx, uint32_t owner)
{
}

static int open_remote(struct coll_context *ctx, struct coll_transport **remote)
{
	*remote = &member_of(ctx)->transports[COLL_TRANSPORT_REMOTE].base;
	(*remote)->address = &member_of(ctx)->index;
	(*remote)->address_size = sizeof(member_of(ctx)->index);
	return 0;
}

static int remote_peer(struct coll_transport *remote, const void *address, struct coll_peer **peer)
{
	struct sim_member *member = coll_container(remote, struct sim_transport, base)->member;
	uint32_t index;

	memcpy(&index, address, sizeof(index));
	if (index >= sim.config.size)
		return -FI_EADDRNOTAVAIL;
	*peer = &member->peers[COLL_TRANSPORT_REMOTE][index].base;
	return 0;
}

void sim_lower_drain(struct sim_member *member)
{
	struct sim_packet *packet;

	while ((packet = sim_packet_take(&member->inbox))) {
		char buffer[SIM_JOIN_MAX] = { 0 };

		if (packet->kind == SIM_SENT) {
			coll_inbox_sent(&member->ctx, packet->id, 0);
		} else if (packet->len <= sizeof(buffer)) {
			memcpy(buffer, packet->data, packet->len);
			coll_inbox_receive(&member->ctx, buffer);
		}
		sim_packet_free(packet);
	}
}

void sim_lower_init(struct sim_member *member)
{
	static const struct coll_bootstrap_ops ops = {
		.send = send_message,
		.cancel = cancel,
		.open_remote = open_remote,
		.remote_peer = remote_peer,
	};

	member->directory.name_len = sizeof(member->index);
	member->ctx.name = coll_name_digest(&member->directory, &member->index);
	member->ctx.bootstrap = &ops;
	member->ctx.message_max = SIM_JOIN_MAX;
	coll_list_init(&member->inbox);
}
