/* SPDX-License-Identifier: BSD-2-Clause */
/* The ofi transport and its peers. The context's lock guards them. */
#ifndef COLL_OFI_STATE_H
#define COLL_OFI_STATE_H

#include <rdma/fi_tagged.h>

#include "base/hash.h"
#include "transport/ofi/address.h"
#include "transport/ofi/port.h"
#include "transport/transport.h"

#define COLL_NOTICE_LIFE_MS 3000

/*
 * A slot's purpose. Its owner is the peer of a notice, the slot itself for a batch, or else the
 * xfer; NULL if none waits. A send that waits only for its receipt stays on the port's `posted`
 * list, but is not `posted`.
 */
enum coll_ofi_purpose {
	COLL_PIECE = 1,
	COLL_BATCH,
	COLL_NOTICE,
	COLL_RECEIPT,
	COLL_GREETING,
	/* A whole message, in a buffer of its own. */
	COLL_WHOLE,
	/* Its receive once withdrawn (sink.h), and that while it is being cancelled for good. */
	COLL_SINK,
	COLL_RETIRED,
};

struct coll_ofi_peer {
	struct coll_peer base;
	/* FI_ADDR_NOTAVAIL once a new process has its name. */
	fi_addr_t addr;
	/* Bytes ever sent to it, how many it is known to have read, and where our mark stands. */
	uint64_t sent, read, marked;
	/* Our latest mark, and the latest of its own that we have read; 0 before the first. */
	uint8_t mark, echo;
	bool awaits_echo;
	/* A greeting is on its way. */
	bool is_greeted;
	uint32_t direct_sends;

	/* The transport's `polls` when data last left for it. */
	uint64_t sent_at_poll;
	/* Sends that are held for a batch; and its entry in `holding`. */
	struct coll_list held, holding;

	/* Its entry in `sought` or `absent`; and since when it has been in the second. */
	struct coll_list watched;
	uint64_t absent_ms;
	/* Slots name it. Only a trim keeps these up to date. */
	bool has_sends, has_receives;
	/* The transport's `polls` when it was taken out of the AV; or 0. */
	uint64_t removed_at_poll;

	struct coll_list entry;
	/* By the lower endpoint's name, until a new process has that. */
	UT_hash_handle hh;
	struct coll_ofi_address address;
};

struct coll_ofi {
	struct coll_transport base;
	struct coll_port port;
	/* Mailboxes that were read, and are posted again off the latency path. */
	struct coll_list spent;
	/* Peers with held sends, and receives whose receipts could not be sent yet. */
	struct coll_list holding, unanswered;
	/* Counts from 1; and its value at the last that left the CQ empty. */
	uint64_t polls, drained_at_poll;
	size_t inject_size;
	/* An inject is in its receiver's queue by the time that the call returns. */
	bool injects_arrive;
	bool uses_receipts;
	/* The tag bits that the short form may use; 0 if there is none. */
	uint64_t short_mask;
	/* Every message to a mailbox has tag 0, and what would be its tag is its CQ data. */
	bool one_tag;
	uint64_t last_cookie;
	size_t direct_count, direct_max, sink_count;

	/* Of the process that opened it, whose connections a child shares. */
	pid_t pid;
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_av *av;
	struct fid_cq *cq;
	struct coll_list peers;
	struct coll_ofi_peer *by_name;
	/* Peers to look for; and those that were not there, whose last messages may still come. */
	struct coll_list sought, absent;
	/* When the listener was last asked whether it starves. */
	uint64_t starvation_ms;
	union coll_ofi_any_address own;
};

static inline struct coll_ofi *coll_ofi_of(struct coll_transport *ofi)
{
	return coll_container(ofi, struct coll_ofi, base);
}

static inline size_t coll_ofi_name_size(const struct coll_ofi *ofi)
{
	return ofi->base.address_size - sizeof(struct coll_ofi_address);
}

static inline size_t coll_ofi_return_address_size(const struct coll_ofi *ofi)
{
	return sizeof(uint64_t) + ofi->base.address_size;
}

static inline struct coll_ofi_peer *coll_ofi_peer_of(struct coll_peer *peer)
{
	return coll_container(peer, struct coll_ofi_peer, base);
}

#endif
