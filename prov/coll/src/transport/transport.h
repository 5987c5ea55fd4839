/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A transport moves bytes between two members. It knows nothing of groups or plans, promises no
 * order, and leaves it to its user, the engine, to decide how a message travels. The context's
 * lock guards it.
 *
 * A send is complete when its data will arrive whatever the sender does next.
 *
 * A transport calls its user back only from poll, sweep and arm. A callback may call anything but
 * those and close.
 */
#ifndef COLL_TRANSPORT_H
#define COLL_TRANSPORT_H

#include "base/list.h"
#include "base/packer.h"
#include "base/pool.h"
#include "transport/wire.h"

/* A message is cut only at multiples of this, so that no built-in element is cut in two. */
#define COLL_PIECE_ALIGN 64
#define COLL_MAX_NOTICE 160
/* Beside 0, for done, and a negative error: the transport holds it, and will call `returned`. */
#define COLL_SEND_PENDING 1

struct coll_transport;

/* The transport owns its peers, and keeps each for as long as a group has it. */
struct coll_peer {
	struct coll_transport *transport;
	/*
	 * The user's tasks that wait for it, oldest first; and its entry in `awaited`, which
	 * lingers.
	 */
	struct coll_list waiters, awaited;
	/* A hint: the length of the message that the user last began to wait for. */
	size_t expected_len;
	/* It has closed or died, and all that it sent has been delivered. */
	bool gone;
	/* What is sent to it leaves with no further poll: no connection has to be made first. */
	bool connected;
	/* It may be offered a buffer to pull from; and one in the heap, to read in place. */
	bool pulls, views;
	/* Our cache is no nearer to it than memory is. */
	bool far;
	/* How many of the user's groups that span nodes have it. */
	uint32_t groups;
};

/* What a look for an endpoint has found. */
enum coll_evidence {
	COLL_LOOKING,
	COLL_NO_EVIDENCE,
	COLL_IS_THERE,
	COLL_IS_GONE,
};

/* A message, or a piece of one. Its pointers hold only during the callback. */
struct coll_msg {
	const struct coll_hdr *hdr;
	const void *data;
	uint32_t offset, len;
	/* Its sender, if the transport knows, as it must for a PROBE. */
	struct coll_peer *peer;
};

/* A send or a receive in progress. It is the user's, and stays put while the transport has it. */
struct coll_xfer {
	char *buf;
	size_t len;
	struct coll_peer *peer;
	/* Its call's, if `buf` is packed; or NULL. */
	const struct ofi_coll_packer *packers;
	/* Receive: the data must not land in `buf` itself. */
	bool indirect;
	/* Send: copies are to bypass the cache. */
	bool streamed;
	/* Send: it is complete only once it has reached the peer's endpoint. */
	bool must_arrive;
	/* Send: it may wait for the next poll, so as to travel with others. */
	bool may_wait;
	/* The transport's own, which starts at 0. */
	uint8_t in_flight;
	/* Send: this many sends, with equal content, carry the same bytes. */
	uint32_t fanout;
	uint64_t content;
	struct coll_hdr hdr;
	/* What `expect` gave the receiver, or 0. */
	uint64_t cookie;
	/* Send: how much has left. The user sets where it starts. */
	size_t moved;

	/* The transport's own, which start empty. */
	struct coll_list entry;
	void *held;
};

struct coll_transport_user {
	/* Returns true if the user has work to do, so that the transport should stop polling. */
	bool (*deliver)(struct coll_transport_user *user, const struct coll_msg *msg);
	/* The peer that a received header names as its sender, or NULL if the user cannot tell. */
	struct coll_peer *(*sender_of)(struct coll_transport_user *user,
				       const struct coll_hdr *hdr);
	/* All the bytes of an expected receive. */
	void (*received)(struct coll_xfer *xfer, const void *data);
	/* A pending send has ended, or an expected receive has failed. */
	void (*returned)(struct coll_xfer *xfer, int status);
	/* Whether the group that a received header names will never send data again. */
	bool (*is_over)(struct coll_transport_user *user, const struct coll_hdr *hdr);
	/* A notice could not be sent after all. */
	void (*lost)(struct coll_transport_user *user, struct coll_peer *peer,
		     const struct coll_hdr *hdr, int err);
};

struct coll_transport_ops {
	/* Gets at most put_max bytes to the peer's endpoint at once, or returns false. */
	bool (*put)(struct coll_peer *peer, const struct coll_hdr *hdr, const void *buf,
		    size_t len);
	/* The receiver has room for it. */
	int (*send)(struct coll_xfer *xfer);
	/* Sends a control message as soon as there is room. */
	int (*notify)(struct coll_peer *peer, const struct coll_hdr *hdr, const void *payload,
		      size_t len);
	/* Drops the notices that wait to go to this group of the peer. */
	void (*forget)(struct coll_peer *peer, uint32_t handle, uint32_t path);
	/* Takes back a pending send or an expected receive, and its buffer, at once. */
	void (*withdraw)(struct coll_xfer *xfer);

	/*
	 * Where eager_max is finite: sets the cookie by which a larger message travels whole, or
	 * 0. `hdr` is that of the CTS. Returns false if the receive is better left until its sender
	 * has asked.
	 */
	bool (*expect)(struct coll_xfer *xfer, bool asked);

	/* Where peers pull. `revoke` voids all offers to the peer, and maybe those to others. */
	struct coll_offer (*offer)(struct coll_peer *peer, const void *buf);
	void (*revoke)(struct coll_peer *peer);
	/* -FI_EOPNOTSUPP if it will never work with this peer. Any error leaves `to` undefined. */
	int (*pull)(struct coll_peer *peer, const struct coll_offer *offer, size_t offset, void *to,
		    size_t len);
	/* For an offer from the heap, with the errors of `pull`. */
	int (*view)(struct coll_peer *peer, const struct coll_offer *offer, size_t len,
		    const char **data);
	/* Whether all that has been read through a view so far was the sender's data. */
	bool (*offer_stands)(struct coll_peer *peer, const struct coll_offer *offer);

	/*
	 * Where notices can be lost, and sweeps do not find every death unasked: has those that
	 * follow look for evidence that the peer is gone.
	 */
	void (*look_for)(struct coll_peer *peer);

	/* Need look only at the awaited peers. Both return whether anything happened. */
	bool (*poll)(struct coll_transport *transport);
	/* Looks at every peer, and for those that have gone. It may make system calls. */
	bool (*sweep)(struct coll_transport *transport, uint64_t now_ms);
	/* Prepares for a sleep on wait_fd, and returns its longest safe length in ms, or -1. */
	int (*arm)(struct coll_transport *transport);
	void (*close)(struct coll_transport *transport);
};

struct coll_transport {
	const struct coll_transport_ops *ops;
	struct coll_transport_user *user;
	/* Between nodes: what others need in order to reach it, as long on all members. */
	const void *address;
	size_t address_size;
	/* The name of the provider beneath, if that is known to run on the kernel's sockets. */
	const char *socket_provider;
	size_t put_max;
	/* A larger message needs a CTS, which its receiver sends without being asked. */
	size_t eager_max;
	struct coll_list awaited;
	/* Notices that have not left yet. */
	size_t unsent;
	/* The error of what it has lately run out of, and so cannot reach new peers; or 0. */
	int shortage;
	int wait_fd; /* -1 if there is none */
};

static inline void coll_xfer_read(const struct coll_xfer *xfer, void *to, size_t offset, size_t len)
{
	if (coll_unlikely(xfer->packers))
		coll_packed_copy(xfer->packers, to, xfer->buf + offset, len);
	else if (len)
		coll_copy(to, xfer->buf + offset, len);
}

static inline void coll_peer_init(struct coll_peer *peer, struct coll_transport *transport)
{
	*peer = (struct coll_peer){ .transport = transport };
	coll_list_init(&peer->waiters);
	coll_list_init(&peer->awaited);
}

static COLL_HOT bool coll_peer_has_waiters(const struct coll_peer *peer)
{
	return !coll_list_empty(&peer->waiters);
}

/* Polls look at it from now until it has no waiters, and nothing waits to be sent to it. */
static COLL_HOT void coll_peer_await(struct coll_peer *peer)
{
	if (coll_unlikely(coll_list_empty(&peer->awaited)))
		coll_list_append(&peer->transport->awaited, &peer->awaited);
}

#endif
