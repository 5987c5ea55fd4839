/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How a thread sleeps on a CQ, counter or EQ: on one epoll set, of the lower object's descriptor,
 * the transports' descriptors, and an eventfd for other threads.
 */
#ifndef COLL_WAITER_H
#define COLL_WAITER_H

#include <stdatomic.h>

#include <rdma/fi_eq.h>

#include "base/list.h"

/* The length of a sleep where something has no descriptor. */
#define COLL_SLICE_MS 1

struct coll_waiter {
	/* All -1 for an object with no way to wait. The first fi_trywait makes the timer. */
	int epoll_fd, event_fd;
	_Atomic int timer_fd;
	struct fid_fabric *lower_fabric;
	struct fid *lower;
	/* The set is the caller's FI_WAIT_FD even where the lower object keeps its own back. */
	bool exported, lower_has_fd;

	/* Prepares for a sleep, and returns its longest safe length in ms, or -1. */
	int (*arm)(struct coll_waiter *waiter);
	/* After a sleep of this thread's own. It may be NULL. */
	void (*awake)(struct coll_waiter *waiter);
};

/* Tries once, without blocking. It returns -FI_EAGAIN to go on, and tells if anything happened. */
typedef ssize_t (*coll_attempt_fn)(void *arg, bool *moved);

/* `wait_obj` is what the lower object was opened with. The caller sets `arm` and `awake`. */
int coll_waiter_open(struct coll_waiter *waiter, enum fi_wait_obj wait_obj,
		     struct fid_fabric *lower_fabric, bool descriptors_wake, struct fid *lower);
void coll_waiter_close(struct coll_waiter *waiter);
/* Adding a descriptor twice does no harm. Returns whether it is in the set. */
bool coll_waiter_watch(struct coll_waiter *waiter, int fd);
/* Needs no lock. */
void coll_waiter_kick(struct coll_waiter *waiter);

/* Clears old kicks and arms it, leaving the lower object aside. */
int coll_waiter_arm(struct coll_waiter *waiter);
/* Spins briefly, then sleeps between attempts. -FI_EAGAIN after the timeout. */
ssize_t coll_waiter_wait(struct coll_waiter *waiter, int timeout_ms, coll_attempt_fn attempt,
			 void *arg);
/* fi_trywait and fi_control for the object. */
int coll_waiter_trywait(struct coll_waiter *waiter);
int coll_waiter_control(struct coll_waiter *waiter, struct fid *fid, int command, void *arg);

/* The shorter of two limits, either of which may be -1. */
static inline int coll_shorter_wait(int a, int b)
{
	return (int) MIN((unsigned int) a, (unsigned int) b);
}

#endif
