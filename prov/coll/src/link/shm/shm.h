/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The link between members of one node. Each owns a memfd that only it writes and that its peers
 * map, and an abstract socket, so nothing has a name that can outlive it.
 */
#ifndef COLL_SHM_H
#define COLL_SHM_H

#include "base/settings.h"
#include "link/link.h"

/* may_sleep tells peers that they must check whether to wake this member. */
int coll_shm_open(enum coll_mover mover, bool may_sleep, struct coll_link_user *user,
		  struct coll_pool *pool, struct coll_link **link);
/* Never 0. */
uint64_t coll_shm_id(struct coll_link *link);

/*
 * Offers this member's memory to another, if that was not done before. -FI_EAGAIN means that it
 * should be tried again once peers have polled. `peer` is set whenever there is one.
 */
int coll_shm_offer(struct coll_link *link, uint64_t id, struct coll_peer **peer);
/* Maps what others have offered. */
void coll_shm_accept(struct coll_link *link);
/* Whether the peer has our offer and we have mapped its. */
bool coll_shm_connected(struct coll_peer *peer);

/* Members outnumber cores, so each should do all that it can whenever it runs. */
void coll_shm_set_crowded(struct coll_link *link);

#endif
