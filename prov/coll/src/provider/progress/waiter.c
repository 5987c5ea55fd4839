/* SPDX-License-Identifier: BSD-2-Clause */
/* The sleep behind every blocking call, and behind FI_WAIT_FD. */
#include "provider/progress/waiter.h"

#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "provider/objects/object.h"

/* About what going to sleep and being woken would cost. */
#define SPIN_NS 50000
/* Two threads that share a waiter can take each other's kick. */
#define LONGEST_SLEEP_MS 100
/* Wakings in vain, beyond two for every slice, after which it sleeps in slices. */
#define FALSE_ALARMS 32

bool coll_waiter_watch(struct coll_waiter *waiter, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return waiter->epoll_fd >= 0 &&
	       (!epoll_ctl(waiter->epoll_fd, EPOLL_CTL_ADD, fd, &event) || errno == EEXIST);
}

int coll_waiter_open(struct coll_waiter *waiter, enum fi_wait_obj wait_obj,
		     struct fid_fabric *lower_fabric, bool descriptors_wake, struct fid *lower)
{
	int fd, ret;

	waiter->epoll_fd = waiter->event_fd = -1;
	waiter->timer_fd = -1;
	waiter->lower_fabric = lower_fabric;
	waiter->lower = lower;
	if (wait_obj == FI_WAIT_NONE)
		return 0;
	waiter->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	waiter->event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (waiter->event_fd < 0 || !coll_waiter_watch(waiter, waiter->event_fd)) {
		ret = errno;
		coll_waiter_close(waiter);
		return COLL_REFUSE(ret, FI_LOG_CORE, "cannot make a wait object: %s",
				   strerror(ret));
	}
	waiter->exported = wait_obj == FI_WAIT_FD;
	waiter->lower_has_fd = waiter->exported && lower && descriptors_wake &&
			       !fi_control(lower, FI_GETWAIT, &fd) && coll_waiter_watch(waiter, fd);
	return 0;
}

void coll_waiter_close(struct coll_waiter *waiter)
{
	const int fds[] = { waiter->epoll_fd, waiter->event_fd, waiter->timer_fd };

	for (size_t i = 0; i < coll_countof(fds); i++) {
		if (fds[i] >= 0)
			close(fds[i]);
	}
	waiter->epoll_fd = waiter->event_fd = -1;
	waiter->timer_fd = -1;
}

void coll_waiter_kick(struct coll_waiter *waiter)
{
	if (waiter->event_fd >= 0)
		eventfd_write(waiter->event_fd, 1);
}

/* Old kicks are cleared first, so that none that comes during the checks is lost. */
int coll_waiter_arm(struct coll_waiter *waiter)
{
	eventfd_t kicks;

	if (waiter->event_fd < 0)
		return coll_shorter_wait(waiter->arm(waiter), COLL_SLICE_MS);
	eventfd_read(waiter->event_fd, &kicks);
	return waiter->arm(waiter);
}

static int prepare(struct coll_waiter *waiter)
{
	int limit_ms = coll_waiter_arm(waiter), ret = -FI_ENOSYS;

	if (!waiter->lower || !limit_ms)
		return limit_ms;
	if (waiter->lower_has_fd)
		ret = fi_trywait(waiter->lower_fabric, &waiter->lower, 1);
	return ret == -FI_EAGAIN ? 0 : coll_shorter_wait(limit_ms, ret ? COLL_SLICE_MS : -1);
}

static void set_timer(struct coll_waiter *waiter, int ms)
{
	struct itimerspec when = { 0 };

	if (ms > 0)
		when.it_value = (struct timespec){ ms / 1000, ms % 1000 * 1000000L };
	if (waiter->timer_fd >= 0)
		timerfd_settime(waiter->timer_fd, 0, &when, NULL);
}

static void doze(struct coll_waiter *waiter, int most_ms, bool deaf)
{
	int ms = coll_shorter_wait(prepare(waiter), coll_shorter_wait(most_ms, LONGEST_SLEEP_MS));
	struct epoll_event event;

	set_timer(waiter, -1);
	if (deaf)
		poll(NULL, 0, COLL_SLICE_MS);
	else if (!ms)
		sched_yield();
	else if (waiter->epoll_fd >= 0)
		epoll_wait(waiter->epoll_fd, &event, 1, ms);
	else
		poll(NULL, 0, ms);
	if (waiter->awake)
		waiter->awake(waiter);
}

ssize_t coll_waiter_wait(struct coll_waiter *waiter, int timeout_ms, coll_attempt_fn attempt,
			 void *arg)
{
	uint64_t start_ns = 0, moved_ns = 0, dozes = 0;

	for (;;) {
		bool moved = false;
		ssize_t ret = attempt(arg, &moved);
		uint64_t now_ns, waited_ms;

		if (ret != -FI_EAGAIN)
			return ret;
		now_ns = coll_now_ns();
		if (!start_ns)
			start_ns = moved_ns = now_ns;
		waited_ms = (now_ns - start_ns) / 1000000;
		if (timeout_ms >= 0 && waited_ms >= (uint64_t) timeout_ms)
			return -FI_EAGAIN;
		if (moved) {
			moved_ns = now_ns;
			dozes = 0;
		} else if (now_ns - moved_ns >= SPIN_NS) {
			/* Some lower descriptors stay readable for good, and are then of no use. */
			doze(waiter, timeout_ms < 0 ? -1 : timeout_ms - (int) waited_ms,
			     ++dozes >
				     FALSE_ALARMS + (now_ns - moved_ns) / (COLL_SLICE_MS * 500000));
		}
	}
}

static int need_timer(struct coll_waiter *waiter)
{
	int none = -1, timer;

	if (waiter->timer_fd >= 0)
		return 0;
	timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (timer < 0)
		return -errno;
	if (!coll_waiter_watch(waiter, timer)) {
		close(timer);
		return -FI_ENOMEM;
	}
	if (!atomic_compare_exchange_strong(&waiter->timer_fd, &none, timer))
		close(timer);
	return 0;
}

/* The caller is to sleep on the lower provider's own object, which the layer cannot wake. */
static int trywait_lower(struct coll_waiter *waiter)
{
	int ms = waiter->event_fd < 0 ? -1 : coll_waiter_arm(waiter);

	if (ms >= 0 && ms <= COLL_SLICE_MS)
		return -FI_EAGAIN;
	return waiter->lower ? fi_trywait(waiter->lower_fabric, &waiter->lower, 1) : -FI_ENOSYS;
}

int coll_waiter_trywait(struct coll_waiter *waiter)
{
	int ret, ms;

	if (!waiter->exported)
		return trywait_lower(waiter);
	ret = need_timer(waiter);
	if (ret)
		return ret;
	ms = prepare(waiter);
	set_timer(waiter, ms);
	return ms ? 0 : -FI_EAGAIN;
}

int coll_waiter_control(struct coll_waiter *waiter, struct fid *fid, int command, void *arg)
{
	if (command != FI_GETWAIT || !waiter->exported)
		return coll_object_control(fid, command, arg);
	if (!arg)
		return COLL_REFUSE_NULL(FI_LOG_CORE);
	*(int *) arg = waiter->epoll_fd;
	return 0;
}
