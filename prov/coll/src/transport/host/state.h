/* SPDX-License-Identifier: BSD-2-Clause */
/* The host transport. The context's lock guards all but what `done` touches. */
#ifndef COLL_HOST_STATE_H
#define COLL_HOST_STATE_H

#include <stdatomic.h>

#include "transport/transport.h"

#define COLL_HOST_MAILBOX_TAG 0
/* With its own header, a host that sends up to 64 KiB at once still does. */
#define COLL_HOST_FRAME_SIZE (64 * COLL_KIB - 256)
#define COLL_HOST_TAG_WORDS ((OFI_COLL_MAX_HOST_TAG + 1) / 64)

enum coll_host_purpose {
	/* A receive from any rank, which is posted again and again; and a send to one. */
	COLL_HOST_MAILBOX,
	COLL_HOST_FRAME,
	/* A whole message, under a tag that its receiver has chosen. */
	COLL_HOST_DIRECT_SEND,
	COLL_HOST_DIRECT_RECV,
};

struct coll_host_peer {
	struct coll_peer base;
	/* The frame that waits for the next poll, or NULL. */
	struct coll_host_op *batch;
	/* When the host first said that it is dead, or 0; and when it was last looked for. */
	uint64_t absent_ms, looked_ms;
};

struct coll_host_op {
	struct ofi_coll_transfer transfer;
	struct coll_host *host;
	struct coll_list entry;
	enum coll_host_purpose purpose;
	struct coll_host_peer *peer;
	int tag;
	char *buf;
	/* `room` is that of a buffer from the pool, or 0 for the caller's. */
	size_t len, room;
	/* The transfers that end with it. */
	struct coll_list xfers;
	/* It counts as unsent; or it was taken back. */
	bool is_notice, withdrawn;

	/* `done` sets these, and releases them with the flag or with the list. */
	int error;
	atomic_bool ended;
	struct coll_host_op *next_ended;
};

struct coll_host {
	struct coll_transport base;
	struct ofi_coll_host calls;
	void *context;
	struct coll_pool *pool;
	uint32_t rank, size;
	/* What the host has; batches; and mailboxes that it has yet to be given. */
	struct coll_list posted, batches, spent;
	/* Newest first. */
	struct coll_host_op *_Atomic ended;
	/* Peers that are absent, but not yet gone. */
	uint32_t absent;
	uint32_t last_tag;
	uint64_t tags_in_use[COLL_HOST_TAG_WORDS];
	struct coll_host_peer peers[];
};

static inline struct coll_host *coll_host_of(struct coll_transport *host)
{
	return coll_container(host, struct coll_host, base);
}

static inline struct coll_host_peer *coll_host_peer_of(struct coll_peer *peer)
{
	return coll_container(peer, struct coll_host_peer, base);
}

#endif
