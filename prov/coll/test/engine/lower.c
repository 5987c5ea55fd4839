/* SPDX-License-Identifier: BSD-2-Clause */
/* The simulated lower endpoint, which carries joins. A member's name is its index. */
#include <rdma/fi_tagged.h>

#include "sim.h"

/* Small enough that a round of records takes several messages. */
static struct fi_ep_attr ep_attr = { .max_msg_size = 256 };
static struct fi_domain_attr domain_attr;
const struct fi_info sim_lower_info = { .ep_attr = &ep_attr, .domain_attr = &domain_attr };

fi_addr_t sim_addr(const struct sim_member *holder, uint32_t index)
{
	return (index + holder->index) % sim.config.size;
}

static int get_name(struct fid *fid, void *name, size_t *len)
{
	struct sim_member *member = coll_container(fid, struct sim_member, ep.fid);

	*len = sizeof(member->index);
	memcpy(name, &member->index, *len);
	return 0;
}

static ssize_t send_message(struct fid_ep *ep, const struct fi_msg_tagged *msg, uint64_t flags)
{
	struct sim_member *from = coll_container(ep, struct sim_member, ep);
	uint32_t size = sim.config.size;
	struct sim_packet *sent;

	sim_require(msg->addr < size && msg->tag == COLL_JOIN_TAG &&
			    msg->msg_iov->iov_len <= ep_attr.max_msg_size,
		    "a send that the lower provider does not allow");
	if (!sim_random(8))
		return -FI_EAGAIN;
	sim_packet_send(sim_packet(SIM_JOIN, from,
				   &sim.members[(msg->addr + size - from->index) % size],
				   msg->msg_iov->iov_base, msg->msg_iov->iov_len));
	sent = sim_packet(SIM_SENT, from, from, NULL, 0);
	sent->context = msg->context;
	sim_packet_send(sent);
	return 0;
}

static ssize_t post_receive(struct fid_ep *ep, const struct fi_msg_tagged *msg, uint64_t flags)
{
	struct sim_member *member = coll_container(ep, struct sim_member, ep);

	sim_require(member->mailbox_count < COLL_JOIN_MAILBOXES, "too many receives");
	member->mailboxes[member->mailbox_count++] =
		(struct sim_mailbox){ *msg->msg_iov, msg->context };
	return 0;
}

static void receive(struct sim_member *member, const struct sim_packet *packet)
{
	struct sim_mailbox mailbox;

	sim_require(member->mailbox_count, "no receive is posted");
	mailbox = member->mailboxes[--member->mailbox_count];
	memcpy(mailbox.iov.iov_base, packet->data, MIN(packet->len, mailbox.iov.iov_len));
	coll_context_complete(&member->ctx, mailbox.context,
			      packet->len > mailbox.iov.iov_len ? -FI_ETRUNC : 0);
}

void sim_lower_drain(struct sim_member *member)
{
	struct sim_packet *packet;

	while ((packet = sim_packet_take(&member->inbox))) {
		if (packet->kind == SIM_SENT)
			coll_context_complete(&member->ctx, packet->context, 0);
		else
			receive(member, packet);
		sim_packet_free(packet);
	}
}

void sim_lower_init(struct sim_member *member)
{
	static struct fi_ops_cm cm = { .size = sizeof(cm), .getname = get_name };
	static struct fi_ops_tagged tagged = { .size = sizeof(tagged),
					       .sendmsg = send_message,
					       .recvmsg = post_receive };

	member->ep.cm = &cm;
	member->ep.tagged = &tagged;
	coll_list_init(&member->inbox);
}
