/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The one watchdog, for collectives and joins. While a group stalls, it has the awaited members
 * probed in rounds, follows their answers to whoever holds the group up, warns, and times out.
 */
#ifndef COLL_WATCHDOG_H
#define COLL_WATCHDOG_H

#include "engine/state.h"

#define COLL_NOBODY UINT32_MAX

/* To a probe. */
struct coll_answer {
	uint32_t standing;
	/* If it is waiting too. */
	struct coll_holdup holdup;
};

enum coll_verdict {
	COLL_KEEP_WAITING,
	/* The caller is to probe every other member. */
	COLL_PROBE_MEMBERS,
	COLL_TIMED_OUT,
};

/* Returns whether the group has made no progress since the last call. */
bool coll_watchdog_is_stalled(struct coll_group *group, uint64_t now_ms);
/* If a round is due, the caller is to look for the awaited members, and probe those that it may. */
bool coll_watchdog_begin_round(struct coll_group *group, uint64_t now_ms,
			       const struct coll_fault *awaited);
/* Counts it as asked. One that owes an answer is asked again only if probes can be lost. */
bool coll_watchdog_may_ask(struct coll_group *group, uint32_t rank, bool may_be_lost);
/* For a member that waits itself, for these. */
struct coll_answer coll_watchdog_answer(const struct coll_group *group,
					const struct coll_fault *awaited);
/* Takes an answer, or NULL if it was about something else. Returns whom to ask next. */
uint32_t coll_watchdog_hear(struct coll_group *group, uint32_t sender,
			    const struct coll_answer *answer, const struct coll_fault *awaited);
/*
 * The member that has long said that nothing more will come from it, and so is waited for in vain.
 */
const struct coll_holdup *coll_watchdog_finished(const struct coll_group *group, uint64_t now_ms);
/*
 * For a stalled group, whose `fault` names the members awaited. On a timeout it is replaced by one
 * that blames any who did not answer. `activity` is for the warning, as in "the join".
 */
enum coll_verdict coll_watchdog_judge(struct coll_group *group, uint64_t now_ms,
				      uint32_t timeout_ms, const char *activity,
				      struct coll_fault *fault);

#endif
