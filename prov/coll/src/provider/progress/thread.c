/* SPDX-License-Identifier: BSD-2-Clause */
/* The thread that drives an endpoint under FI_PROGRESS_AUTO. */
#include <signal.h>

#include "provider/progress/poller.h"

/* How often an idle endpoint's CQs are read, for other members' probes. */
#define IDLE_MS 50
/* And how often where the lower provider has no other progress. */
#define DRIVING_MS 4

struct coll_driver {
	struct coll_source source;
	struct coll_endpoint *endpoint;
	pthread_t thread;
	_Atomic bool stopping;
};

static bool is_stopping(struct coll_source *source)
{
	return coll_container(source, struct coll_driver, source)->stopping;
}

static ssize_t drive_once(void *arg, bool *moved)
{
	struct coll_driver *driver = arg;
	bool locked = coll_domain_enter(driver->source.domain), yield;
	struct coll_drive drive;

	*moved = coll_source_drive(&driver->source);
	drive = coll_source_survey(&driver->source);

	yield = coll_source_should_yield(&driver->source, &drive);
	coll_domain_leave(driver->source.domain, locked);
	if (yield)
		sched_yield();

	return driver->stopping ? 0 : -FI_EAGAIN;
}

static void *run(void *arg)
{
	struct coll_driver *driver = arg;
	struct coll_domain *domain = driver->source.domain;

	while (coll_waiter_wait(&driver->source.waiter, domain->drives_lower ? DRIVING_MS : IDLE_MS,
				drive_once, driver)) {
		bool locked = coll_domain_enter(domain);

		coll_endpoint_drain(driver->endpoint);
		coll_domain_leave(domain, locked);
	}
	return NULL;
}

static void destroy(struct coll_driver *driver)
{
	coll_list_remove(&driver->source.armed);
	coll_waiter_close(&driver->source.waiter);
	free(driver->source.endpoints.items);
	free(driver);
}

/* The domain is entered. The thread takes no signals, which are the program's. */
int coll_driver_start(struct coll_endpoint *endpoint)
{
	struct coll_driver *driver = calloc(1, sizeof(*driver));
	sigset_t all, before;
	int ret;

	if (!driver)
		return -FI_ENOMEM;
	driver->endpoint = endpoint;
	driver->source.ready = is_stopping;
	ret = coll_source_open(&driver->source, endpoint->domain, FI_WAIT_FD, NULL, NULL);
	if (!ret)
		ret = coll_refs_add(&driver->source.endpoints, endpoint);
	if (!ret) {
		sigfillset(&all);
		pthread_sigmask(SIG_SETMASK, &all, &before);
		ret = -pthread_create(&driver->thread, NULL, run, driver);
		pthread_sigmask(SIG_SETMASK, &before, NULL);
	}
	if (ret)
		destroy(driver);
	else
		endpoint->driver = driver;
	return ret;
}

void coll_driver_stop(struct coll_endpoint *endpoint)
{
	struct coll_driver *driver = endpoint->driver;
	bool locked;

	if (!driver)
		return;
	driver->stopping = true;
	coll_waiter_kick(&driver->source.waiter);
	pthread_join(driver->thread, NULL);
	locked = coll_domain_enter(endpoint->domain);
	destroy(driver);
	endpoint->driver = NULL;
	coll_domain_leave(endpoint->domain, locked);
}
