/* SPDX-License-Identifier: BSD-2-Clause */
/* Decides when a thread that polls in vain should give up its CPU. A zeroed one is ready. */
#ifndef COLL_PATIENCE_H
#define COLL_PATIENCE_H

#include "base/base.h"

/* After so many polls, the one that it waits for may be waiting for this CPU after all. */
#define COLL_POLLS_WITH_OWN_CORE 4096

struct coll_patience {
	/* Since the last that found something. */
	uint32_t polls;
	uint32_t yields;
	/*
	 * How often the thread had lost its CPU at the last look, and that it had not since the one
	 * before.
	 */
	long switches;
	bool alone;
};

bool coll_patience_oversubscribed(struct coll_patience *patience);

static COLL_HOT bool coll_patience_is_spent(struct coll_patience *patience, bool oversubscribed)
{
	if (oversubscribed)
		return coll_patience_oversubscribed(patience);
	return ++patience->polls >= COLL_POLLS_WITH_OWN_CORE;
}

#endif
