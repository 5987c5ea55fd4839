/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The simulated transports. They take every liberty that transport.h allows: they refuse, delay,
 * cut and reorder at random, read a send's buffer as late as they may, and poll only the peers that
 * are waited for. Within a node peers pull. Between nodes a long message may move whole.
 */
#include "sim.h"
#include "transport/ofi/frame.h"

#define GARBAGE 0xdb

static struct sim_transport *transport_of(struct coll_transport *base)
{
	return coll_container(base, struct sim_transport, base);
}

static struct sim_peer *peer_of(struct coll_peer *base)
{
	return coll_container(base, struct sim_peer, base);
}

static struct sim_packet *packet_for(struct coll_peer *peer, enum sim_packet_kind kind,
				     const struct coll_hdr *hdr, const void *data, size_t len)
{
	struct sim_packet *packet = sim_packet(kind, transport_of(peer->transport)->member,
					       peer_of(peer)->member, data, len);

	packet->transport = transport_of(peer->transport) - packet->from->transports;
	packet->hdr = *hdr;
	sim.messages[coll_hdr_kind(hdr)]++;
	if (packet->from->node != packet->to->node && coll_hdr_kind(hdr) == COLL_MSG_DATA)
		sim.bytes_between_nodes += len;
	return packet;
}

static struct sim_packet *frame(struct coll_peer *peer, const struct coll_hdr *hdr,
				const void *data, size_t offset, size_t len)
{
	struct sim_packet *packet = packet_for(peer, SIM_FRAME, hdr, data, len);
	size_t piece = offset / sim.config.piece;

	if (len <= sim.config.piece && coll_frame_fits_short(hdr, piece, INT64_MAX) &&
	    !(offset % sim.config.piece) && sim_random(2)) {
		packet->tag = coll_frame_short_tag(hdr, piece);
		packet->cq_data = coll_frame_short_data(hdr);
	} else {
		packet->tag = coll_frame_piece_tag(offset);
		sim_packet_resize(packet, len + sizeof(*hdr));
		memcpy(packet->data + len, hdr, sizeof(*hdr));
	}
	return packet;
}

static bool sim_put(struct coll_peer *peer, const struct coll_hdr *hdr, const void *buf, size_t len)
{
	sim_require(len <= peer->transport->put_max, "a put of %zu bytes", len);
	if (peer->gone || !sim_random(8))
		return false;
	sim_packet_send(frame(peer, hdr, buf, 0, len));
	return true;
}

static int sim_notify(struct coll_peer *peer, const struct coll_hdr *hdr, const void *payload,
		      size_t len)
{
	struct sim_packet *packet;

	sim_require(len <= COLL_MAX_NOTICE, "a notice of %zu bytes", len);
	if (peer->gone)
		return -FI_ECONNRESET;
	packet = frame(peer, hdr, payload, 0, len);
	if (sim_random(4)) {
		sim_packet_send(packet);
	} else {
		coll_list_append(&transport_of(peer->transport)->notices, &packet->entry);
		peer->transport->unsent++;
	}
	return 0;
}

static void sim_forget(struct coll_peer *peer, uint32_t handle, uint32_t path)
{
	coll_list_foreach_safe (&transport_of(peer->transport)->notices, struct sim_packet, packet,
				entry) {
		if (packet->to == peer_of(peer)->member && packet->hdr.handle == handle &&
		    packet->hdr.path == path) {
			coll_list_remove(&packet->entry);
			sim_packet_free(packet);
			peer->transport->unsent--;
		}
	}
}

static void send_piece(struct coll_xfer *xfer)
{
	size_t most =
		sim_random(4) ? sim.config.piece : roundup(sim.config.piece / 2, COLL_PIECE_ALIGN);
	size_t len = xfer->cookie ? xfer->len : MIN(xfer->len - xfer->moved, most);
	const char *data = len ? xfer->buf + xfer->moved : NULL;
	struct sim_packet *packet;

	if (xfer->cookie) {
		packet = packet_for(xfer->peer, SIM_DIRECT, &xfer->hdr, data, len);
		packet->tag = xfer->cookie;
	} else {
		packet = frame(xfer->peer, &xfer->hdr, data, xfer->moved, len);
	}
	sim_packet_send(packet);
	xfer->moved += len;
}

static int advance(struct coll_xfer *xfer)
{
	if (xfer->peer->gone)
		return -FI_ECONNRESET;
	while (sim_random(4)) {
		send_piece(xfer);
		if (xfer->moved == xfer->len)
			return 0;
	}
	return COLL_SEND_PENDING;
}

static bool is_remote(const struct coll_transport *transport)
{
	return transport->eager_max != SIZE_MAX;
}

static int sim_send(struct coll_xfer *xfer)
{
	int status;

	sim_require(coll_list_empty(&xfer->entry), "a pending send was sent again");
	if (!is_remote(xfer->peer->transport))
		xfer->cookie = 0;
	sim.resumed_sends += !!xfer->moved;
	status = advance(xfer);
	if (status == COLL_SEND_PENDING)
		coll_list_append(&transport_of(xfer->peer->transport)->sends, &xfer->entry);
	return status;
}

static bool sim_expect(struct coll_xfer *xfer, bool asked)
{
	struct sim_transport *transport = transport_of(xfer->peer->transport);

	if (!sim_random(8))
		return asked;
	xfer->cookie = ++transport->last_cookie;
	xfer->held = transport;
	coll_list_append(&transport->grants, &xfer->entry);
	return true;
}

/* Now and then it is void from the start, as when another group has revoked its own. */
static struct coll_offer sim_offer(struct coll_peer *peer, const void *buf)
{
	peer_of(peer)->generation += !sim_random(16);
	return (struct coll_offer){ .address = (uintptr_t) buf,
				    .generation = peer_of(peer)->generation };
}

static void sim_revoke(struct coll_peer *peer)
{
	peer_of(peer)->generation++;
}

static int sim_pull(struct coll_peer *base, const struct coll_offer *offer, size_t offset, void *to,
		    size_t len)
{
	struct sim_member *sender = peer_of(base)->member;
	uint32_t own = transport_of(base->transport)->member->index;

	memset(to, GARBAGE, len);
	peer_of(base)->forbids_pulls |= !sim_random(256);
	if (peer_of(base)->forbids_pulls)
		return -FI_EOPNOTSUPP;
	if (sender->dead ||
	    offer->generation != sender->peers[COLL_TRANSPORT_LOCAL][own].generation)
		return -FI_ECANCELED;
	if (!sim_random(8))
		return -FI_EFAULT;
	/* An offer that was tampered with may point anywhere. */
	if (!sim.unchecked)
		memcpy(to, (const char *) (uintptr_t) offer->address + offset, len);
	sim.pulls++;
	return 0;
}

static void sim_withdraw(struct coll_xfer *xfer)
{
	coll_list_remove(&xfer->entry);
}

static void receive_direct(struct sim_transport *transport, const struct sim_packet *packet)
{
	coll_list_foreach (&transport->grants, struct coll_xfer, xfer, entry) {
		if (xfer->cookie != packet->tag)
			continue;
		coll_list_remove(&xfer->entry);
		xfer->held = NULL;
		if (packet->len != xfer->len)
			transport->base.user->returned(xfer, -FI_ETRUNC);
		else
			transport->base.user->received(xfer, packet->data);
		return;
	}
}

static struct coll_peer *sender_of(const struct sim_packet *packet)
{
	return &packet->to->peers[packet->transport][packet->from->index].base;
}

/* Returns whether the user has work to do. */
static bool receive(struct sim_transport *transport, struct sim_packet *packet)
{
	struct coll_transport_user *user = transport->base.user;
	size_t extra = packet->tag & COLL_TAG_SHORT ? 0 : COLL_MAX_NOTICE + sizeof(struct coll_hdr);
	struct coll_hdr hdr;
	struct coll_msg msg;
	bool stop = false;

	coll_list_remove(&packet->entry);
	sim.events++;
	if (packet->kind == SIM_DIRECT) {
		receive_direct(transport, packet);
	} else if (coll_frame_decode(packet->tag, packet->cq_data, packet->data, packet->len,
				     sim.config.piece + extra, &hdr, &msg)) {
		/* Shared memory could bring an offset that no tag can. */
		msg.offset += packet->tag & COLL_TAG_SHORT ? 0 : packet->cq_data;
		msg.peer =
			sim_random(4) || coll_frame_needs_sender(&hdr) ? sender_of(packet) : NULL;
		stop = user->deliver(user, &msg);
	}
	sim_packet_free(packet);
	return stop;
}

/* A sweep takes all that has arrived. */
static bool receive_some(struct sim_transport *transport, bool sweep)
{
	bool moved = false;

	coll_list_foreach_safe (&transport->inbox, struct sim_packet, packet, entry) {
		if (packet->due_ns > sim.now_ns)
			break;
		if (!sweep && coll_list_empty(&sender_of(packet)->awaited))
			continue;
		moved = true;
		if ((receive(transport, packet) || !sim_random(4)) && !sweep && sim_random(2))
			break;
	}
	return moved;
}

/* Gives the oldest pending send a turn. */
static bool resume_send(struct sim_transport *transport)
{
	struct coll_xfer *xfer = coll_list_pop(&transport->sends, struct coll_xfer, entry);
	int status = advance(xfer);

	if (status == COLL_SEND_PENDING)
		coll_list_append(&transport->sends, &xfer->entry);
	else
		transport->base.user->returned(xfer, status);
	return status != COLL_SEND_PENDING;
}

/* Goes on with what waits to leave. */
static bool resume(struct coll_transport *base)
{
	struct sim_transport *transport = transport_of(base);
	bool moved = !coll_list_empty(&transport->sends) && resume_send(transport);

	if (base->unsent && sim_random(2)) {
		sim_packet_send(coll_list_pop(&transport->notices, struct sim_packet, entry));
		base->unsent--;
		moved = true;
	}
	return moved;
}

static bool sim_poll(struct coll_transport *base)
{
	bool moved = resume(base);

	coll_list_foreach_safe (&base->awaited, struct coll_peer, peer, awaited) {
		if (!coll_peer_has_waiters(peer))
			coll_list_remove(&peer->awaited);
	}
	return receive_some(transport_of(base), false) || moved;
}

/* Only a member of the same node is seen to die, once all that it sent has been delivered. */
static bool notice_deaths(struct sim_transport *transport)
{
	bool noticed = false;

	for (uint32_t i = 0; i < sim.config.size && coll_list_empty(&transport->inbox); i++) {
		struct sim_peer *peer = &transport->member->peers[COLL_TRANSPORT_LOCAL][i];

		if (peer->met && peer->member->dead && !peer->base.gone)
			noticed = peer->base.gone = true;
	}
	return noticed;
}

static bool sim_sweep(struct coll_transport *base, uint64_t now_ms)
{
	bool moved = resume(base);

	moved |= receive_some(transport_of(base), true);
	return (!is_remote(base) && notice_deaths(transport_of(base))) || moved;
}

static int sim_arm(struct coll_transport *base)
{
	return 1;
}

static void sim_transport_close(struct coll_transport *base)
{
	struct sim_transport *transport = transport_of(base);

	sim_require(coll_list_empty(&transport->sends) && coll_list_empty(&transport->grants),
		    "a transfer outlived its group");
	sim_packets_drop(&transport->notices);
}

#define COMMON_OPS                                                                      \
	.put = sim_put, .send = sim_send, .notify = sim_notify, .forget = sim_forget,   \
	.withdraw = sim_withdraw, .poll = sim_poll, .sweep = sim_sweep, .arm = sim_arm, \
	.close = sim_transport_close

static const struct coll_transport_ops sim_ops[COLL_TRANSPORT_KINDS] = {
	[COLL_TRANSPORT_LOCAL] = { COMMON_OPS, .offer = sim_offer, .revoke = sim_revoke,
				   .pull = sim_pull },
	[COLL_TRANSPORT_REMOTE] = { COMMON_OPS, .expect = sim_expect },
};

void sim_transport_init(struct sim_member *member, enum coll_transport_kind kind)
{
	struct sim_transport *transport = &member->transports[kind];

	transport->base = (struct coll_transport){ .ops = &sim_ops[kind],
						   .user = &member->ctx.engine.user,
						   .put_max = sim.config.piece / 2,
						   .eager_max = kind == COLL_TRANSPORT_LOCAL
									? SIZE_MAX
									: 2 * sim.config.piece,
						   .wait_fd = -1 };
	transport->member = member;
	coll_list_init(&transport->inbox);
	coll_list_init(&transport->notices);
	coll_list_init(&transport->base.awaited);
	coll_list_init(&transport->sends);
	coll_list_init(&transport->grants);

	member->peers[kind] = sim_alloc(sim.config.size * sizeof(struct sim_peer));
	for (uint32_t i = 0; i < sim.config.size; i++) {
		struct sim_peer *peer = &member->peers[kind][i];

		coll_peer_init(&peer->base, &transport->base);
		peer->base.connected = kind == COLL_TRANSPORT_LOCAL || (i + member->index) % 3;
		peer->base.pulls = kind == COLL_TRANSPORT_LOCAL;
		peer->member = &sim.members[i];
	}
}
