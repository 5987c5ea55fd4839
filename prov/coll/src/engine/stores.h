/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Copies into a result that the cache may not hold. Non-temporal stores are quicker if it does
 * not, and half as quick if it does. That depends on who else is using the cache, so whole calls
 * are now and then tried the other way.
 */
#ifndef COLL_STORES_H
#define COLL_STORES_H

#include "base/meter.h"

/* For calls that cost alike. A zeroed one starts by streaming. */
struct coll_stores {
	struct coll_meter meter;
	/* Of the latest call. */
	bool plain, timed;
	uint64_t cycles, bytes;
};

/* Picks the stores for a call whose result is this long. One that cannot fit is streamed. */
void coll_stores_begin(struct coll_stores *stores, size_t len, bool may_fit);
void coll_stores_copy(struct coll_stores *stores, void *to, const void *from, size_t len);

#endif
