/* SPDX-License-Identifier: BSD-2-Clause */
/* The transport between members of one node. Its peers come from its segments (segment.h). */
#ifndef COLL_SHM_H
#define COLL_SHM_H

#include "transport/transport.h"

/* may_sleep tells peers that they must check whether to wake this member. Errors are logged. */
int coll_shm_open(bool may_sleep, struct coll_transport_user *user, struct coll_pool *pool,
		  struct coll_transport **shm);
/* Never 0. */
uint64_t coll_shm_id(struct coll_transport *shm);
/* Whether the member of this node with that id is known to have closed or died. */
bool coll_shm_has_ended(struct coll_transport *shm, uint64_t id);
/* Readers wait their turn on a core, so more is kept ready for each, and in fewer chunks. */
void coll_shm_set_oversubscribed(struct coll_transport *shm);

#endif
