/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A link moves bytes between two members. It knows nothing of groups or plans, and promises no
 * order. Its user, the engine, calls it under the domain's lock.
 *
 * A send is complete only when its data will arrive whatever this process does next, exit
 * included. That may have to wait until the receiver polls.
 *
 * A link calls its user back only from poll, tick, arm and redeem. A callback may send, notify,
 * grant, redeem and discard.
 */
#ifndef COLL_LINK_H
#define COLL_LINK_H

#include "base/list.h"
#include "base/pool.h"
#include "link/wire.h"

/* A message is cut only at multiples of this, so that no built-in element is cut in two. */
#define COLL_PIECE_ALIGN 64
#define COLL_TRADES 768
/* The shortest message that can be quicker for having been sent before. */
#define COLL_REUSE_MIN (8 * COLL_KIB)
#define COLL_MAX_NOTICE 160
#define COLL_OTHER_MESSAGE ((const void *) 1)

struct coll_link;
struct coll_meter;

/* The link owns its peers, which last as long as it does. */
struct coll_peer {
	struct coll_link *link;
	/* It has closed or died, and all that it sent has been delivered. */
	bool gone;
};

/* Data that stays with its sender until the receiver redeems or discards it. */
struct coll_loan {
	struct coll_peer *lender;
	uint64_t address, ticket;
	uint16_t id;
	uint8_t timed;
};

/* A message, or a piece of one. Its pointers hold only during the callback. */
struct coll_msg {
	const struct coll_hdr *hdr;
	const void *data;
	const struct coll_loan *loan; /* in place of data */
	uint32_t offset, len;
};

/* Where a send's data comes from, which tells whose cache it is in. */
enum coll_origin {
	/* The plan has just made it, so the sender's. */
	COLL_ORIGIN_PLAN,
	/* The caller's input, so anyone's. */
	COLL_ORIGIN_INPUT,
	/* The caller seems to have sent it before, so maybe the receiver's. */
	COLL_ORIGIN_REUSED,
	COLL_ORIGINS,
};

/* A send or a receive in progress. It is the user's, and stays put while the link holds it. */
struct coll_xfer {
	char *buf;
	size_t len;
	struct coll_peer *peer;
	/* Of the data in a send; of the GO in a receive. */
	struct coll_hdr hdr;

	/* Send: what the receiver's GO gave. */
	uint64_t cookie;
	/* Send: the peer has read every message of the collectives before hdr.seq - lag. */
	uint32_t lag;
	/* Send: this many sends, with equal content, carry the same bytes. */
	uint32_t fanout;
	uint64_t content;
	/* Send: sends of one trade cost alike. An idle sender has nothing else to do. */
	uint16_t trade;
	bool idle_sender;
	/* Send: the receiver has room for it, by credit or by a GO. */
	bool cleared;
	/* Send: an enum coll_origin. */
	uint8_t origin;
	/* Send: the receiver only copies it. */
	bool verbatim : 1;
	/* Send: the call's buffers take more than a fair share of the cache. */
	bool strains_cache : 1;
	/* Receive: buf holds an operand, so the data must land elsewhere. */
	bool occupied;
	/* The link must be able to let go of buf at any moment. */
	bool revocable;

	/* The link's own. */
	struct coll_list entry;
	size_t moved;
	uint32_t in_flight;
	uint8_t stalls;
	void *held;
	struct {
		/* The mover in use goes up to `until`; then the next takes over. */
		size_t until;
		uint8_t mover, next_mover, timed, next_timed;
		/* What its timings are for, if anything, and which way there is CMA. */
		struct coll_meter *meter;
		bool cma_way;
	} shm;
};

/* Beside 0, for done, and a negative error. */
enum coll_send_status {
	/* The link holds it, and will call `returned`. */
	COLL_SEND_PENDING = 1,
	/* The link has let go, and goes on from `moved` when it is sent again, cleared. */
	COLL_SEND_NEEDS_GO,
};

struct coll_link_user {
	/* Returns true if the user has work to do, so that the link should stop polling. */
	bool (*deliver)(struct coll_link_user *user, const struct coll_msg *msg);
	/* Bytes of a granted or redeemed receive. They may already lie in place. */
	void (*received)(struct coll_xfer *xfer, size_t offset, const void *data, size_t len);
	/* The link has let go of a pending send, or of a receive that failed or was withdrawn. */
	void (*returned)(struct coll_xfer *xfer, int status);
	/* A control message could not be sent after all. */
	void (*lost)(struct coll_link_user *user, struct coll_peer *peer,
		     const struct coll_hdr *hdr, int err);
	/* The collective that this group has reached, for headers with only its low bits. */
	uint32_t (*seq_of)(struct coll_link_user *user, uint32_t handle);
};

struct coll_link_ops {
	/* Completes the send of a whole message of at most put_max bytes, or returns false. */
	bool (*put)(struct coll_peer *peer, const struct coll_hdr *hdr, const void *buf, size_t len,
		    uint32_t lag);
	/*
	 * Optional. If the peer's next message is this whole one, takes it, and returns its data,
	 * which lasts until the link's next call. Otherwise NULL, or COLL_OTHER_MESSAGE if a poll
	 * has work.
	 */
	const void *(*take)(struct coll_peer *peer, const struct coll_hdr *hdr, size_t len);
	/* `moved` is 0 the first time. */
	int (*send)(struct coll_xfer *xfer);
	/* Sends a control message as soon as there is room. */
	int (*notify)(struct coll_peer *peer, const struct coll_hdr *hdr, const void *payload,
		      size_t len);
	/* Sends the GO for a receive. One that the sender has not asked for may get -FI_EAGAIN. */
	int (*grant)(struct coll_xfer *xfer, bool asked);
	void (*redeem)(const struct coll_msg *msg, struct coll_xfer *xfer);
	void (*discard)(const struct coll_loan *loan);
	/*
	 * Takes back a pending send or a granted receive. If false, the link still needs the buffer
	 * and will call `returned`; or, with `abandon`, it forgets the xfer and never calls back.
	 * It may still read or write an abandoned buffer until it is closed.
	 */
	bool (*withdraw)(struct coll_xfer *xfer, bool abandon);
	/* Drops the control messages that wait to go to this group of the peer. */
	void (*forget)(struct coll_peer *peer, uint32_t handle);

	/* Returns whether anything happened. */
	bool (*poll)(struct coll_link *link);
	/* Slow housekeeping, every few milliseconds. With `watch` it may make system calls. */
	bool (*tick)(struct coll_link *link, uint64_t now_ms, bool watch);
	/* Prepares for a sleep on wait_fd, and returns its longest safe length in ms, or -1. */
	int (*arm)(struct coll_link *link);
	void (*close)(struct coll_link *link);
};

struct coll_link {
	const struct coll_link_ops *ops;
	struct coll_link_user *user;
	size_t put_max;
	/* Up to this size a send needs credit or a GO. A larger one is left to the link. */
	size_t eager_max;
	/* The receiver of a larger one sends its GO without being asked. */
	bool grants_unasked;
	/* Control messages that have not left yet. */
	size_t unsent;
	int wait_fd; /* -1 if there is none */
};

#endif
