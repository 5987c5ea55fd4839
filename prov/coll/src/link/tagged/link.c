/* SPDX-License-Identifier: BSD-2-Clause */
/* The tagged link's life, its peers, and the reading of its CQ. */
#include <stdlib.h>
#include <strings.h>

#include "base/compat.h"
#include "link/tagged/internal.h"

#define MIN_SLOT_SIZE 256
#define CQ_BATCH 16

static int tagged_send(struct coll_xfer *xfer)
{
	struct coll_tagged *link = coll_tagged_of(xfer->peer->link);

	if (!xfer->cleared)
		return COLL_SEND_NEEDS_GO;
	coll_tagged_note_lag(coll_tagged_peer_of(xfer->peer), &xfer->hdr, xfer->lag);
	return xfer->cookie ? coll_tagged_send_direct(link, xfer)
			    : coll_tagged_send_pieces(link, xfer);
}

static bool tagged_withdraw(struct coll_xfer *xfer, bool abandon)
{
	struct coll_tagged *link = coll_tagged_of(xfer->peer->link);

	if (xfer->held)
		return coll_tagged_withdraw_direct(link, xfer, abandon);
	if (xfer->in_flight)
		coll_tagged_withdraw_pieces(link, xfer);
	return true;
}

static void finish_transfer(struct coll_tagged *link, struct coll_slot *slot, size_t len, int err)
{
	if (slot->receipt && slot->owner && !err)
		slot->posted = false;
	else if (slot->purpose == COLL_PIECE)
		coll_tagged_piece_done(link, slot, err);
	else if (slot->purpose == COLL_NOTICE)
		coll_tagged_notice_done(link, slot, err);
	else
		coll_tagged_direct_done(link, slot, len, err);
}

static void read_receipt(struct coll_tagged *link, const char *buf)
{
	struct coll_slot *sent;
	uint64_t id;

	memcpy(&id, buf, sizeof(id));
	sent = coll_tagged_take_receipt(link, id);
	if (sent)
		finish_transfer(link, sent, 0, 0);
}

static void read_mailbox(struct coll_tagged *link, const struct fi_cq_tagged_entry *entry)
{
	struct coll_link_user *user = link->base.user;
	struct coll_slot *slot = entry->op_context;
	uint64_t tag = link->one_tag && entry->flags & FI_REMOTE_CQ_DATA ? entry->data : entry->tag;
	struct coll_hdr hdr;
	struct coll_msg msg;

	coll_list_remove(&slot->entry);
	coll_list_append(&link->spent, &slot->entry);
	if (tag == COLL_TAG_RECEIPT && entry->len >= sizeof(uint64_t))
		read_receipt(link, slot->buf);
	else if (coll_frame_decode(user, tag, entry->data, slot->buf, entry->len,
				   link->port.slot_size, &hdr, &msg))
		user->deliver(user, &msg);
	else
		COLL_WARN(FI_LOG_EP_DATA, "dropped a malformed message of %zu bytes", entry->len);
}

static void read_message(struct coll_tagged *link, const struct fi_cq_tagged_entry *entry)
{
	struct coll_slot *slot = entry->op_context;

	if (slot->role == COLL_SLOT_MAILBOX)
		read_mailbox(link, entry);
	else
		finish_transfer(link, slot, entry->len, 0);
}

/* For all but a receive that succeeded. */
static void finish_slot(struct coll_tagged *link, struct coll_slot *slot, int err)
{
	struct fi_cq_tagged_entry answered;

	if (slot->role == COLL_SLOT_MAILBOX)
		coll_port_release(&link->port, slot);
	else if (slot->purpose != COLL_RECEIPT && slot->purpose != COLL_LATE_RECEIPT)
		finish_transfer(link, slot, 0, err);
	else if (coll_tagged_receipt_done(link, slot, &answered))
		read_message(link, &answered);
}

static void post_failed(struct coll_port *port, struct coll_slot *slot, int err)
{
	finish_slot(coll_container(port, struct coll_tagged, port), slot, err);
}

static COLL_COLD void read_error(struct coll_tagged *link)
{
	struct coll_cq_entry error = { 0 };
	struct coll_slot *slot;

	if (fi_cq_readerr(link->cq, (struct fi_cq_err_entry *) &error, 0) != 1)
		return;
	if (abs(error.err) != FI_ECANCELED)
		COLL_WARN(FI_LOG_EP_DATA, "the lower provider reports: %s",
			  fi_strerror(abs(error.err)));
	slot = error.op_context;
	if (coll_port_owns(&link->port, slot) && slot->posted)
		finish_slot(link, slot,
			    error.err ? coll_slot_error(slot, -abs(error.err)) : -FI_EIO);
}

static void repost_mailboxes(struct coll_tagged *link)
{
	while (!coll_list_empty(&link->spent))
		coll_port_release(&link->port,
				  coll_list_pop(&link->spent, struct coll_slot, entry));
}

static bool tagged_poll(struct coll_link *base)
{
	struct coll_tagged *link = coll_tagged_of(base);
	struct fi_cq_tagged_entry entries[CQ_BATCH];
	bool moved = false;
	ssize_t count;

	repost_mailboxes(link);
	if (coll_unlikely(!coll_list_empty(&link->port.backlog)))
		moved = coll_port_retry(&link->port);
	count = fi_cq_read(link->cq, entries, CQ_BATCH);
	if (count == -FI_EAVAIL)
		read_error(link);
	for (ssize_t i = 0; i < count; i++) {
		struct coll_slot *slot = entries[i].op_context;

		/* Some providers complete an inject, with no context. */
		if (coll_unlikely(!slot))
			continue;
		if (slot->role == COLL_SLOT_SEND)
			finish_slot(link, slot, 0);
		else if (!link->uses_receipts || coll_tagged_answer(link, &entries[i]))
			read_message(link, &entries[i]);
	}
	return moved || count > 0 || count == -FI_EAVAIL;
}

static bool tagged_tick(struct coll_link *base, uint64_t now_ms, bool watch)
{
	return watch && tagged_poll(base);
}

static int tagged_arm(struct coll_link *base)
{
	struct coll_tagged *link = coll_tagged_of(base);
	struct fid *cq = &link->cq->fid;

	repost_mailboxes(link);
	if (base->wait_fd < 0 || !coll_list_empty(&link->port.backlog))
		return 1;
	return fi_trywait(link->fabric, &cq, 1) ? 0 : -1;
}

static void tagged_close(struct coll_link *base)
{
	struct coll_tagged *link = coll_tagged_of(base);

	coll_tagged_close_endpoint(link);
	COLL_HASH_FREE(link->peers);
	free(link);
}

static const struct coll_link_ops tagged_ops = {
	.put = coll_tagged_put,
	.send = tagged_send,
	.notify = coll_tagged_notify,
	.grant = coll_tagged_grant,
	.withdraw = tagged_withdraw,
	.forget = coll_tagged_forget,
	.poll = tagged_poll,
	.tick = tagged_tick,
	.arm = tagged_arm,
	.close = tagged_close,
};

static bool runs_on_tcp(const struct fi_info *info)
{
	const char *name = info->fabric_attr->prov_name;

	return strcspn(name, ";") == 3 &&
	       (!strncasecmp(name, "tcp", 3) || !strncasecmp(name, "net", 3));
}

static int fit_to_provider(struct coll_tagged *link)
{
	const struct fi_info *info = link->info;
	size_t mailboxes = MAX(MIN(COLL_TAGGED_MAILBOXES, info->rx_attr->size / 2), 1);
	size_t slot_size =
		MIN(COLL_TAGGED_SLOT_SIZE, info->ep_attr->max_msg_size) & -COLL_PIECE_ALIGN;

	if (slot_size < MIN_SLOT_SIZE)
		return COLL_REFUSE(FI_EMSGSIZE, FI_LOG_EP_CTRL,
				   "collectives need a max_msg_size of at least %d", MIN_SLOT_SIZE);
	link->uses_receipts = runs_on_tcp(info);
	if (link->uses_receipts)
		link->port.send_level = 0;
	/*
	 * Nothing tells when an inject has left, and it may need a later call, which a member need
	 * not make. But shm writes it to the receiver's queue, and TCP to a socket that has room.
	 */
	if ((link->uses_receipts || info->ep_attr->protocol == FI_PROTO_SHM) &&
	    !link->port.shortest)
		link->inject_size = MIN(info->tx_attr->inject_size, slot_size);
	/*
	 * A burst can outrun the mailboxes. Of a message that came before its receive, sockets
	 * loses the CQ data, and shm of libfabric 1.17 matches the tag without the mask.
	 */
	link->one_tag = info->ep_attr->protocol == FI_PROTO_SHM;
	link->short_form = info->domain_attr->cq_data_size >= sizeof(uint64_t) && !link->one_tag &&
			   !link->port.shortest && info->ep_attr->protocol != FI_PROTO_SOCK_TCP;
	link->direct_max = info->rx_attr->size - MIN(mailboxes, info->rx_attr->size);
	link->address.slot_size = slot_size;
	link->base.put_max = link->inject_size;
	link->port.slot_size = slot_size;
	link->port.mailbox_ignore = link->one_tag ? 0 : COLL_TAG_DIRECT - 1;
	link->port.failed = post_failed;
	return coll_port_open_mailboxes(&link->port, mailboxes);
}

int coll_tagged_open(const struct fi_info *like, bool may_sleep, struct coll_link_user *user,
		     struct coll_pool *pool, struct coll_link **base)
{
	struct coll_tagged *link = calloc(1, sizeof(*link));
	int ret;

	if (!link)
		return -FI_ENOMEM;
	link->base = (struct coll_link){ .ops = &tagged_ops,
					 .user = user,
					 .eager_max = COLL_TAGGED_EAGER_MAX,
					 .grants_unasked = true,
					 .wait_fd = -1 };
	link->pool = pool;
	coll_list_init(&link->spent);
	ret = coll_tagged_open_endpoint(link, like, may_sleep);
	if (!ret)
		ret = fit_to_provider(link);
	if (ret)
		tagged_close(&link->base);
	else
		*base = &link->base;
	return ret;
}

const struct coll_tagged_address *coll_tagged_address(struct coll_link *link)
{
	return &coll_tagged_of(link)->address;
}

static int add_peer(struct coll_tagged *link, const struct coll_tagged_address *address,
		    struct coll_tagged_peer *peer)
{
	int ret;

	peer->base.link = &link->base;
	peer->address = *address;
	HASH_ADD(hh, link->peers, address, sizeof(*address), peer);
	if (!peer->hh.tbl)
		return -FI_ENOMEM;
	ret = fi_av_insert(link->av, peer->address.name, 1, &peer->addr, 0, NULL);
	if (ret == 1)
		return 0;
	HASH_DELETE(hh, link->peers, peer);
	return COLL_REFUSE(ret < 0 ? -ret : FI_EADDRNOTAVAIL, FI_LOG_AV,
			   "the lower provider refuses a member's address");
}

int coll_tagged_peer(struct coll_link *base, const struct coll_tagged_address *address,
		     struct coll_peer **found)
{
	struct coll_tagged *link = coll_tagged_of(base);
	struct coll_tagged_peer *peer;
	int ret;

	/* The last byte ends a name that the lower provider reads as a string. */
	if (address->slot_size != link->address.slot_size || address->name[COLL_MAX_ADDRESS - 1])
		return COLL_REFUSE(FI_EINVAL, FI_LOG_AV,
				   "a member's lower provider has other limits than this one");
	HASH_FIND(hh, link->peers, address, sizeof(*address), peer);
	if (!peer) {
		peer = calloc(1, sizeof(*peer));
		ret = peer ? add_peer(link, address, peer) : -FI_ENOMEM;
		if (ret) {
			free(peer);
			return ret;
		}
	}
	*found = &peer->base;
	return 0;
}
