/* SPDX-License-Identifier: BSD-2-Clause */
/* The one watchdog, for collectives and joins: the stall warning, probes and the timeout. */
#ifndef COLL_WATCHDOG_H
#define COLL_WATCHDOG_H

#include "engine/state.h"

enum coll_verdict {
	COLL_KEEP_WAITING,
	/* The caller is to ask every other member, and set `answered` as each replies. */
	COLL_PROBE_MEMBERS,
	COLL_TIMED_OUT,
};

/* Returns whether the group has made no progress since the last call. */
bool coll_watchdog_is_stalled(struct coll_group *group, uint64_t now_ms);
/*
 * For a stalled group, whose `fault` names the members awaited. On a timeout it is replaced by one
 * that blames any who did not answer. `activity` is for the warning, as in "the join".
 */
enum coll_verdict coll_watchdog_judge(struct coll_group *group, uint64_t now_ms,
				      uint32_t timeout_ms, const char *activity,
				      struct coll_fault *fault);
/* All of that for a group that has requests, and a look for dead peers. */
void coll_watchdog_inspect(struct coll_group *group, uint64_t now_ms);

#endif
