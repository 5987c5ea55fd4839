/* SPDX-License-Identifier: BSD-2-Clause */
/* The ofi transport's life, its peers, and the reading of its CQ. */
#include <stdlib.h>
#include <strings.h>

#include "base/compat.h"
#include "transport/ofi/internal.h"

#define MIN_SLOT_SIZE 256
#define CQ_BATCH 16

static int ofi_send(struct coll_xfer *xfer)
{
	struct coll_ofi *ofi = coll_ofi_of(xfer->peer->transport);

	return xfer->cookie ? coll_ofi_send_direct(ofi, xfer) : coll_ofi_send_pieces(ofi, xfer);
}

static bool ofi_withdraw(struct coll_xfer *xfer, bool abandon)
{
	struct coll_ofi *ofi = coll_ofi_of(xfer->peer->transport);

	if (xfer->held)
		return coll_ofi_withdraw_direct(ofi, xfer, abandon);
	if (xfer->in_flight)
		coll_ofi_withdraw_pieces(ofi, xfer);
	return true;
}

static void finish_transfer(struct coll_ofi *ofi, struct coll_slot *slot, size_t len, int err)
{
	if (slot->receipt && slot->owner && !err)
		slot->posted = false;
	else if (slot->purpose == COLL_PIECE)
		coll_ofi_piece_done(ofi, slot, err);
	else if (slot->purpose == COLL_NOTICE)
		coll_ofi_notice_done(ofi, slot, err);
	else
		coll_ofi_direct_done(ofi, slot, len, err);
}

static void read_receipt(struct coll_ofi *ofi, const char *buf)
{
	struct coll_slot *sent;
	uint64_t id;

	memcpy(&id, buf, sizeof(id));
	sent = coll_ofi_take_receipt(ofi, id);
	if (sent)
		finish_transfer(ofi, sent, 0, 0);
}

static void read_mailbox(struct coll_ofi *ofi, const struct fi_cq_tagged_entry *entry)
{
	struct coll_transport_user *user = ofi->base.user;
	struct coll_slot *slot = entry->op_context;
	uint64_t tag = ofi->one_tag && entry->flags & FI_REMOTE_CQ_DATA ? entry->data : entry->tag;
	struct coll_hdr hdr;
	struct coll_msg msg;

	coll_list_remove(&slot->entry);
	coll_list_append(&ofi->spent, &slot->entry);
	if (tag == COLL_TAG_RECEIPT && entry->len >= sizeof(uint64_t))
		read_receipt(ofi, slot->buf);
	else if (coll_frame_decode(tag, entry->data, slot->buf, entry->len, ofi->port.slot_size,
				   &hdr, &msg))
		user->deliver(user, &msg);
	else
		COLL_WARN(FI_LOG_EP_DATA, "dropped a malformed message of %zu bytes", entry->len);
}

static void read_message(struct coll_ofi *ofi, const struct fi_cq_tagged_entry *entry)
{
	struct coll_slot *slot = entry->op_context;

	if (slot->role == COLL_SLOT_MAILBOX)
		read_mailbox(ofi, entry);
	else
		finish_transfer(ofi, slot, entry->len, 0);
}

/* For all but a receive that succeeded. */
static void finish_slot(struct coll_ofi *ofi, struct coll_slot *slot, int err)
{
	struct fi_cq_tagged_entry answered;

	if (slot->role == COLL_SLOT_MAILBOX)
		coll_port_release(&ofi->port, slot);
	else if (slot->purpose != COLL_RECEIPT && slot->purpose != COLL_LATE_RECEIPT)
		finish_transfer(ofi, slot, 0, err);
	else if (coll_ofi_receipt_done(ofi, slot, &answered))
		read_message(ofi, &answered);
}

static void post_failed(struct coll_port *port, struct coll_slot *slot, int err)
{
	finish_slot(coll_container(port, struct coll_ofi, port), slot, err);
}

static COLL_COLD void read_error(struct coll_ofi *ofi)
{
	struct coll_cq_entry error = { 0 };
	struct coll_slot *slot;

	if (fi_cq_readerr(ofi->cq, (struct fi_cq_err_entry *) &error, 0) != 1)
		return;
	if (abs(error.err) != FI_ECANCELED)
		COLL_WARN(FI_LOG_EP_DATA, "the lower provider reports: %s",
			  fi_strerror(abs(error.err)));
	slot = error.op_context;
	if (coll_port_owns(&ofi->port, slot) && slot->posted)
		finish_slot(ofi, slot,
			    error.err ? coll_slot_error(slot, -abs(error.err)) : -FI_EIO);
}

static void repost_mailboxes(struct coll_ofi *ofi)
{
	while (!coll_list_empty(&ofi->spent))
		coll_port_release(&ofi->port, coll_list_pop(&ofi->spent, struct coll_slot, entry));
}

static bool ofi_poll(struct coll_transport *base)
{
	struct coll_ofi *ofi = coll_ofi_of(base);
	struct fi_cq_tagged_entry entries[CQ_BATCH];
	bool moved = false;
	ssize_t count;

	repost_mailboxes(ofi);
	if (coll_unlikely(!coll_list_empty(&ofi->port.backlog)))
		moved = coll_port_retry(&ofi->port);
	count = fi_cq_read(ofi->cq, entries, CQ_BATCH);
	if (count == -FI_EAVAIL)
		read_error(ofi);
	for (ssize_t i = 0; i < count; i++) {
		struct coll_slot *slot = entries[i].op_context;

		/* Some providers complete an inject, with no context. */
		if (coll_unlikely(!slot))
			continue;
		if (slot->role == COLL_SLOT_SEND)
			finish_slot(ofi, slot, 0);
		else if (!ofi->uses_receipts || coll_ofi_answer(ofi, &entries[i]))
			read_message(ofi, &entries[i]);
	}
	return moved || count > 0 || count == -FI_EAVAIL;
}

static bool ofi_sweep(struct coll_transport *base, uint64_t now_ms)
{
	return ofi_poll(base);
}

static int ofi_arm(struct coll_transport *base)
{
	struct coll_ofi *ofi = coll_ofi_of(base);
	struct fid *cq = &ofi->cq->fid;

	repost_mailboxes(ofi);
	if (base->wait_fd < 0 || !coll_list_empty(&ofi->port.backlog))
		return 1;
	return fi_trywait(ofi->fabric, &cq, 1) ? 0 : -1;
}

static void ofi_close(struct coll_transport *base)
{
	struct coll_ofi *ofi = coll_ofi_of(base);

	coll_ofi_close_endpoint(ofi);
	COLL_HASH_FREE(ofi->peers);
	free(ofi);
}

static const struct coll_transport_ops ofi_ops = {
	.put = coll_ofi_put,
	.send = ofi_send,
	.notify = coll_ofi_notify,
	.expect = coll_ofi_expect,
	.withdraw = ofi_withdraw,
	.forget = coll_ofi_forget,
	.poll = ofi_poll,
	.sweep = ofi_sweep,
	.arm = ofi_arm,
	.close = ofi_close,
};

static bool runs_on_tcp(const struct fi_info *info)
{
	const char *name = info->fabric_attr->prov_name;

	return strcspn(name, ";") == 3 &&
	       (!strncasecmp(name, "tcp", 3) || !strncasecmp(name, "net", 3));
}

static int fit_to_provider(struct coll_ofi *ofi)
{
	const struct fi_info *info = ofi->info;
	size_t mailboxes = MAX(MIN(COLL_OFI_MAILBOXES, info->rx_attr->size / 2), 1);
	size_t slot_size = MIN(COLL_OFI_SLOT_SIZE, info->ep_attr->max_msg_size) & -COLL_PIECE_ALIGN;

	if (slot_size < MIN_SLOT_SIZE)
		return COLL_REFUSE(FI_EMSGSIZE, FI_LOG_EP_CTRL,
				   "collectives need a max_msg_size of at least %d", MIN_SLOT_SIZE);
	ofi->uses_receipts = runs_on_tcp(info);
	if (ofi->uses_receipts)
		ofi->port.send_level = 0;
	/*
	 * Nothing tells when an inject has left, and it may need a later call, which a member need
	 * not make. But shm writes it to the receiver's queue, and TCP to a socket that has room.
	 */
	if ((ofi->uses_receipts || info->ep_attr->protocol == FI_PROTO_SHM) && !ofi->port.shortest)
		ofi->inject_size = MIN(info->tx_attr->inject_size, slot_size);
	/*
	 * A burst can outrun the mailboxes. Of a message that came before its receive, sockets
	 * loses the CQ data, and shm of libfabric 1.17 matches the tag without the mask.
	 */
	ofi->one_tag = info->ep_attr->protocol == FI_PROTO_SHM;
	ofi->short_form = info->domain_attr->cq_data_size >= sizeof(uint64_t) && !ofi->one_tag &&
			  !ofi->port.shortest && info->ep_attr->protocol != FI_PROTO_SOCK_TCP;
	ofi->direct_max = info->rx_attr->size - MIN(mailboxes, info->rx_attr->size);
	ofi->address.slot_size = slot_size;
	ofi->base.put_max = ofi->inject_size;
	ofi->port.slot_size = slot_size;
	ofi->port.mailbox_ignore = ofi->one_tag ? 0 : COLL_TAG_DIRECT - 1;
	ofi->port.failed = post_failed;
	return coll_port_open_mailboxes(&ofi->port, mailboxes);
}

int coll_ofi_open(const struct fi_info *like, bool may_sleep, struct coll_transport_user *user,
		  struct coll_pool *pool, struct coll_transport **base)
{
	struct coll_ofi *ofi = calloc(1, sizeof(*ofi));
	int ret;

	if (!ofi)
		return -FI_ENOMEM;
	ofi->base = (struct coll_transport){ .ops = &ofi_ops,
					     .user = user,
					     .eager_max = COLL_OFI_EAGER_MAX,

					     .wait_fd = -1 };
	ofi->pool = pool;
	coll_list_init(&ofi->base.awaited);
	coll_list_init(&ofi->spent);
	ret = coll_ofi_open_endpoint(ofi, like, may_sleep);
	if (!ret)
		ret = fit_to_provider(ofi);
	if (ret)
		ofi_close(&ofi->base);
	else
		*base = &ofi->base;
	return ret;
}

const struct coll_ofi_address *coll_ofi_address(struct coll_transport *ofi)
{
	return &coll_ofi_of(ofi)->address;
}

static int add_peer(struct coll_ofi *ofi, const struct coll_ofi_address *address,
		    struct coll_ofi_peer *peer)
{
	int ret;

	coll_peer_init(&peer->base, &ofi->base);
	peer->address = *address;
	HASH_ADD(hh, ofi->peers, address, sizeof(*address), peer);
	if (!peer->hh.tbl)
		return -FI_ENOMEM;
	ret = fi_av_insert(ofi->av, peer->address.name, 1, &peer->addr, 0, NULL);
	if (ret == 1)
		return 0;
	HASH_DELETE(hh, ofi->peers, peer);
	return COLL_REFUSE(ret < 0 ? -ret : FI_EADDRNOTAVAIL, FI_LOG_AV,
			   "the lower provider refuses a member's address");
}

int coll_ofi_peer(struct coll_transport *base, const struct coll_ofi_address *address,
		  struct coll_peer **found)
{
	struct coll_ofi *ofi = coll_ofi_of(base);
	struct coll_ofi_peer *peer;
	int ret;

	/* The last byte ends a name that the lower provider reads as a string. */
	if (address->slot_size != ofi->address.slot_size || address->name[COLL_MAX_ADDRESS - 1])
		return COLL_REFUSE(FI_EINVAL, FI_LOG_AV,
				   "a member's lower provider has other limits than this one");
	HASH_FIND(hh, ofi->peers, address, sizeof(*address), peer);
	if (!peer) {
		peer = calloc(1, sizeof(*peer));
		ret = peer ? add_peer(ofi, address, peer) : -FI_ENOMEM;
		if (ret) {
			free(peer);
			return ret;
		}
	}
	*found = &peer->base;
	return 0;
}
