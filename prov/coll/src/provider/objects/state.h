/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The layer's libfabric objects.
 *
 * A domain's lock guards its AVs' directories, its CQs' queues, its counters' sums and its
 * endpoints. Under FI_THREAD_DOMAIN it is taken only while a join is pending, because then the EQ,
 * which is the fabric's, may drive a endpoint from another thread. Where collectives are in use
 * the lower provider is thread safe, so calls that pass through take no lock.
 *
 * Locks are taken in this order: an EQ's `bindings_lock`, the domain's, an EQ's `events_lock`.
 */
#ifndef COLL_FID_H
#define COLL_FID_H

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
#include "transport/ofi/compat.h"
#include "transport/ofi/port.h"

struct coll_fabric {
	struct coll_object object;
	struct fid_fabric fid;
	struct fid_fabric *lower;
};

struct coll_domain {
	struct coll_object object;
	struct fid_domain fid;
	struct fid_domain *lower;
	struct coll_fabric *fabric;
	/* As the lower domain was opened. */
	struct fi_info *info;
	bool collective, always_locks, auto_progress;
	/* Progress is automatic, but not the lower provider's. */
	bool drives_lower;
	struct coll_eq *eq;

	pthread_mutex_t lock;
	_Atomic bool locking;
	size_t joins;
	/* Sources on which a thread sleeps, or may. */
	struct coll_list armed;
	/* A table, which the lock guards in every threading model. */
	struct coll_counter_work *counter_work;
};

/* What a CQ, a counter or a progress thread drives and waits for. */
struct coll_source {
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
	bool (*ready)(struct coll_source *source);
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
	struct coll_source source;
};

/* A count is the lower counter's, less what joins' messages added, plus collectives. */
struct coll_tally {
	uint64_t lower, hidden, collectives, reported;
};

struct coll_cntr {
	struct coll_object object;
	struct fid_cntr fid;
	struct fid_cntr *lower;
	/* Successes, then errors. */
	struct coll_tally tallies[2];
	/* Since it was last read. */
	bool changed;
	/* A triggered operation has named it, so collectives are added to the lower counter. */
	bool triggers;
	struct coll_source source;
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
	bool is_map, is_async;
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

/* An endpoint's collective side. Its aliases share it. */
struct coll_endpoint {
	struct coll_domain *domain;
	struct coll_cq *cqs[COLL_DIRECTIONS];
	struct coll_cntr *cntrs[COLL_DIRECTIONS];
	bool selective, enabled;
	/* The upper half of its groups' addresses. */
	fi_addr_t addr_base;
	struct coll_av *av;
	struct coll_eq *eq;
	/* Joins need completions in both directions, and this one serves those with no CQ. */
	struct coll_cq *own_cq;
	/* The CQs and counters that drive it. */
	struct coll_refs sources;
	struct coll_driver *driver;
	struct fi_info *info;
	struct coll_port port;
	struct coll_context ctx;
};

/* Also a scalable endpoint, a context, or an alias. */
struct coll_ep {
	struct coll_object object;
	struct fid_ep fid;
	struct fid_ep *lower;
	struct coll_endpoint *endpoint; /* NULL without FI_COLLECTIVE */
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
	struct coll_endpoint *endpoint; /* NULL once its endpoint is closed */
	/* Its join's event, while that waits in the EQ. */
	struct coll_list event;
	struct coll_fault fault;
	struct coll_membership membership;
};

#define coll_wrapper(pointer, type) coll_container(pointer, struct type, fid)

static inline struct fid_ep *coll_lower_ep(struct fid_ep *ep)
{
	return coll_wrapper(ep, coll_ep)->lower;
}

static inline uint64_t coll_op_flags(struct fid_ep *ep, enum coll_direction direction)
{
	return coll_wrapper(ep, coll_ep)->op_flags[direction];
}

/* domain.c */
int coll_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
		     uint64_t flags, void *context);
void coll_domain_unlock(struct coll_domain *domain);

/* Returns what coll_domain_leave needs. Acquire: pairs with the store in coll_domain_unlock. */
static COLL_HOT bool coll_domain_enter(struct coll_domain *domain)
{
	if (coll_likely(!atomic_load_explicit(&domain->locking, memory_order_acquire)))
		return false;
	pthread_mutex_lock(&domain->lock);
	return true;
}

static COLL_HOT void coll_domain_leave(struct coll_domain *domain, bool locked)
{
	if (coll_unlikely(locked))
		coll_domain_unlock(domain);
}

/* getinfo.c, info.c */
int coll_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		 const struct fi_info *hints, struct fi_info **info);
/* A copy of the caller's hints or info, as the lower provider should see it. */
struct fi_info *coll_info_lower(const struct fi_info *info, bool collective);
/* The same of a context's fi_tx_attr or fi_rx_attr, made in `copy`. NULL stays NULL. */
#define COLL_CONTEXT_ATTR_LOWER(attr, copy) \
	((attr) ? ((copy) = *(attr), (copy).caps &= ~FI_COLLECTIVE, &(copy)) : NULL)
/* For a lower provider that the layer's thread drives. */
void coll_info_make_manual(struct fi_info *lower);
/* Turns a lower provider's answer into the layer's. Returns false if it cannot be used. */
bool coll_info_raise(struct fi_info *info, const struct fi_info *hints, bool collective);
/* Returns whether the layer's name was in the list, from which it is taken out. */
bool coll_name_strip(char *names, const char *separators);

/* fabric.c, and the openers in each object's file */
int coll_fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context);
int coll_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **eq,
		 void *context);
int coll_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **av,
		 void *context);
int coll_av_set_open(struct fid_av *av, struct fi_av_set_attr *attr, struct fid_av_set **set,
		     void *context);
int coll_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **cq,
		 void *context);
int coll_cntr_open(struct fid_domain *domain, struct fi_cntr_attr *attr, struct fid_cntr **cntr,
		   void *context);
int coll_ep_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
		 uint64_t flags, void *context);
/* Wraps what the lower provider opened with status `ret`, or closes it if that fails. */
int coll_ep_wrap(struct coll_object *parent, struct coll_domain *domain, int ret,
		 struct fid_ep *lower, struct fid_ep **ep, void *context);
/* Takes the op_flags of those attributes that are not NULL. */
void coll_ep_note_flags(struct fid_ep *ep, const struct fi_tx_attr *tx,
			const struct fi_rx_attr *rx);
extern struct fi_ops_cq coll_plain_cq_ops;
extern struct fi_ops_cntr coll_plain_cntr_ops;
extern struct fi_ops_mr coll_mr_ops;
extern struct fi_ops_msg coll_msg_ops;
extern struct fi_ops_tagged coll_tagged_ops;
extern struct fi_ops_rma coll_rma_ops;
extern struct fi_ops_atomic coll_atomic_ops;
extern struct fi_ops_cm coll_cm_ops;
extern struct fi_ops_collective coll_collective_ops;

/* waitset.c, pollset.c. A member's `waitset` is set by the first, and left with the second. */
int coll_waitset_open(struct fid_fabric *fabric, struct fi_wait_attr *attr,
		      struct fid_wait **waitset);
int coll_waitset_lower(enum fi_wait_obj wait_obj, struct fid_wait **wait_set,
		       struct coll_waitset **waitset);
int coll_waitset_enter(struct coll_waitset *waitset, struct coll_waiter *member);
void coll_waitset_leave(struct coll_waitset *waitset, struct coll_waiter *member);
struct coll_waiter *coll_waitset_waiter(struct fid *fid);
int coll_pollset_open(struct fid_domain *domain, struct fi_poll_attr *attr,
		      struct fid_poll **pollset);

/* source.c. All but the first three need the domain entered. */
int coll_source_open(struct coll_source *source, struct coll_domain *domain,
		     enum fi_wait_obj wait_obj, struct fid *lower, struct coll_waitset *waitset);
void coll_source_close(struct coll_source *source);
/* NULL unless the fid is a CQ or a counter. */
struct coll_source *coll_source_of(struct fid *fid);
void coll_domain_wake(struct coll_domain *domain);

/* Something has changed that a sleeping thread's preparations did not allow for. */
static COLL_HOT void coll_domain_stir(struct coll_domain *domain)
{
	if (coll_unlikely(!coll_list_empty(&domain->armed)))
		coll_domain_wake(domain);
}

/* cq_queue.c */
bool coll_cq_grow(struct coll_cq *cq);
void coll_cq_discard(struct coll_cq *cq);
/* Moves the lower CQ's entries to the context or to the queue. Returns whether there were any. */
bool coll_cq_drain(struct coll_cq *cq);
/* Takes the layer's own out of entries that were read. Returns how many are left. */
size_t coll_cq_filter(struct coll_cq *cq, char *entries, fi_addr_t *sources, size_t count);
void coll_cq_push_fault(struct coll_cq *cq, void *context, const struct coll_fault *fault);
/* Hands over err_data as fi_cq_readerr and fi_eq_readerr do. */
void coll_give_error_data(uint32_t api_version, void *data, size_t size, bool is_text,
			  void **err_data, size_t *err_data_size);

static COLL_HOT bool coll_cq_reserve(struct coll_cq *cq)
{
	if (coll_unlikely(cq->tail - cq->head + cq->reserved > cq->mask) && !coll_cq_grow(cq))
		return false;
	cq->reserved++;
	return true;
}

/* cntr.c */
void coll_cntr_count_collective(struct coll_cntr *cntr, bool failed);
/* Returns the lower counter, for triggered operations, and how far that is ahead of this one. */
struct fid_cntr *coll_cntr_lend(struct fid_cntr *cntr, uint64_t *lead);

/* eq.c */
int coll_eq_attach(struct coll_eq *eq, struct coll_refs *list, void *item);
void coll_eq_detach(struct coll_eq *eq, struct coll_refs *list, void *item);
void coll_eq_post(struct coll_eq *eq, struct coll_mc *mc);
void coll_eq_retract(struct coll_eq *eq, struct coll_mc *mc);

/* endpoint.c */
int coll_endpoint_open(struct coll_domain *domain, struct fi_info *lower_info,
		       struct coll_endpoint **endpoint);
int coll_endpoint_check_bind(const struct coll_endpoint *endpoint, struct fid *fid);
int coll_endpoint_bind(struct coll_endpoint *endpoint, struct fid *fid, uint64_t flags);
int coll_endpoint_enable(struct coll_ep *ep);
/* Before the lower endpoint is closed, and after. */
void coll_endpoint_quiesce(struct coll_endpoint *endpoint);
void coll_endpoint_close(struct coll_endpoint *endpoint);
bool coll_endpoint_drain(struct coll_endpoint *endpoint);
bool coll_endpoint_drive_joins(struct coll_endpoint *endpoint);

static COLL_HOT bool coll_endpoint_has_join_work(const struct coll_endpoint *endpoint)
{
	return coll_context_busy(&endpoint->ctx) || !coll_list_empty(&endpoint->port.backlog);
}

/* driver.c */
int coll_driver_start(struct coll_endpoint *endpoint);
void coll_driver_stop(struct coll_endpoint *endpoint);

/* mc.c */
int coll_mc_join(struct coll_ep *ep, const struct fi_collective_addr *addr, uint64_t flags,
		 struct fid_mc **mc, void *context);
int coll_mc_shrink(struct fid_mc *parent, uint64_t flags, struct fid_mc **mc, void *context);
int coll_mc_duplicate(struct fid_mc *parent, uint64_t flags, struct fid_mc **mc, void *context);
int coll_mc_split(struct fid_mc *parent, int color, int key, uint64_t flags, struct fid_mc **mc,
		  void *context);
void coll_mc_join_ended(struct coll_membership *membership, const struct coll_fault *fault);
void coll_mc_orphan(struct coll_membership *membership);
/* NULL, with a warning, unless it is the layer's and its endpoint is open. */
struct coll_mc *coll_mc_check(struct fid_mc *mc);

static COLL_HOT struct coll_membership *coll_endpoint_membership(struct coll_endpoint *endpoint,
								 fi_addr_t addr)
{
	struct coll_group *group = coll_engine_group(&endpoint->ctx.engine, (uint32_t) addr);

	return group && addr >> 32 == endpoint->addr_base >> 32
		       ? coll_container(group, struct coll_membership, group)
		       : NULL;
}

/* tagged.c */
int coll_refuse_tag(void);

/* query.c, ext.c */
int coll_query_collective(struct fid_domain *domain, enum fi_collective_op collective,
			  struct fi_collective_attr *attr, uint64_t flags);
int coll_ext_open(struct fid *fid, const char *name, uint64_t flags, void **ops, void *context);

#endif
