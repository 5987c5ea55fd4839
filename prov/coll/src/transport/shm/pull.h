/* SPDX-License-Identifier: BSD-2-Clause */
/* Single copy: the receiver reads the sender's buffer with process_vm_readv. */
#ifndef COLL_SHM_PULL_H
#define COLL_SHM_PULL_H

#include "transport/shm/state.h"

/* Without its private id, which is logged, a member makes no offers. */
void coll_pull_init(struct coll_shm *shm);
void coll_pull_cleanup(struct coll_shm *shm);

struct coll_offer coll_shm_offer(struct coll_peer *peer, const void *buf);
void coll_shm_revoke(struct coll_peer *peer);
bool coll_shm_offer_stands(struct coll_peer *peer, const struct coll_offer *offer);
int coll_shm_pull(struct coll_peer *peer, const struct coll_offer *offer, size_t offset, void *to,
		  size_t len);

#endif
