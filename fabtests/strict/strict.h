/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The objects of the strict provider, which stands in for demanding hardware in the tests and
 * aborts when its caller breaks a rule. A domain's lock guards every object opened on it.
 */
#ifndef STRICT_H
#define STRICT_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include "schedule.h"

/* Every object starts with its fid, so a fid pointer converts by a cast. */

struct strict_profile {
	const char *name;
	/* What it says of its tags, and how many bits it takes. */
	uint64_t tag_format;
	unsigned int tag_bits;
	uint32_t protocol, addr_format;
	enum fi_av_type av_type;
	/* What it demands. */
	uint64_t mode;
	int mr_mode;
	/* It takes FI_MR_LOCAL from a caller that offers it, and then keeps no cache. */
	bool accepts_local;
	bool refuses_eq;
	size_t cq_data_size, inject_size, max_msg_size, depth, name_len;
	/* Without FI_MR_LOCAL it registers a longer message's buffer itself. */
	size_t unregistered_max;
	/* An older API gets a slower path. */
	uint32_t quick_api;
	/* How the name of its domain's own functions starts. */
	const char *extension;
};

struct strict_settings {
	const struct strict_profile *profile;
	size_t seed;
	size_t max_msg_size;
	size_t depth;
	size_t fail_one_in;
};

struct strict_fabric {
	struct fid_fabric fid;
	atomic_int users;
};

struct strict_domain {
	struct fid_domain fid;
	struct strict_fabric *fabric;
	struct strict_settings settings;
	enum fi_av_type av_type;
	int mr_mode;
	bool serialized; /* the caller promised not to enter from two threads at once */
	pthread_mutex_t lock;
	bool has_thread;
	atomic_bool closing;
	pthread_t thread;
	uint64_t random;
	int users;
	struct strict_ep *endpoints;
	struct strict_region *regions;
	/* What it has registered by itself, in a ring. */
	struct iovec cached[256];
	size_t cached_count;
};

struct strict_region {
	struct fid_mr fid;
	struct strict_domain *domain;
	struct strict_region *prev, *next;
	uintptr_t start, end;
	uint64_t access;
	struct strict_ep *ep;
	bool enabled;
};

struct strict_name {
	uint64_t process, serial;
};

struct strict_av {
	struct fid_av fid;
	struct strict_domain *domain;
	int users;
	uint64_t base, stride; /* entry i has the address base + i * stride */
	size_t count;
	struct strict_av_entry {
		struct strict_name name;
		int inserts;
	} * entries;
};

struct strict_cq {
	struct fid_cq fid;
	struct strict_domain *domain;
	int users;
	size_t entry_size;
	bool can_wait;
	atomic_bool signalled;
	struct strict_op *finished;
};

struct strict_cntr {
	struct fid_cntr fid;
	struct strict_domain *domain;
	int users;
	atomic_uint_fast64_t successes, errors;
};

struct strict_header {
	struct strict_name source;
	uint64_t kind; /* FI_MSG or FI_TAGGED */
	uint64_t tag;
	uint64_t length;
	uint64_t has_data, data;
};

struct strict_message {
	struct strict_message *prev, *next;
	struct strict_header header;
	char payload[];
};

enum strict_state {
	STRICT_POSTED,
	STRICT_BEGUN, /* a send that owns its connection, or a receive that has matched */
	STRICT_FINISHED,
};

struct strict_op {
	struct strict_op *prev, *next;	     /* in the endpoint, until its completion is read */
	struct strict_op *cq_prev, *cq_next; /* in the CQ, once finished */
	struct strict_ep *ep;		     /* NULL once that has closed */
	struct strict_region *region;
	enum strict_state state;
	struct fi_cq_err_entry entry;
	bool wants_completion;
	bool directed;
	struct strict_name peer;
	uint64_t ignore;
	uint64_t checksum;
	unsigned int delay; /* rounds of progress before its next step */
	size_t sent;
	struct strict_message *message;
	bool has_data;
	/* Under FI_ASYNC_IOV, the caller's, which must not change. */
	const struct iovec *iov;
	/* An inject's data, which like any send's leaves only when the sender polls. */
	char injected[];
};

/* One direction of an endpoint. */
struct strict_queue {
	struct strict_cq *cq;
	struct strict_cntr *cntr;
	bool selective;
	uint64_t op_flags;
	size_t pending;
};

struct strict_ep {
	struct fid_ep fid;
	struct strict_domain *domain;
	struct strict_ep *prev, *next;
	struct strict_av *av;
	struct strict_queue tx, rx;
	uint64_t caps;
	bool enabled;
	bool stranded; /* an operation has lost its region */
	struct strict_name name;
	struct strict_op *ops;
	struct strict_message *unexpected;
	size_t unexpected_count;
	int listener, poller;
	struct strict_connection *outgoing, *incoming;
};

/* rules.c */
__attribute__((noreturn, format(printf, 1, 2))) void strict_breach(const char *format, ...);
#define strict_require(condition, ...) ((condition) ? (void) 0 : strict_breach(__VA_ARGS__))
void strict_lock(struct strict_domain *domain);
void strict_unlock(struct strict_domain *domain);
uint64_t strict_random(struct strict_domain *domain);
/* Whether the schedule fails this call. The domain, if there is one, is locked. */
bool strict_fails(struct strict_domain *domain);
bool strict_cuts(void);
/* A zeroed object that the domain counts as open, or NULL if the schedule fails the call. */
void *strict_open(struct strict_domain *domain, size_t size, size_t fclass, struct fi_ops *ops,
		  void *context);
void strict_close(struct strict_domain *domain, struct fid *fid, const int *users,
		  const char *what);
/* Sleeps a little. False once timeout milliseconds have passed; *waited starts at 0. */
bool strict_nap(int *waited, int timeout);
ssize_t strict_nosys(void);
int strict_tostr(const struct fid *fid, char *buf, size_t length);
bool strict_is_own(const struct fid *fid);
#define STRICT_NOSYS ((void *) strict_nosys)
#define STRICT_FI_OPS(close_fn, bind_fn, control_fn)                                      \
	{                                                                                 \
		.size = sizeof(struct fi_ops), .close = (close_fn), .bind = (bind_fn),    \
		.control = (control_fn), .ops_open = STRICT_NOSYS, .tostr = strict_tostr, \
		.ops_set = STRICT_NOSYS                                                   \
	}

const struct strict_profile *strict_profile(void);
int strict_name_write(const struct strict_profile *profile, const struct strict_name *name,
		      void *buf, size_t *length);
struct strict_name strict_name_read(const struct strict_profile *profile, const void *names,
				    size_t index);
int strict_open_extension(struct fid *fid, const char *name, uint64_t flags, void **ops,
			  void *context);
struct strict_settings strict_read_settings(void);
int strict_domain_open(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **out,
		       void *context);
int strict_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **out,
		   void *context);
int strict_av_open(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **out,
		   void *context);
int strict_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **out,
		   void *context);
int strict_cntr_open(struct fid_domain *domain, struct fi_cntr_attr *attr, struct fid_cntr **out,
		     void *context);
int strict_ep_open(struct fid_domain *domain, struct fi_info *info, struct fid_ep **out,
		   void *context);
extern struct strict_counts strict_counted;
extern struct fi_ops_mr strict_mr_ops;
extern struct fi_ops_msg strict_msg_ops;
extern struct fi_ops_tagged strict_tagged_ops;

/* All that follows is called with the domain locked. */
struct strict_name strict_av_name(const struct strict_av *av, fi_addr_t address);
struct strict_region *strict_region_for(struct strict_ep *ep, void *desc, const void *buf,
					size_t length, uint64_t access);

/* op.c */
void strict_op_start(struct strict_op *op);
void strict_op_finish(struct strict_op *op, int error);
/* Gives the context and the region back to the caller. */
void strict_op_release(struct strict_op *op);
/* Moves the endpoints that report to this CQ or counter, or all of them for NULL. */
void strict_progress(struct strict_domain *domain, const void *reader);

/* wire.c */
int strict_wire_open(struct strict_ep *ep);
void strict_wire_close(struct strict_ep *ep);
/* 0 once all of the message has left, -FI_EAGAIN until then, or another error. */
int strict_wire_send(struct strict_op *op);
/* Moves the messages that have arrived to the unexpected list. */
void strict_wire_receive(struct strict_ep *ep);

#endif
