/* SPDX-License-Identifier: BSD-2-Clause */
/* A domain's lock, and the waking of its sleeping threads. state.h says what the lock guards. */
#ifndef COLL_PROVIDER_LOCK_H
#define COLL_PROVIDER_LOCK_H

#include "provider/objects/state.h"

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

/* These need the domain entered. */
void coll_domain_wake(struct coll_domain *domain);

/* Something has changed that a sleeping thread's preparations did not allow for. */
static COLL_HOT void coll_domain_stir(struct coll_domain *domain)
{
	if (coll_unlikely(!coll_list_empty(&domain->armed)))
		coll_domain_wake(domain);
}

#endif
