/* SPDX-License-Identifier: BSD-2-Clause */
/* Watches a join that makes no progress, for members that fail it. */
#ifndef COLL_GROUP_WATCH_H
#define COLL_GROUP_WATCH_H

#include "group/attempt.h"

void coll_join_watch(struct coll_join *join, uint64_t now_ms);
/* The engine's `probe_joiners`. */
void coll_join_probe_pending(struct coll_group *group);

#endif
