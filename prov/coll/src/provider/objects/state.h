/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The types of the layer's libfabric objects. Their functions are in each unit's own header.
 *
 * A domain's lock guards its AVs' directories, its CQs' queues, its counters' sums and its
 * endpoints. Under FI_THREAD_DOMAIN it is taken only while a join is pending, because then the EQ,
 * which is the fabric's, may drive an endpoint from another thread. Where collectives are in use
 * the lower provider is thread safe, so calls that pass through take no lock.
 *
 * Locks are taken in this order: an EQ's `bindings_lock`, the domain's, an EQ's `events_lock`.
 */
#ifndef COLL_PROVIDER_STATE_H
#define COLL_PROVIDER_STATE_H

#include <pthread.h>

#include <rdma/fi_atomic.h>
#include <rdma/fi_ext_coll.h>
#include <rdma/fi_tagged.h>

#include "base/patience.h"
#include "engine/engine.h"
#include "group/context.h"
#include "group/set.h"
#include "provider/objects/object.h"
#include "provider/progress/waiter.h"
#include "transport/ofi/address.h"
#include "transport/ofi/compat.h"
#include "transport/ofi/port.h"
#include "transport/shm/mailbox.h"

struct coll_fabric {
	struct coll_object object;
	struct fid_fabric fid;
	struct fid_fabric *lower;
	bool descriptors_wake;
};

struct coll_domain {
	struct coll_object object;
	struct fid_domain fid;
	struct fid_domain *lower;
	struct coll_fabric *fabric;
	/* As the lower domain was opened. */
	struct fi_info *info;
	/* The bit that marks joins' messages. */
	uint64_t join_tag;
	bool collective, always_locks, auto_progress;
	/* Progress is automatic, but not the lower provider's. */
	bool drives_lower;
	struct coll_eq *eq;

	pthread_mutex_t lock;
	_Atomic bool locking;
	size_t joins;
	/* Pollers on which a thread sleeps, or may. */
	struct coll_list armed;
	/* A table, which the lock guards in every threading model. */
	struct coll_counter_work *counter_work;
};

/* What a CQ, a counter or a progress thread drives and waits for. */
struct coll_poller {
	struct coll_domain *domain;
	struct coll_refs endpoints;
	/* Reads since the lower object was last polled, and when that was. */
	uint32_t skips;
	uint64_t polled_ms;
	struct coll_patience patience;

	struct coll_waiter waiter;
	struct coll_list armed;
	uint32_t sleepers;
	/* How many transports the waiter is known to watch. */
	size_t watched;
	/* Whether there is news that a sleep would miss. */
	bool (*ready)(struct coll_poller *poller);
	struct coll_waitset *waitset;
};

struct coll_cq {
	struct coll_object object;
	struct fid_cq fid;
	struct fid_cq *lower;
	size_t entry_size;
	bool has_sources;

	/* Collectives' completions, and the caller's own that were read in looking for joins'. */
	struct coll_cq_entry *ring;
	uint32_t mask, head, tail;
	/* Places promised to pending collectives. */
	uint32_t reserved;
	/* The err_data of the last error that was read. */
	void *lent_error;
	/* fi_cq_signal ends the next blocking read, and keeps one sleep from starting. */
	_Atomic bool signaled, kicked;
	struct coll_poller poller;
};

/* A count is the lower counter's, less what joins' messages added, plus collectives. */
struct coll_cntr_tally {
	uint64_t lower, hidden, collectives, reported;
};

struct coll_cntr {
	struct coll_object object;
	struct fid_cntr fid;
	struct fid_cntr *lower;
	/* Successes, then errors. */
	struct coll_cntr_tally tallies[2];
	/* Since it was last read. */
	bool changed;
	/* A triggered operation has named it, so collectives are added to the lower counter. */
	bool triggers;
	/* It counts an endpoint's sends or receives, and so the lower one counts joins' too. */
	bool sees_joins;
	/* What triggers then wait on: a lower counter that only the layer moves. Or NULL. */
	struct fid_cntr *gate;
	uint64_t gate_counts[2];
	struct coll_poller poller;
};

struct coll_eq {
	struct coll_object object;
	struct fid_eq fid;
	struct fid_eq *lower; /* NULL if the lower provider has none */
	struct coll_waiter waiter;
	struct coll_waitset *waitset;

	pthread_mutex_t bindings_lock;
	struct coll_refs endpoints;
	/* Objects that the lower EQ's entries may name. */
	struct coll_refs objects;

	pthread_mutex_t events_lock;
	struct coll_list events;
	char lent_error[COLL_FAULT_TEXT];
};

struct coll_av {
	struct coll_object object;
	struct fid_av fid;
	struct fid_av *lower;
	struct coll_domain *domain;
	struct coll_eq *eq;
	bool is_map, is_async, takes_pointers;
	struct coll_directory directory;
	struct coll_list sets;
	/* The layer's arrays that an insertion with FI_EVENT may yet write to. */
	struct coll_list lent;
};

struct coll_av_set {
	struct coll_object object;
	struct fid_av_set fid;
	struct coll_av *av;
	struct coll_list entry;
	struct coll_set set;
	fi_addr_t addr;
	size_t key_size;
	uint8_t key[];
};

enum coll_direction {
	COLL_TX,
	COLL_RX,
	COLL_DIRECTIONS
};

/* What FI_COLLECTIVE adds to a coll_ep: its part of the core. Its aliases share it. */
struct coll_collective_ep {
	struct coll_domain *domain;
	struct coll_cq *cqs[COLL_DIRECTIONS];
	struct coll_cntr *cntrs[COLL_DIRECTIONS];
	bool selective, enabled;
	/* Joins send from another lower endpoint, which the caller's counters do not see. */
	bool has_own_sender;
	/* One of its counters has a gate, which every read has to keep up to date. */
	bool feeds_gates;
	/* The upper half of its groups' addresses. */
	fi_addr_t addr_base;
	struct coll_av *av;
	struct coll_eq *eq;
	/* Joins need completions in both directions, and this one serves those with no CQ. */
	struct coll_cq *own_cq;
	/* The CQs and counters that drive it. */
	struct coll_refs pollers;
	struct coll_progress_thread *thread;
	struct fi_info *info;
	/* Hands the context what has come for it; and reads its lower CQs for that, if asked. */
	bool (*poll_bootstrap)(struct coll_collective_ep *endpoint, bool lower_too);
	struct coll_port port;
	/* See nearby.h. The last is why it cannot take a message, or 0. */
	struct coll_mailbox nearby;
	uint64_t nearby_scope;
	int nearby_shortage;
	struct coll_context ctx;
	/* Once it is enabled. */
	size_t name_len;
	_Alignas(uint64_t) char name[COLL_MAX_NAME];
};

/* The caller's fid_ep: an endpoint, a scalable endpoint, a context or an alias. */
struct coll_ep {
	struct coll_object object;
	struct fid_ep fid;
	struct fid_ep *lower;
	struct coll_collective_ep *collective; /* NULL without FI_COLLECTIVE */
	bool is_alias;
	/* Of the calls that take none. */
	uint64_t op_flags[COLL_DIRECTIONS];
	struct coll_domain *domain;
	struct coll_refs bound;
	/* Of a scalable endpoint: sockets reads it again for each context. */
	struct fi_info *lower_info;
};

struct coll_mc {
	struct coll_object object;
	struct fid_mc fid;
	struct coll_collective_ep *endpoint; /* NULL once its endpoint is closed */
	/* Its join's event, while that waits in the EQ. */
	struct coll_list event;
	/* Has a cause if its join failed. */
	struct coll_error error;
	struct coll_membership membership;
};

#define coll_wrapper(pointer, type) coll_container(pointer, struct type, fid)

#endif
