/* SPDX-License-Identifier: BSD-2-Clause */
/* The sending side of the transport's operations. */
#ifndef COLL_SHM_SEND_H
#define COLL_SHM_SEND_H

#include "transport/shm/state.h"

/* What any channel's buffer takes whole. */
#define COLL_SHM_PUT_MAX (2 * COLL_KIB)

bool coll_shm_put(struct coll_peer *peer, const struct coll_hdr *hdr, const void *buf, size_t len);
int coll_shm_send(struct coll_xfer *xfer);
int coll_shm_notify(struct coll_peer *peer, const struct coll_hdr *hdr, const void *payload,
		    size_t len);
void coll_shm_forget(struct coll_peer *peer, uint32_t handle, uint32_t path);
void coll_shm_withdraw(struct coll_xfer *xfer);

/* Goes on with what waited for room. Returns whether anything moved. */
bool coll_shm_resume(struct coll_shm_peer *peer);
void coll_shm_fail_sends(struct coll_shm_peer *peer);

#endif
