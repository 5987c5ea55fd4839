/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sockets that no child may keep: that they are open is what tells others that this process lives.
 * Any thread may call these.
 */
#ifndef COLL_BASE_FORK_H
#define COLL_BASE_FORK_H

#include "base/list.h"

/* A zeroed one guards nothing. */
struct coll_fork_guard {
	struct coll_list entry;
	int fd;
};

void coll_fork_guard(struct coll_fork_guard *guard, int fd);
/* Before the descriptor is closed. */
void coll_fork_unguard(struct coll_fork_guard *guard);

static inline bool coll_fork_is_guarding(const struct coll_fork_guard *guard)
{
	return guard->entry.next;
}

#endif
