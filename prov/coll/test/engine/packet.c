/* SPDX-License-Identifier: BSD-2-Clause */
/* The simulated wire. Each packet has a delay of its own, so any may overtake any other. */
#include "sim.h"

#define USUAL_DELAY_NS 100000
#define LONGEST_DELAY_NS (3 * SIM_MS)
#define LATE_ONE_IN 64

struct sim_packet *sim_packet(enum sim_packet_kind kind, struct sim_member *from,
			      struct sim_member *to, const void *data, size_t len)
{
	struct sim_packet *packet = sim_alloc(sizeof(*packet));

	*packet = (struct sim_packet){
		.kind = kind, .from = from, .to = to, .data = sim_alloc(len), .len = len
	};
	if (data)
		memcpy(packet->data, data, len);
	return packet;
}

struct sim_packet *sim_packet_copy(const struct sim_packet *packet)
{
	struct sim_packet *copy =
		sim_packet(packet->kind, packet->from, packet->to, packet->data, packet->len);

	copy->transport = packet->transport;
	copy->tag = packet->tag;
	copy->cq_data = packet->cq_data;
	copy->hdr = packet->hdr;
	return copy;
}

void sim_packet_resize(struct sim_packet *packet, size_t len)
{
	char *data = sim_alloc(len);

	memcpy(data, packet->data, MIN(len, packet->len));
	free(packet->data);
	packet->data = data;
	packet->len = len;
}

void sim_packet_free(struct sim_packet *packet)
{
	free(packet->data);
	free(packet);
}

void sim_packet_inject(struct sim_packet *packet)
{
	struct sim_member *to = packet->to;
	struct coll_list *inbox =
		packet->kind >= SIM_JOIN ? &to->inbox : &to->transports[packet->transport].inbox;
	struct coll_list *before = inbox->prev;

	packet->due_ns = sim.now_ns +
			 sim_random(sim_random(LATE_ONE_IN) ? USUAL_DELAY_NS : LONGEST_DELAY_NS);
	while (before != inbox &&
	       coll_container(before, struct sim_packet, entry)->due_ns > packet->due_ns)
		before = before->prev;
	coll_list_prepend(before, &packet->entry);
	sim.events++;
}

void sim_packet_send(struct sim_packet *packet)
{
	if (sim.tamper && (packet->kind == SIM_FRAME || packet->kind == SIM_JOIN) &&
	    !sim.tamper(packet))
		sim_packet_free(packet);
	else
		sim_packet_inject(packet);
}

struct sim_packet *sim_packet_take(struct coll_list *inbox)
{
	if (coll_list_empty(inbox) ||
	    coll_list_first(inbox, struct sim_packet, entry)->due_ns > sim.now_ns)
		return NULL;
	sim.events++;
	return coll_list_pop(inbox, struct sim_packet, entry);
}

void sim_packets_drop(struct coll_list *packets)
{
	coll_list_foreach_safe (packets, struct sim_packet, packet, entry)
		sim_packet_free(packet);
	coll_list_init(packets);
}
