/* SPDX-License-Identifier: BSD-2-Clause */
/* Watches a group that makes no progress. */
#include "engine/watchdog.h"

#include "engine/explain.h"

/* How long a member has to answer a probe, which may first need a connection. */
#define PROBE_MS 1000
/* Rounds grow further apart, and the more so the more members there may be to probe one. */
#define ROUND_MS 250
#define ROUND_MS_PER_MEMBER 10
#define LONGEST_ROUND_MS 4000
/* Each answer skips as far as its sender had got, so these reach along any chain. */
#define MOST_HOPS 64
/* What a member sent before its answer may take this much longer. */
#define FINISHED_GRACE_MS 500

bool coll_watchdog_is_stalled(struct coll_group *group, uint64_t now_ms)
{
	if (group->moves == group->watchdog.moves_seen)
		return true;
	group->watchdog = (struct coll_watchdog){ .moves_seen = group->moves, .moved_ms = now_ms };
	group->engine->last_move_ms = now_ms;
	return false;
}

/* Two rounds fit before the warning. */
static uint64_t round_length(const struct coll_group *group, uint64_t stalled_ms)
{
	uint64_t longest = MIN(coll_group_size(group) * ROUND_MS_PER_MEMBER, LONGEST_ROUND_MS);
	uint32_t stall_ms = group->engine->stall_ms;

	if (stall_ms && stall_ms / 2 < ROUND_MS && !group->watchdog.warned)
		return stall_ms / 2;
	return MAX(MIN(stalled_ms / 4, longest), ROUND_MS);
}

bool coll_watchdog_begin_round(struct coll_group *group, uint64_t now_ms,
			       const struct coll_fault *awaited)
{
	struct coll_watchdog *watchdog = &group->watchdog;

	if (now_ms - (watchdog->round_ms ?: watchdog->moved_ms) <
	    round_length(group, now_ms - watchdog->moved_ms))
		return false;
	watchdog->found = watchdog->chased;
	if (watchdog->found.standing == COLL_WAITING && group->members[watchdog->found.rank].asked)
		watchdog->found.standing = COLL_SILENT;
	watchdog->chased =
		(struct coll_holdup){ awaited->count ? awaited->ranks[0] : coll_group_rank(group),
				      COLL_WAITING };
	if (!watchdog->rounds++ || now_ms - watchdog->renewed_ms >= LONGEST_ROUND_MS)
		watchdog->renewed_ms = now_ms;
	watchdog->round_ms = now_ms;
	watchdog->hops = 0;
	return true;
}

bool coll_watchdog_may_ask(struct coll_group *group, uint32_t rank, bool may_be_lost)
{
	struct coll_member *member = &group->members[rank];

	if (member->asked &&
	    !(may_be_lost && group->watchdog.renewed_ms == group->watchdog.round_ms))
		return false;
	member->asked = true;
	return true;
}

struct coll_answer coll_watchdog_answer(const struct coll_group *group,
					const struct coll_fault *awaited)
{
	const struct coll_watchdog *watchdog = &group->watchdog;
	struct coll_answer answer = { COLL_WAITING, { coll_group_rank(group), COLL_WAITING } };

	if (group->moves == watchdog->moves_seen && watchdog->rounds > 1)
		answer.holdup = watchdog->found;
	else if (awaited->count)
		answer.holdup.rank = awaited->ranks[0];
	return answer;
}

uint32_t coll_watchdog_hear(struct coll_group *group, uint32_t sender,
			    const struct coll_answer *answer, const struct coll_fault *awaited)
{
	struct coll_watchdog *watchdog = &group->watchdog;

	group->members[sender].answered = true;
	group->members[sender].asked = false;
	if (!answer || answer->standing >= COLL_STANDINGS || group->moves != watchdog->moves_seen)
		return COLL_NOBODY;
	if (answer->standing >= COLL_PAST && !watchdog->finished_ms &&
	    coll_fault_names(awaited, sender)) {
		watchdog->finished = (struct coll_holdup){ sender, answer->standing };
		watchdog->finished_ms = coll_now_ms();
	}
	if (sender != watchdog->chased.rank || !watchdog->rounds)
		return COLL_NOBODY;
	watchdog->chased.standing = answer->standing;
	if (answer->standing != COLL_WAITING || answer->holdup.rank >= coll_group_size(group) ||
	    answer->holdup.standing >= COLL_STANDINGS || answer->holdup.rank == sender ||
	    answer->holdup.rank == coll_group_rank(group))
		return COLL_NOBODY;
	watchdog->chased = answer->holdup;
	return answer->holdup.standing == COLL_WAITING && watchdog->hops++ < MOST_HOPS
		       ? answer->holdup.rank
		       : COLL_NOBODY;
}

const struct coll_holdup *coll_watchdog_finished(const struct coll_group *group, uint64_t now_ms)
{
	const struct coll_watchdog *watchdog = &group->watchdog;

	return watchdog->finished_ms && now_ms >= watchdog->finished_ms + FINISHED_GRACE_MS
		       ? &watchdog->finished
		       : NULL;
}

static void warn(struct coll_group *group, uint64_t stalled_ms, const char *activity,
		 const struct coll_fault *awaited)
{
	static const char *const deeds[COLL_STANDINGS] = {
		[COLL_WAITING] = "is waiting too",
		[COLL_SILENT] =
			"does not answer: it has not made the call, or is not making progress",
		[COLL_NOT_CALLED] = "has not made the call",
		[COLL_PAST] = "has done its part",
		[COLL_CLOSED] = "has closed the group",
	};
	struct coll_holdup holdup = group->watchdog.found;
	char buffer[COLL_FAULT_TEXT];
	struct coll_text text = coll_text_in(buffer, sizeof(buffer));

	coll_fault_list_ranks(&text, awaited);
	coll_text_add(&text, "; it is held up by rank %u, which %s", holdup.rank,
		      deeds[holdup.standing]);
	coll_explain_rank(&text, group, holdup.rank);
	coll_alert(
		"rank %u of group %08x (%u members): %s has made no progress for %.1f s; it waits "
		"for %s",
		coll_group_rank(group), group->label, coll_group_size(group), activity,
		(double) stalled_ms / 1e3, buffer);
	group->watchdog.warned = true;
}

static enum coll_verdict judge_answers(struct coll_group *group, uint64_t waited_ms,
				       struct coll_fault *fault)
{
	struct coll_fault silent = { .cause = COLL_CAUSE_SILENT,
				     .reporter = coll_group_rank(group) };

	for (uint32_t rank = 0; rank < coll_group_size(group); rank++) {
		if (group->members[rank].answered)
			continue;
		if (waited_ms < PROBE_MS)
			return COLL_KEEP_WAITING;
		group->members[rank].failed = true;
		coll_fault_add(&silent, rank);
	}
	if (silent.count)
		*fault = silent;
	return COLL_TIMED_OUT;
}

static bool is_past(uint64_t stalled_ms, uint32_t limit_ms)
{
	return limit_ms && stalled_ms >= limit_ms;
}

enum coll_verdict coll_watchdog_judge(struct coll_group *group, uint64_t now_ms,
				      uint32_t timeout_ms, const char *activity,
				      struct coll_fault *fault)
{
	struct coll_watchdog *watchdog = &group->watchdog;
	uint64_t stalled_ms = now_ms - watchdog->moved_ms;

	if (!watchdog->warned && watchdog->rounds > 1 &&
	    is_past(stalled_ms, group->engine->stall_ms))
		warn(group, stalled_ms, activity, fault);
	if (!is_past(stalled_ms, timeout_ms))
		return COLL_KEEP_WAITING;
	if (watchdog->probed_ms)
		return judge_answers(group, now_ms - watchdog->probed_ms, fault);
	for (uint32_t rank = 0; rank < coll_group_size(group); rank++)
		group->members[rank].answered = rank == coll_group_rank(group);
	watchdog->probed_ms = now_ms;
	return COLL_PROBE_MEMBERS;
}
