/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes a broken group's buffers back, tells its members, and fails its requests. */
#ifndef COLL_UNWIND_H
#define COLL_UNWIND_H

#include "engine/request.h"

/* Its requests fail as soon as the transports have let go of their buffers. */
void coll_group_unwind(struct coll_group *group);
/*
 * Fails them at once. Only for transports that are about to close: one that stayed open would go on
 * reading or writing the buffers, whatever has become of the peer.
 */
void coll_group_abandon(struct coll_group *group);
/* Frees the runs that were abandoned, once the transports are closed. */
void coll_engine_free_orphans(struct coll_engine *engine);

#endif
