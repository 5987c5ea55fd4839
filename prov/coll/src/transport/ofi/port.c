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
#define DRAIN_MS 40
#define KEY_ATTEMPTS 64
/* How many busy peers one pass over the backlog tries. */
#define RETRY_PEERS 8

/* Aligned so that any address leads to the one slab that it could be in. */
#define SLAB_ALIGN ((uintptr_t) 4096)

struct coll_slab {
	UT_hash_handle hh;
	uintptr_t address;
	struct fid_mr *mr;
	char *buffers;
	struct coll_slot slots[SLAB_SLOTS];
};

_Static_assert(sizeof(struct coll_slab) <= SLAB_ALIGN, "a slab must fit its alignment");

void coll_port_init(struct coll_port *port, const struct fi_info *info)
{
	/* FI_LOCAL_MR, the mode bit that said the same before API 1.5. */
	const uint64_t old_local_mr = 1ULL << 55;
	size_t key_size = info->domain_attr->mr_key_size;

	port->registers = info->domain_attr->mr_mode & FI_MR_LOCAL || info->mode & old_local_mr;
	port->binds_regions = info->domain_attr->mr_mode & FI_MR_ENDPOINT;
	/* Callers count their keys up from 0, so the port counts down from the top. */
	port->next_key = (key_size && key_size < 8 ? (1ULL << 8 * key_size) : UINT64_MAX) - 2;
	/*
	 * net of libfabric 1.17 stalls for good on a burst of unexpected messages of up to 128
	 * bytes.
	 */
	if (info->ep_attr->protocol == FI_PROTO_XNET && fi_version() < FI_VERSION(1, 18))
		port->shortest = 129;
	/* No lower level says that a message no longer depends on its sender. */
	port->send_level = FI_TRANSMIT_COMPLETE;
	port->has_vague_errors = coll_runs_on(info, "sockets");
	port->lowest = UINTPTR_MAX;
	port->highest = 0;
	port->slabs = NULL;
	coll_list_init(&port->unused);
	coll_list_init(&port->backlog);
	coll_list_init(&port->posted);
}

int coll_port_start(struct coll_port *port, const struct fi_info *info, const void *name)
{
	int ret = coll_prober_open(&port->prober, info, name);

	return !ret && coll_prober_has_socket(&port->prober)
		       ? coll_listener_open(&port->listener, name)
		       : ret;
}

static void close_region(struct fid_mr **mr)
{
	if (*mr && !fi_close(&(*mr)->fid))
		*mr = NULL;
}

static int open_region(struct coll_port *port, void *buf, size_t len, struct fid_mr **mr)
{
	int ret = -FI_ENOKEY;

	*mr = NULL;
	if (!port->registers)
		return 0;
	for (int i = 0; i < KEY_ATTEMPTS && ret == -FI_ENOKEY; i++)
		ret = fi_mr_reg(port->domain, buf, len, FI_SEND | FI_RECV, 0, port->next_key--, 0,
				mr, NULL);
	if (ret) {
		*mr = NULL;
	} else if (port->binds_regions) {
		ret = fi_mr_bind(*mr, &port->ep->fid, 0);
		if (!ret)
			ret = fi_mr_enable(*mr);
		if (ret)
			close_region(mr);
	}
	if (ret)
		port->shortage =
			COLL_REFUSE(COLL_ENOLOCK, FI_LOG_MR, "cannot register %zu bytes: %s", len,
				    fi_strerror(-ret));
	return ret ? port->shortage : 0;
}

static size_t slot_stride(const struct coll_port *port)
{
	return roundup(port->slot_size, COLL_CACHE_LINE);
}

static bool add_slab(struct coll_port *port)
{
	size_t size = SLAB_SLOTS * slot_stride(port);
	struct coll_slab *slab;

	port->shortage = -FI_ENOMEM;
	if (posix_memalign((void **) &slab, SLAB_ALIGN, sizeof(*slab)))
		return false;
	*slab = (struct coll_slab){ .address = (uintptr_t) slab,
				    .buffers = coll_pool_allocate(size) };
	if (slab->buffers && !open_region(port, slab->buffers, size, &slab->mr))
		HASH_ADD(hh, port->slabs, address, sizeof(slab->address), slab);
	if (!slab->hh.tbl) {
		close_region(&slab->mr);
		free(slab->buffers);
		free(slab);
		return false;
	}
	for (size_t i = 0; i < SLAB_SLOTS; i++) {
		slab->slots[i].slab = slab;
		coll_list_append(&port->unused, &slab->slots[i].entry);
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

struct coll_slot *coll_port_take(struct coll_port *port, enum coll_slot_role role)
{
	struct coll_slot *slot;

	if (coll_list_empty(&port->unused) && !add_slab(port))
		return NULL;
	slot = coll_list_pop(&port->unused, struct coll_slot, entry);
	slot->role = role;
	slot->buf = slot->slab->buffers + (slot - slot->slab->slots) * slot_stride(port);
	slot->desc = slot->slab->mr ? fi_mr_desc(slot->slab->mr) : NULL;
	slot->len = port->slot_size;
	slot->addr = FI_ADDR_UNSPEC;
	slot->has_data = slot->must_arrive = false;
	slot->expires_ms = 0;
	slot->owner = NULL;
	slot->purpose = 0;
	slot->receipt = 0;
	return slot;
}

int coll_slot_attach(struct coll_port *port, struct coll_slot *slot, void *buf, size_t len)
{
	int ret = open_region(port, buf, len, &slot->attached);

	slot->buf = buf;
	slot->len = len;
	slot->desc = slot->attached ? fi_mr_desc(slot->attached) : NULL;
	return ret;
}

void coll_slot_detach(struct coll_slot *slot)
{
	close_region(&slot->attached);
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
	struct iovec iov = { slot->buf, slot->len };
	struct fi_msg_tagged msg = {
		.msg_iov = &iov,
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
	close_region(&slot->attached);
	slot->role = COLL_SLOT_UNUSED;
	coll_list_prepend(&port->unused, &slot->entry);
}

int coll_port_open_mailboxes(struct coll_port *port, size_t count)
{
	while (count--) {
		struct coll_slot *slot = coll_port_take(port, COLL_SLOT_MAILBOX);

		if (!slot)
			return port->shortage;
		slot->tag = port->mailbox_tag;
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
	for (struct coll_slab *slab = port->slabs; slab; slab = slab->hh.next) {
		for (size_t i = 0; i < SLAB_SLOTS; i++)
			close_region(&slab->slots[i].attached);
		close_region(&slab->mr);
	}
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
	coll_listener_close(&port->listener);
	coll_prober_close(&port->prober);
	if (!port->binds_regions)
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
	for (struct coll_slab *slab = port->slabs; slab; slab = slab->hh.next)
		free(slab->buffers);
	COLL_HASH_FREE(port->slabs);
}
