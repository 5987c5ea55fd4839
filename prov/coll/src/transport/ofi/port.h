/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Tagged messages on a lower endpoint, on the lower provider's terms: a context for every
 * operation, registered buffers, and retries after -FI_EAGAIN. The ofi transport has a port on its
 * private endpoint, and joins have one on the caller's. The owner reads the CQ.
 */
#ifndef COLL_PORT_H
#define COLL_PORT_H

#include "transport/ofi/buffers.h"
#include "transport/ofi/listener.h"
#include "transport/ofi/orphans.h"
#include "transport/ofi/prober.h"

enum coll_slot_role {
	COLL_SLOT_UNUSED,
	COLL_SLOT_MAILBOX, /* a receive that is posted again and again */
	COLL_SLOT_SEND,
	COLL_SLOT_RECV,
};

/* One lower operation. Its address is the operation's context. */
struct coll_slot {
	struct fi_context2 context;
	struct coll_list entry;
	enum coll_slot_role role;
	bool posted;

	/* The slot's own buffer, unless coll_slot_attach gave it another. */
	char *buf;
	void *desc;
	size_t len;
	fi_addr_t addr;
	/* A receive has no CQ data, so its owner may use that. */
	uint64_t tag, data;
	bool has_data;
	/* A send that completes only once it has arrived, whatever the port's level. */
	bool must_arrive;
	/* When it is dropped if the lower provider has not taken it by then; 0 for never. */
	uint64_t expires_ms;

	/* For the port's owner. */
	void *owner, *peer;
	uint32_t purpose;
	/* The receipt that a send still waits for, or 0. */
	uint64_t receipt;
	union {
		/* How many bytes that vouches for. */
		uint64_t sent;
		/* Of a sink: when it is next recalled, and how often it has been. */
		struct {
			uint64_t due_ms : 56, count : 8;
		} recall;
	};
	/* The transfers in a batch; or the entry of a receive that still owes a receipt. */
	struct coll_list list;
	/* What such a receive got. */
	uint64_t arrived_tag;
	size_t arrived_len;

	struct coll_slab *slab;
	struct coll_message_buffer *attached;
	/* Under FI_ASYNC_IOV it must last as long as the operation. */
	struct iovec iov;
};

struct coll_port {
	struct fid_ep *ep;
	/* If set, sends leave from this one. */
	struct fid_ep *send_ep;
	size_t slot_size;
	uint64_t mailbox_tag, mailbox_ignore;
	/*
	 * Reports a slot that could not be posted, or with -FI_EAGAIN expired. The owner then
	 * releases it.
	 */
	void (*failed)(struct coll_port *port, struct coll_slot *slot, int err);
	/* If set, it is asked before each try of a send, whose error is then its own. */
	int (*admit)(struct coll_port *port, const struct coll_slot *slot);

	/* The completion level of sends. An owner that confirms its own may lower it. */
	uint64_t send_level;
	/* Shorter messages are padded to this, by coll_slot_pad. */
	size_t shortest;
	bool closing;
	/* sockets has no error of its own for a connection that has ended. */
	bool has_vague_errors;
	struct coll_buffers buffers;
	struct coll_slab *slabs;
	/* Those of full size, and the short ones. */
	struct coll_list unused[2];
	/* Slots that the lower provider has not taken yet, and those that it has. */
	struct coll_list backlog, posted;
	/* Bounds of all slots' addresses. */
	uintptr_t lowest, highest;
	/* Why the last slot could not be had. */
	int shortage;
	struct coll_prober prober;
	struct coll_listener listener;
	bool leaves_orphans;
	struct coll_orphans orphans;
};

/* The caller has set the fields up to `failed`. */
void coll_port_init(struct coll_port *port, const struct fi_info *info);
/* Once the endpoint is enabled, and has this name. */
int coll_port_start(struct coll_port *port, const struct fi_info *info, const void *name);
/* `clears` is for an owner that is not told the lengths of messages. */
int coll_port_open_mailboxes(struct coll_port *port, size_t count, bool clears);
/* Before a close: cancels direct receives, and returns whether all of them ended in good time. */
bool coll_port_drain_receives(struct coll_port *port, struct fid_cq *cq);
/*
 * Before the endpoint closes. Closes the regions, which must go before an endpoint that they are
 * bound to.
 */
void coll_port_quiesce(struct coll_port *port);
/* After the endpoint is closed. */
void coll_port_cleanup(struct coll_port *port);

/* Its buffer holds `room` bytes, which is at most the slot size, and any padding. */
struct coll_slot *coll_port_take(struct coll_port *port, enum coll_slot_role role, size_t room);
/* The slot takes over one use of the buffer, and gives up that of any other. */
void coll_slot_attach(struct coll_port *port, struct coll_slot *slot,
		      struct coll_message_buffer *buffer, size_t len);
/* For a send from the slot's own buffer. Returns how many bytes it added. */
size_t coll_slot_pad(const struct coll_port *port, struct coll_slot *slot);
/* Returns 0 if it is posted or in the backlog. After an error it is still the caller's. */
int coll_port_post(struct coll_port *port, struct coll_slot *slot);
/* For a receive that has ended. Returns whether the lower provider took it at once. */
bool coll_port_repost(struct coll_port *port, struct coll_slot *slot);
/* For a slot that has completed, or was never posted. A mailbox is posted again. */
void coll_port_release(struct coll_port *port, struct coll_slot *slot);
/* Returns whether anything left the backlog. */
bool coll_port_retry(struct coll_port *port);

/* Nobody cancels a send, but tcp and net say so of those on a connection that has ended. */
static inline int coll_slot_error(const struct coll_port *port, const struct coll_slot *slot,
				  int err)
{
	bool ended = err == -FI_ECANCELED ||
		     (port->has_vague_errors && (err == -FI_EIO || err == -FI_ENOENT));

	return slot->role == COLL_SLOT_SEND && ended ? -FI_ECONNRESET : err;
}

bool coll_port_search(const struct coll_port *port, const void *context);

static inline bool coll_port_owns(const struct coll_port *port, const void *context)
{
	return (uintptr_t) context >= port->lowest && (uintptr_t) context < port->highest &&
	       coll_port_search(port, context);
}

#endif
