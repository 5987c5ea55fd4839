/* SPDX-License-Identifier: BSD-2-Clause */
/* The ofi transport's life, and which way each send goes. */
#include "transport/ofi/ofi.h"

#include <stdlib.h>
#include <unistd.h>

#include "transport/ofi/batch.h"
#include "transport/ofi/compat.h"
#include "transport/ofi/direct.h"
#include "transport/ofi/eager.h"
#include "transport/ofi/endpoint.h"
#include "transport/ofi/frame.h"
#include "transport/ofi/greeting.h"
#include "transport/ofi/liveness.h"
#include "transport/ofi/message.h"
#include "transport/ofi/notice.h"
#include "transport/ofi/peer.h"
#include "transport/ofi/progress.h"
#include "transport/ofi/sink.h"

/* What a message must hold beside a return address. */
#define LEAST_PAYLOAD 112
#define SWEEP_POLLS 64

/* Over TCP an inject may be too weak or too early, which only the whole transfer tells. */
static bool ofi_put(struct coll_peer *peer, const struct coll_hdr *hdr, const void *buf, size_t len)
{
	return coll_ofi_of(peer->transport)->injects_arrive && !peer->gone &&
	       coll_ofi_inject(coll_ofi_peer_of(peer), hdr, buf, len);
}

static int ofi_send(struct coll_xfer *xfer)
{
	struct coll_ofi *ofi = coll_ofi_of(xfer->peer->transport);

	if (coll_unlikely(xfer->peer->gone))
		return -FI_ECONNRESET;
	if (xfer->cookie)
		return coll_ofi_send_direct(ofi, xfer);
	if (coll_unlikely(xfer->packers))
		return coll_ofi_send_pieces(ofi, xfer);
	if (coll_ofi_hold(ofi, xfer))
		return COLL_SEND_PENDING;
	if (!xfer->moved && (!xfer->must_arrive || ofi->injects_arrive) &&
	    coll_ofi_inject(coll_ofi_peer_of(xfer->peer), &xfer->hdr, xfer->buf, xfer->len))
		return 0;
	return coll_ofi_send_pieces(ofi, xfer);
}

static void ofi_withdraw(struct coll_xfer *xfer)
{
	struct coll_ofi *ofi = coll_ofi_of(xfer->peer->transport);

	if (!coll_list_empty(&xfer->entry))
		coll_ofi_withdraw_batched(ofi, xfer);
	else if (xfer->held)
		coll_ofi_withdraw_direct(ofi, xfer);
	else if (xfer->in_flight)
		coll_ofi_withdraw_pieces(ofi, xfer);
}

static bool ofi_sweep(struct coll_transport *base, uint64_t now_ms)
{
	struct coll_ofi *ofi = coll_ofi_of(base);
	struct coll_ofi_peer *gone;
	int polls = 0;

	/* What has arrived is read before anything is sent that a closed socket would refuse. */
	while (polls < SWEEP_POLLS && coll_ofi_poll(base))
		polls++;
	if (polls < SWEEP_POLLS)
		ofi->drained_at_poll = ofi->polls;
	gone = coll_ofi_find_gone(ofi, now_ms, polls == SWEEP_POLLS);
	if (gone)
		coll_ofi_bury_peer(gone);
	if (base->unsent)
		coll_ofi_expire_notices(ofi, now_ms);
	if (ofi->sink_count)
		coll_ofi_recall_sinks(ofi, now_ms);
	return polls || gone;
}

static void ofi_close(struct coll_transport *base)
{
	struct coll_ofi *ofi = coll_ofi_of(base);

	coll_ofi_close_endpoint(ofi);
	coll_ofi_free_peers(ofi);
	free(ofi);
}

static const struct coll_transport_ops ofi_ops = {
	.put = ofi_put,
	.send = ofi_send,
	.notify = coll_ofi_notify,
	.expect = coll_ofi_expect,
	.withdraw = ofi_withdraw,
	.forget = coll_ofi_forget,
	.look_for = coll_ofi_look_for,
	.poll = coll_ofi_poll,
	.sweep = ofi_sweep,
	.arm = coll_ofi_arm,
	.close = ofi_close,
};

/* net has no buffers of its own to fit, and each piece would cost it system calls. */
static size_t best_slot_size(const struct coll_ofi *ofi)
{
	if (ofi->info->ep_attr->protocol != FI_PROTO_XNET)
		return COLL_OFI_SLOT_SIZE;
	return COLL_OFI_EAGER_MAX +
	       roundup(coll_ofi_return_address_size(ofi) + sizeof(struct coll_hdr),
		       COLL_PIECE_ALIGN);
}

static int fit_to_provider(struct coll_ofi *ofi)
{
	const struct fi_info *info = ofi->info;
	size_t mailboxes = MAX(MIN(COLL_OFI_MAILBOXES, info->rx_attr->size / 2), 1);
	size_t slot_size =
		MIN(best_slot_size(ofi), info->ep_attr->max_msg_size) & -COLL_PIECE_ALIGN;
	size_t least_size =
		roundup(coll_ofi_return_address_size(ofi) + LEAST_PAYLOAD, COLL_PIECE_ALIGN);
	/* ofi_rxm has a use of its own for bit 63. */
	uint64_t tag_mask = (1ULL << MIN(coll_tag_bits(info), 63)) - 1;

	if (slot_size < least_size)
		return COLL_REFUSE(FI_EMSGSIZE, FI_LOG_EP_CTRL,
				   "collectives need a max_msg_size of at least %zu", least_size);
	if (coll_tag_bits(info) < COLL_TAG_BITS)
		return COLL_REFUSE(FI_ENODATA, FI_LOG_EP_CTRL, "collectives need tags of %d bits",
				   COLL_TAG_BITS);
	if (coll_runs_on_sockets(info))
		ofi->base.socket_provider = info->fabric_attr->prov_name;
	ofi->uses_receipts = coll_runs_on_tcp(info);
	if (ofi->uses_receipts)
		ofi->port.send_level = 0;
	/*
	 * Nothing tells when an inject has left, and it may need a later call, which a member need
	 * not make. But shm writes it to the receiver's queue, and TCP to a socket that has room.
	 */
	ofi->injects_arrive = info->ep_attr->protocol == FI_PROTO_SHM;
	if ((ofi->uses_receipts || ofi->injects_arrive) && !ofi->port.shortest)
		ofi->inject_size = MIN(info->tx_attr->inject_size, slot_size);
	/*
	 * A burst can outrun the mailboxes. Of a message that came before its receive, sockets
	 * loses the CQ data, and shm of libfabric 1.17 matches the tag without the mask.
	 */
	ofi->one_tag = info->ep_attr->protocol == FI_PROTO_SHM;
	if (info->domain_attr->cq_data_size >= sizeof(uint64_t) && !ofi->one_tag &&
	    !ofi->port.shortest && info->ep_attr->protocol != FI_PROTO_SOCK_TCP)
		ofi->short_mask = tag_mask;
	/* lnx cannot cancel a receive, and may crash if asked to, so all goes in pieces. */
	if (!coll_runs_on(info, "lnx"))
		ofi->direct_max = info->rx_attr->size - MIN(mailboxes, info->rx_attr->size);
	ofi->own.address.slot_size = slot_size;
	/* A sender tells receipts apart by their cookies, so no two receivers may use the same. */
	ofi->last_cookie =
		coll_hash(&ofi->own.address, ofi->base.address_size, 0) % (COLL_COOKIE_LIMIT / 2);
	ofi->base.put_max = ofi->injects_arrive ? ofi->inject_size : 0;
	ofi->port.slot_size = slot_size;
	ofi->port.mailbox_ignore = ofi->one_tag ? 0 : tag_mask & ~COLL_TAG_DIRECT;
	ofi->port.failed = coll_ofi_post_failed;
	if (info->ep_attr->protocol == FI_PROTO_XNET)
		ofi->port.admit = coll_ofi_greet_first;
	return coll_port_open_mailboxes(&ofi->port, mailboxes, false);
}

int coll_ofi_open(const struct fi_info *like, bool may_sleep, uint64_t owner, uint32_t incarnation,
		  struct coll_transport_user *user, struct coll_pool *pool,
		  struct coll_transport **base)
{
	struct coll_ofi *ofi = calloc(1, sizeof(*ofi));
	int ret;

	if (!ofi)
		return -FI_ENOMEM;
	ofi->base = (struct coll_transport){
		.ops = &ofi_ops, .user = user, .eager_max = COLL_OFI_EAGER_MAX, .wait_fd = -1
	};
	ofi->port.buffers.pool = pool;
	ofi->polls = 1;
	ofi->pid = getpid();
	ofi->own.address.owner = owner;
	ofi->own.address.incarnation = incarnation;
	coll_list_init(&ofi->peers);
	coll_list_init(&ofi->sought);
	coll_list_init(&ofi->absent);
	coll_list_init(&ofi->base.awaited);
	coll_list_init(&ofi->spent);
	coll_list_init(&ofi->holding);
	coll_list_init(&ofi->unanswered);
	ret = coll_ofi_open_endpoint(ofi, like, may_sleep);
	if (!ret)
		ret = fit_to_provider(ofi);
	if (ret)
		ofi_close(&ofi->base);
	else
		*base = &ofi->base;
	return ret;
}

int coll_ofi_peer(struct coll_transport *ofi, const void *address, struct coll_peer **peer)
{
	return coll_ofi_meet_peer(coll_ofi_of(ofi), address, peer);
}

void coll_ofi_trim(struct coll_transport *ofi, coll_ofi_left_fn has_left, void *arg)
{
	coll_ofi_trim_peers(coll_ofi_of(ofi), has_left, arg);
	coll_ofi_reclaim_sends(coll_ofi_of(ofi));
}
