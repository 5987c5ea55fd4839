/* SPDX-License-Identifier: BSD-2-Clause */
/* A join's life: its start, the watch for members that fail it, and its end. */
#include "group/join.h"

/* How long a failed join waits for its last words to leave. */
#define FAREWELL_MS 300
/* What a member sent before it left may take this long to arrive. */
#define GONE_GRACE_MS 300

int coll_join_start(struct coll_group *group, struct coll_join *join, uint64_t key)
{
	int ret;

	join->group = group;
	join->fault.cause = 0;
	join->moved_ms = coll_now_ms();
	join->probed_ms = join->gone_ms = 0;
	ret = coll_meeting_open(group->hub, join, key);
	if (!ret && !join->fault.cause)
		coll_steps_begin(join);
	return ret;
}

void coll_join_fail(struct coll_join *join, const struct coll_fault *fault, bool found_here)
{
	for (uint32_t i = 0; coll_fault_blames(fault) && i < fault->count; i++)
		join->group->team.members[fault->ranks[i]].failed = true;
	if (join->fault.cause)
		return;
	join->fault = *fault;
	join->found_here = found_here;
}

void coll_join_fail_on(struct coll_join *join, int err, uint32_t rank)
{
	struct coll_fault fault = coll_fault_from_error(err, join->group->team.shape.rank, rank);

	coll_join_fail(join, &fault, true);
}

static void tell_members(struct coll_join *join)
{
	struct coll_group *group = join->group;
	struct coll_join_hdr hdr = { .id = group->id,
				     .kind = COLL_JOIN_ABORT,
				     .len = sizeof(join->fault) };
	uint32_t cursor = 0, rank;

	while (coll_fault_next_hearer(group->team.shape.size, group->team.shape.rank,
				      join->found_here, &cursor, &rank))
		coll_channel_notify(group->hub, group->seats[rank].addr, hdr, &join->fault,
				    !group->team.members[rank].failed);
}

void coll_join_leave(struct coll_join *join)
{
	if (!join->meeting)
		return;
	coll_channel_disown(join->group->hub, join);
	if (join->fault.cause && join->fault.cause != COLL_CAUSE_SETTINGS)
		tell_members(join);
	coll_meeting_close(join->group->hub, join);
	coll_exchange_end(join);
	free(join->cards);
	free(join->node_of);
	join->cards = NULL;
	join->node_of = NULL;
}

void coll_join_free(struct coll_join *join)
{
	coll_join_leave(join);
	coll_list_remove(&join->entry);
	join->group->join = NULL;
	free(join->excluded);
	free(join);
}

static void end(struct coll_join *join)
{
	struct coll_group *group = join->group;
	struct coll_fault fault = join->fault;
	char text[COLL_FAULT_TEXT];

	coll_join_free(join);
	group->joined = !fault.cause;
	if (fault.cause) {
		coll_fault_text(&fault, text);
		COLL_WARN(FI_LOG_EP_CTRL, "rank %u: a join failed: %s", group->team.shape.rank,
			  text);
		if (fault.cause == COLL_CAUSE_SETTINGS || fault.cause == COLL_CAUSE_VERSION)
			coll_alert("a join failed: %s", text);
		coll_team_break(&group->team, &fault, false);
	}
	group->hub->join_ended(group, fault.cause ? &fault : NULL);
}

/* A member that has gone may have finished this join, so it counts only if it is still awaited. */
static void watch_neighbors(struct coll_join *join, const struct coll_fault *awaited,
			    uint64_t now_ms)
{
	struct coll_group *group = join->group;
	struct coll_fault dead = { .cause = COLL_CAUSE_DEAD, .reporter = awaited->reporter };

	for (uint32_t i = 0; i < awaited->count; i++) {
		struct coll_peer *peer =
			coll_steps_neighbor(group->hub, &group->seats[awaited->ranks[i]]);

		if (peer && peer->gone)
			coll_fault_add(&dead, awaited->ranks[i]);
	}
	if (!dead.count || !join->gone_ms)
		join->gone_ms = dead.count ? now_ms : 0;
	else if (now_ms - join->gone_ms >= GONE_GRACE_MS)
		coll_join_fail(join, &dead, true);
}

static void probe(struct coll_group *group, enum coll_join_kind kind)
{
	for (uint32_t rank = 0; rank < group->team.shape.size; rank++) {
		struct coll_join_hdr hdr = { .id = group->id, .kind = kind, .round = rank };

		group->team.members[rank].answered = rank == group->team.shape.rank;
		if (rank != group->team.shape.rank)
			coll_channel_notify(group->hub, group->seats[rank].addr, hdr, NULL, false);
	}
}

void coll_join_probe_pending(struct coll_team *team)
{
	probe(coll_container(team, struct coll_group, team), COLL_JOIN_PROBE_PENDING);
}

static void warn(struct coll_join *join, const struct coll_fault *awaited, uint64_t stalled_ms)
{
	const struct coll_team *team = &join->group->team;
	char ranks[COLL_FAULT_TEXT];

	coll_fault_list_ranks(awaited, ranks);
	coll_alert("rank %u of group %u (%u members): the join has made no progress for %.1f s; it "
		   "waits for %s",
		   team->shape.rank, team->handle, team->shape.size, (double) stalled_ms / 1e3,
		   ranks);
	join->warned = true;
}

static void watch(struct coll_join *join, uint64_t now_ms)
{
	struct coll_team *team = &join->group->team;
	struct coll_fault awaited = coll_exchange_awaited(join);
	uint64_t stalled_ms = now_ms - MIN(join->moved_ms, now_ms);

	watch_neighbors(join, &awaited, now_ms);
	if (!join->warned && team->engine->stall_ms && stalled_ms >= team->engine->stall_ms)
		warn(join, &awaited, stalled_ms);
	if (!team->timeout_ms || stalled_ms < team->timeout_ms)
		return;
	if (!join->probed_ms) {
		probe(join->group, COLL_JOIN_PROBE);
		join->probed_ms = now_ms;
	} else if (coll_team_judge(team, now_ms - join->probed_ms, &awaited)) {
		coll_join_fail(join, &awaited, true);
	}
}

/* Returns whether the shrink goes on, without the members that made it fail. */
static bool try_again(struct coll_join *join)
{
	struct coll_group *group = join->group;
	uint32_t rank = group->team.shape.rank;
	int ret;

	if (!join->shrink || !coll_fault_blames(&join->fault) || !join->fault.count)
		return false;
	if (group->team.members[rank].failed) {
		join->fault = coll_fault_about(COLL_CAUSE_EXCLUDED, rank, rank);
		return false;
	}
	ret = coll_shrink_attempt(group, join, group);
	if (ret)
		join->fault =
			coll_fault_from_error(ret, group->team.shape.rank, group->team.shape.rank);
	return !ret;
}

/* Returns whether the join has ended. */
static bool advance(struct coll_join *join, uint64_t now_ms, bool due)
{
	if (!join->fault.cause && coll_steps_advance(join))
		return true;
	if (!join->fault.cause && due)
		watch(join, now_ms);
	if (!join->fault.cause)
		return false;
	if (join->meeting) {
		coll_join_leave(join);
		if (try_again(join))
			return false;
		join->fail_by_ms = now_ms + FAREWELL_MS;
	}
	return !join->group->hub->unsent || now_ms >= join->fail_by_ms;
}

/* Another endpoint's thread may get here, by a shared CQ, after the lower endpoint has closed. */
bool coll_hub_progress(struct coll_hub *hub)
{
	bool moved = !hub->port.closing && !coll_list_empty(&hub->port.backlog) &&
		     coll_port_retry(&hub->port);
	uint64_t now_ms = coll_now_ms();
	bool due = now_ms - hub->watched_ms >= COLL_JOIN_WATCH_MS;

	if (due)
		hub->watched_ms = now_ms;
	coll_list_foreach_safe (&hub->joins, struct coll_join, join, entry) {
		if (advance(join, now_ms, due)) {
			end(join);
			moved = true;
		}
	}
	return moved;
}
