/* SPDX-License-Identifier: BSD-2-Clause */
/* No copy: the receiver maps the sender's heap, and reads the buffer in place. */
#ifndef COLL_SHM_VIEW_H
#define COLL_SHM_VIEW_H

#include "transport/shm/state.h"

int coll_shm_view(struct coll_peer *peer, const struct coll_offer *offer, size_t len,
		  const char **data);
void coll_view_close(struct coll_shm_peer *peer);

#endif
