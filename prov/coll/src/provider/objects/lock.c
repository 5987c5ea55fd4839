/* SPDX-License-Identifier: BSD-2-Clause */
/* The slow halves of a domain's lock. */
#include "provider/objects/lock.h"

void coll_domain_unlock(struct coll_domain *domain)
{
	/* Release: a thread that then skips the lock sees all that was done under it. */
	atomic_store_explicit(&domain->locking, domain->always_locks || domain->joins,
			      memory_order_release);
	pthread_mutex_unlock(&domain->lock);
}

void coll_domain_wake(struct coll_domain *domain)
{
	while (!coll_list_empty(&domain->armed))
		coll_waiter_kick(&coll_list_pop(&domain->armed, struct coll_poller, armed)->waiter);
}
