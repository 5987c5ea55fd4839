/* SPDX-License-Identifier: BSD-2-Clause */
/* The thread that drives an endpoint under FI_PROGRESS_AUTO. */
#include "provider/progress/thread.h"

#include <signal.h>

#include "provider/collective/drain.h"
#include "provider/objects/lock.h"
#include "provider/progress/poller.h"

/* How often an idle endpoint's CQs are read, for other members' probes. */
#define IDLE_MS 50
/* And how often where the lower provider has no other progress. */
#define DRIVING_MS 4

struct coll_progress_thread {
	struct coll_poller poller;
	struct coll_collective_ep *endpoint;
	pthread_t id;
	_Atomic bool stopping;
};

static bool is_stopping(struct coll_poller *poller)
{
	return coll_container(poller, struct coll_progress_thread, poller)->stopping;
}

static ssize_t drive_once(void *arg, bool *moved)
{
	struct coll_progress_thread *thread = arg;
	bool locked = coll_domain_enter(thread->poller.domain), yield;
	struct coll_survey survey;

	*moved = coll_poller_drive(&thread->poller);
	survey = coll_poller_survey(&thread->poller);

	yield = coll_poller_should_yield(&thread->poller, &survey);
	coll_domain_leave(thread->poller.domain, locked);
	if (yield)
		sched_yield();

	return thread->stopping ? 0 : -FI_EAGAIN;
}

static void *run(void *arg)
{
	struct coll_progress_thread *thread = arg;
	struct coll_domain *domain = thread->poller.domain;

	while (coll_waiter_wait(&thread->poller.waiter, domain->drives_lower ? DRIVING_MS : IDLE_MS,
				drive_once, thread)) {
		bool locked = coll_domain_enter(domain);

		coll_drain_cqs(thread->endpoint);
		coll_domain_leave(domain, locked);
	}
	return NULL;
}

static void destroy(struct coll_progress_thread *thread)
{
	coll_list_remove(&thread->poller.armed);
	coll_waiter_close(&thread->poller.waiter);
	free(thread->poller.endpoints.items);
	free(thread);
}

/* The domain is entered. The thread takes no signals, which are the program's. */
int coll_progress_thread_start(struct coll_collective_ep *endpoint)
{
	struct coll_progress_thread *thread = calloc(1, sizeof(*thread));
	sigset_t all, before;
	int ret;

	if (!thread)
		return -FI_ENOMEM;
	thread->endpoint = endpoint;
	thread->poller.ready = is_stopping;
	ret = coll_poller_open(&thread->poller, endpoint->domain, FI_WAIT_FD, NULL, NULL);
	if (!ret)
		ret = coll_refs_add(&thread->poller.endpoints, endpoint);
	if (!ret) {
		sigfillset(&all);
		pthread_sigmask(SIG_SETMASK, &all, &before);
		ret = -pthread_create(&thread->id, NULL, run, thread);
		pthread_sigmask(SIG_SETMASK, &before, NULL);
	}
	if (ret)
		destroy(thread);
	else
		endpoint->thread = thread;
	return ret;
}

void coll_progress_thread_stop(struct coll_collective_ep *endpoint)
{
	struct coll_progress_thread *thread = endpoint->thread;
	bool locked;

	if (!thread)
		return;
	thread->stopping = true;
	coll_waiter_kick(&thread->poller.waiter);
	pthread_join(thread->id, NULL);
	locked = coll_domain_enter(endpoint->domain);
	destroy(thread);
	endpoint->thread = NULL;
	coll_domain_leave(endpoint->domain, locked);
}
