/* SPDX-License-Identifier: BSD-2-Clause */
/* Slots, their registration, and the backlog. */
#include "transport/ofi/port.h"

#include <stdlib.h>

#include <rdma/fi_tagged.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/pool.h"
#include "transport/ofi/compat.h"

#define SLAB_SLOTS 16
/* Receipts, notices and small messages would waste a whole slot each. It exceeds any padding. */
#define SHORT_SLOT_SIZE 512
#define DRAIN_MS 40
/* How many busy peers one pass over the backlog tries. */
#define RETRY_PEERS 8

/* Aligned so that any address leads to the one slab that it could be in. */
#define SLAB_ALIGN ((uintptr_t) 8192)

struct coll_slab {
	UT_hash_handle hh;
	uintptr_t address;
	struct fid_mr *mr;
	char *buffers;
	bool is_short;
	struct coll_slot slots[SLAB_SLOTS];
};

_Static_assert(sizeof(struct coll_slab) <= SLAB_ALIGN, "a slab must fit its alignment");

void coll_port_init(struct coll_port *port, const struct fi_info *info)
{
	coll_buffers_init(&port->buffers, info);
	/*
	 * net of libfabric 1.17 stalls for good on a burst of unexpected messages of up to 128
	 * bytes.
	 */
	if (info->ep_attr->protocol == FI_PROTO_XNET && fi_version() < FI_VERSION(1, 18))
		port->shortest = 129;
	/* No lower level says that a message no longer depends on its sender. */
	port->send_level = FI_TRANSMIT_COMPLETE;
	port->has_vague_errors = coll_runs_on(info, "sockets");
	port->leaves_orphans = coll_runs_on_tcp(info);
	port->lowest = UINTPTR_MAX;
	port->highest = 0;
	port->slabs = NULL;
	coll_list_init(&port->unused[false]);
	coll_list_init(&port->unused[true]);
	coll_list_init(&port->backlog);
	coll_list_init(&port->posted);
}

int coll_port_start(struct coll_port *port, const struct fi_info *info, const void *name)
{
	int ret = coll_prober_open(&port->prober, info, name);

	if (info->domain_attr->mr_mode & FI_MR_ENDPOINT)
		port->buffers.ep = port->ep;
	return !ret && coll_prober_has_socket(&port->prober)
		       ? coll_listener_open(&port->listener,
					    coll_prober_target(&port->prober, name))
		       : ret;
}

static size_t slot_stride(const struct coll_port *port, bool is_short)
{
	return is_short ? SHORT_SLOT_SIZE : roundup(port->slot_size, COLL_CACHE_LINE);
}

static bool add_slab(struct coll_port *port, bool is_short)
{
	size_t size = SLAB_SLOTS * slot_stride(port, is_short);
	struct coll_slab *slab;

	port->shortage = -FI_ENOMEM;
	if (posix_memalign((void **) &slab, SLAB_ALIGN, sizeof(*slab)))
		return false;
	*slab = (struct coll_slab){ .address = (uintptr_t) slab,
				    .buffers = coll_pool_allocate(size),
				    .is_short = is_short };
	if (slab->buffers && coll_region_open(&port->buffers, slab->buffers, size, &slab->mr))
		port->shortage = -COLL_ENOLOCK;
	else if (slab->buffers)
		HASH_ADD(hh, port->slabs, address, sizeof(slab->address), slab);
	if (!slab->hh.tbl) {
		coll_region_close(&slab->mr);
		free(slab->buffers);
		free(slab);
		return false;
	}
	for (size_t i = 0; i < SLAB_SLOTS; i++) {
		slab->slots[i].slab = slab;
		coll_list_append(&port->unused[is_short], &slab->slots[i].entry);
	}
	port->lowest = MIN(port->lowest, (uintptr_t) slab->slots);
	port->highest = MAX(port->highest, (uintptr_t) (slab->slots + SLAB_SLOTS));
	return true;
}

bool coll_port_search(const struct coll_port *port, const void *context)
{
	uintptr_t address = (uintptr_t) context & -SLAB_ALIGN;
	struct coll_slab *slab;

	HASH_FIND(hh, port->slabs, &address, sizeof(address), slab);
	return slab && (uintptr_t) context - (uintptr_t) slab->slots < sizeof(slab->slots);
}

struct coll_slot *coll_port_take(struct coll_port *port, enum coll_slot_role role, size_t room)
{
	bool is_short = room <= SHORT_SLOT_SIZE;
	struct coll_slot *slot;

	if (coll_list_empty(&port->unused[is_short]) && !add_slab(port, is_short))
		return NULL;
	slot = coll_list_pop(&port->unused[is_short], struct coll_slot, entry);
	slot->role = role;
	slot->buf = slot->slab->buffers + (slot - slot->slab->slots) * slot_stride(port, is_short);
	slot->desc = slot->slab->mr ? fi_mr_desc(slot->slab->mr) : NULL;
	slot->len = room;
	slot->addr = FI_ADDR_UNSPEC;
	slot->has_data = slot->must_arrive = false;
	slot->expires_ms = 0;
	slot->owner = NULL;
	slot->purpose = 0;
	slot->receipt = 0;
	return slot;
}

static void detach(struct coll_port *port, struct coll_slot *slot)
{
	if (slot->attached)
		coll_buffers_put(&port->buffers, slot->attached);
	slot->attached = NULL;
}

void coll_slot_attach(struct coll_port *port, struct coll_slot *slot,
		      struct coll_message_buffer *buffer, size_t len)
{
	detach(port, slot);
	slot->attached = buffer;
	slot->buf = buffer->bytes;
	slot->len = len;
	slot->desc = buffer->mr ? fi_mr_desc(buffer->mr) : NULL;
}

size_t coll_slot_pad(const struct coll_port *port, struct coll_slot *slot)
{
	size_t padding = port->shortest - MIN(slot->len, port->shortest);

	if (padding)
		memset(slot->buf + slot->len, 0, padding);
	slot->len += padding;
	return padding;
}

/* The message forms, because the caller's endpoint may have selective completion. */
static int try_post(struct coll_port *port, struct coll_slot *slot)
{
	struct fi_msg_tagged msg = {
		.msg_iov = &slot->iov,
		.desc = &slot->desc,
		.iov_count = 1,
		.addr = slot->addr,
		.tag = slot->tag,
		.ignore = slot->role == COLL_SLOT_MAILBOX ? port->mailbox_ignore : 0,
		.context = slot,
		.data = slot->data,
	};
	uint64_t flags = FI_COMPLETION | (slot->has_data ? FI_REMOTE_CQ_DATA : 0) |
			 (slot->must_arrive ? FI_TRANSMIT_COMPLETE : port->send_level);
	int ret;

	slot->iov = (struct iovec){ slot->buf, slot->len };
	if (slot->role != COLL_SLOT_SEND)
		ret = (int) fi_trecvmsg(port->ep, &msg, FI_COMPLETION);
	else
		ret = (port->admit ? port->admit(port, slot) : 0)
			      ?: (int) fi_tsendmsg(port->send_ep ?: port->ep, &msg, flags);
	slot->posted = !ret;
	if (coll_unlikely(ret == -FI_EMFILE))
		coll_listener_give_spares(&port->listener);
	/* Nothing arrives without mailboxes, so they are tried for as long as it takes. */
	return ret && slot->role == COLL_SLOT_MAILBOX ? -FI_EAGAIN
						      : coll_slot_error(port, slot, ret);
}

int coll_port_post(struct coll_port *port, struct coll_slot *slot)
{
	int ret = coll_unlikely(port->closing) ? -FI_ESHUTDOWN : try_post(port, slot);

	if (ret && ret != -FI_EAGAIN)
		return ret;
	coll_list_append(ret ? &port->backlog : &port->posted, &slot->entry);
	return 0;
}

bool coll_port_repost(struct coll_port *port, struct coll_slot *slot)
{
	return !try_post(port, slot);
}

void coll_port_release(struct coll_port *port, struct coll_slot *slot)
{
	coll_list_remove(&slot->entry);
	slot->posted = false;
	if (slot->role == COLL_SLOT_MAILBOX && !port->closing) {
		coll_port_post(port, slot);
		return;
	}
	detach(port, slot);
	slot->role = COLL_SLOT_UNUSED;
	coll_list_prepend(&port->unused[slot->slab->is_short], &slot->entry);
}

int coll_port_open_mailboxes(struct coll_port *port, size_t count, bool clears)
{
	while (count--) {
		struct coll_slot *slot = coll_port_take(port, COLL_SLOT_MAILBOX, port->slot_size);

		if (!slot)
			return port->shortage;
		slot->tag = port->mailbox_tag;
		if (clears)
			memset(slot->buf, 0, slot->len);
		coll_port_post(port, slot);
	}
	return 0;
}

static bool is_among(fi_addr_t addr, const fi_addr_t *addrs, size_t count)
{
	while (count--) {
		if (addrs[count] == addr)
			return true;
	}
	return false;
}

/* Slots that must wait go to the back, so that a peer that never answers holds up no other. */
bool coll_port_retry(struct coll_port *port)
{
	uint64_t now_ms = coll_now_ms();
	fi_addr_t busy[RETRY_PEERS];
	size_t busy_count = 0, left = 0;
	bool moved = false;

	coll_list_foreach (&port->backlog, struct coll_slot, slot, entry)
		left++;
	for (; left && busy_count < RETRY_PEERS && !coll_list_empty(&port->backlog); left--) {
		struct coll_slot *slot = coll_list_pop(&port->backlog, struct coll_slot, entry);
		bool skip = is_among(slot->addr, busy, busy_count);
		int ret = skip ? -FI_EAGAIN : try_post(port, slot);

		if (ret == -FI_EAGAIN && (!slot->expires_ms || now_ms <= slot->expires_ms)) {
			if (!skip)
				busy[busy_count++] = slot->addr;
			coll_list_append(&port->backlog, &slot->entry);
			continue;
		}
		moved = true;
		if (ret)
			port->failed(port, slot, ret);
		else
			coll_list_append(&port->posted, &slot->entry);
	}
	return moved;
}

static void close_regions(struct coll_port *port)
{
	coll_buffers_close_regions(&port->buffers);
	for (struct coll_slab *slab = port->slabs; slab; slab = slab->hh.next)
		coll_region_close(&slab->mr);
}

static size_t count_receives(const struct coll_port *port)
{
	size_t count = 0;

	coll_list_foreach (&port->posted, struct coll_slot, slot, entry)
		count += slot->role == COLL_SLOT_RECV && slot->posted;
	return count;
}

bool coll_port_drain_receives(struct coll_port *port, struct fid_cq *cq)
{
	uint64_t deadline_ms = coll_now_ms() + DRAIN_MS;

	coll_list_foreach (&port->posted, struct coll_slot, slot, entry) {
		if (slot->role == COLL_SLOT_RECV)
			fi_cancel(&port->ep->fid, slot);
	}
	while (count_receives(port) && coll_now_ms() < deadline_ms) {
		struct coll_cq_entry entry = { 0 };

		if (fi_cq_read(cq, &entry, 1) == -FI_EAVAIL)
			fi_cq_readerr(cq, (struct fi_cq_err_entry *) &entry, 0);
		if (coll_port_owns(port, entry.op_context))
			((struct coll_slot *) entry.op_context)->posted = false;
	}
	return !count_receives(port);
}

void coll_port_quiesce(struct coll_port *port)
{
	port->closing = true;
	if (port->leaves_orphans && coll_fork_is_guarding(&port->listener.socket))
		coll_orphans_note(&port->orphans, port->listener.socket.fd);
	coll_listener_close(&port->listener);
	coll_prober_close(&port->prober);
	if (!port->buffers.ep || !port->buffers.registers)
		return;
	coll_list_foreach (&port->posted, struct coll_slot, slot, entry) {
		if (slot->role != COLL_SLOT_SEND)
			fi_cancel(&port->ep->fid, slot);
	}
	close_regions(port);
}

void coll_port_cleanup(struct coll_port *port)
{
	close_regions(port);
	coll_buffers_cleanup(&port->buffers);
	for (struct coll_slab *slab = port->slabs; slab; slab = slab->hh.next)
		free(slab->buffers);
	COLL_HASH_FREE(port->slabs);
}
