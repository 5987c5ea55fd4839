/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The socket on which a lower provider is reached. That it is open is what tells others that this
 * member lives, so no child may keep it. And a connection that waits on it while the process has no
 * descriptor left is one that the provider would fail to accept, in silence, for ever.
 */
#ifndef COLL_OFI_LISTENER_H
#define COLL_OFI_LISTENER_H

#include "base/fork.h"

#define COLL_SPARE_DESCRIPTORS 2

/* A zeroed one owns nothing, and never starves. */
struct coll_listener {
	struct coll_fork_guard socket;
	/* Kept for telling others that there are no more. */
	int spares[COLL_SPARE_DESCRIPTORS], spare_count;
	uint64_t starved_ms;
};

/* Finds the socket that has this name, if there is one. */
int coll_listener_open(struct coll_listener *listener, const void *name);
/* Before the lower endpoint is closed. */
void coll_listener_close(struct coll_listener *listener);
/* To be asked now and then. Once it says so, it has given up its spares. */
bool coll_listener_is_starved(struct coll_listener *listener);
void coll_listener_give_spares(struct coll_listener *listener);

#endif
