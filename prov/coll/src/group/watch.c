/* SPDX-License-Identifier: BSD-2-Clause */
/* Looks for dead neighbors, and sends the watchdog's probes. */
#include "group/watch.h"

#include "engine/watchdog.h"
#include "group/channel.h"
#include "group/exchange.h"
#include "group/steps.h"

/* What a member sent before it left may take this long to arrive. */
#define GONE_GRACE_MS 300
/* Asking after the awaited takes system calls, which a join that moves can do without. */
#define NEIGHBOR_WATCH_MS 100

/* A member that has gone may have finished this join, so it counts only if it is still awaited. */
static void watch_neighbors(struct coll_join *join, const struct coll_fault *awaited,
			    uint64_t now_ms)
{
	struct coll_fault dead = { .cause = COLL_CAUSE_DEAD, .reporter = awaited->reporter };

	for (uint32_t i = 0; i < awaited->count; i++) {
		if (coll_steps_neighbor_has_ended(join, awaited->ranks[i]))
			coll_fault_add(&dead, awaited->ranks[i]);
	}
	if (!dead.count || !join->gone_ms)
		join->gone_ms = dead.count ? now_ms : 0;
	else if (now_ms - join->gone_ms >= GONE_GRACE_MS)
		coll_attempt_fail(join, &dead, true);
}

static void probe(struct coll_membership *membership, enum coll_join_kind kind)
{
	for (uint32_t rank = 0; rank < coll_group_size(&membership->group); rank++) {
		struct coll_join_hdr hdr = coll_attempt_header(membership, kind, rank);

		hdr.round = rank;
		if (rank != coll_group_rank(&membership->group))
			coll_channel_notify(membership->ctx, membership->roster->members[rank].addr,
					    hdr, NULL, false);
	}
}

void coll_join_probe_pending(struct coll_group *group)
{
	probe(coll_membership_of(group), COLL_JOIN_PROBE_PENDING);
}

void coll_join_watch(struct coll_join *join, uint64_t now_ms)
{
	struct coll_group *group = &join->membership->group;
	enum coll_verdict verdict;
	struct coll_fault awaited;

	if (!coll_watchdog_is_stalled(group, now_ms))
		return;
	awaited = coll_exchange_awaited(join);
	if (now_ms - group->watchdog.moved_ms >= NEIGHBOR_WATCH_MS) {
		coll_steps_accept_segments(join);
		watch_neighbors(join, &awaited, now_ms);
	}
	verdict = coll_watchdog_judge(group, now_ms, group->timeout_ms, "the join", &awaited);
	if (verdict == COLL_PROBE_MEMBERS)
		probe(join->membership, COLL_JOIN_PROBE);
	else if (verdict == COLL_TIMED_OUT)
		coll_attempt_fail(join, &awaited, true);
}
