/* SPDX-License-Identifier: BSD-2-Clause */
/* The watchdog's work for joins. */
#ifndef COLL_GROUP_WATCH_H
#define COLL_GROUP_WATCH_H

#include "engine/watchdog.h"
#include "group/attempt.h"

/* For a running join, every COLL_JOIN_WATCH_MS. */
void coll_join_watch(struct coll_join *join, uint64_t now_ms);
/* To a probe of this join, which is running. */
struct coll_answer coll_join_answer(const struct coll_join *join,
				    const struct coll_join_hdr *probe);
void coll_join_hear(struct coll_join *join, uint32_t rank, const struct coll_answer *answer);
void coll_join_probe_sent(struct coll_join *join, uint32_t rank, int err);

#endif
