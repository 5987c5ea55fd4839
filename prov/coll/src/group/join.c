/* SPDX-License-Identifier: BSD-2-Clause */
/* A join's life: its start, the watch for members that fail it, and its end. */
#include "group/join.h"

#include "engine/watchdog.h"

/* How long a failed join waits for its last words to leave. */
#define FAREWELL_MS 300
/* What a member sent before it left may take this long to arrive. */
#define GONE_GRACE_MS 300
/* Asking after the awaited takes system calls, which a join that moves can do without. */
#define NEIGHBOR_WATCH_MS 100

int coll_join_start(struct coll_membership *membership, struct coll_join *join, uint64_t key)
{
	int ret;

	join->membership = membership;
	join->fault.cause = 0;
	join->gone_ms = 0;
	ret = coll_pending_open(membership->ctx, join, key);
	if (!ret && !join->fault.cause)
		coll_steps_begin(join);
	return ret;
}

void coll_join_fail(struct coll_join *join, const struct coll_fault *fault, bool found_here)
{
	for (uint32_t i = 0; coll_fault_blames(fault) && i < fault->count; i++)
		join->membership->group.members[fault->ranks[i]].failed = true;
	if (join->fault.cause)
		return;
	join->fault = *fault;
	join->found_here = found_here;
}

void coll_join_fail_on(struct coll_join *join, int err, uint32_t rank)
{
	struct coll_fault fault =
		coll_fault_from_error(err, coll_group_rank(&join->membership->group), rank);

	coll_join_fail(join, &fault, true);
}

static void tell_members(struct coll_join *join)
{
	struct coll_membership *membership = join->membership;
	struct coll_join_hdr hdr = { .id = membership->id,
				     .kind = COLL_JOIN_ABORT,
				     .len = sizeof(join->fault) };
	uint32_t cursor = 0, rank;

	while (coll_fault_next_hearer(coll_group_size(&membership->group),
				      coll_group_rank(&membership->group), join->found_here,
				      &cursor, &rank))
		coll_channel_notify(membership->ctx, membership->addresses[rank].addr, hdr,
				    &join->fault, !membership->group.members[rank].failed);
}

void coll_join_leave(struct coll_join *join)
{
	if (!join->pending)
		return;
	coll_channel_disown(join->membership->ctx, join);
	if (join->fault.cause && join->fault.cause != COLL_CAUSE_SETTINGS)
		tell_members(join);
	coll_pending_close(join->membership->ctx, join);
	coll_exchange_end(join);
	coll_node_cleanup(&join->node);
	free(join->infos);
	join->infos = NULL;
}

void coll_join_free(struct coll_join *join)
{
	coll_join_leave(join);
	coll_list_remove(&join->entry);
	join->membership->join = NULL;
	free(join->excluded);
	free(join);
}

static void end(struct coll_join *join)
{
	struct coll_membership *membership = join->membership;
	struct coll_fault fault = join->fault;
	char text[COLL_FAULT_TEXT];

	coll_join_free(join);
	membership->joined = !fault.cause;
	if (fault.cause) {
		coll_fault_text(&fault, text);
		COLL_WARN(FI_LOG_EP_CTRL, "rank %u: a join failed: %s",
			  coll_group_rank(&membership->group), text);
		if (fault.cause == COLL_CAUSE_SETTINGS || fault.cause == COLL_CAUSE_VERSION)
			coll_alert("a join failed: %s", text);
		coll_group_break(&membership->group, &fault, false);
	}
	membership->ctx->join_ended(membership, fault.cause ? &fault : NULL);
}

/* A member that has gone may have finished this join, so it counts only if it is still awaited. */
static void watch_neighbors(struct coll_join *join, const struct coll_fault *awaited,
			    uint64_t now_ms)
{
	struct coll_membership *membership = join->membership;
	struct coll_fault dead = { .cause = COLL_CAUSE_DEAD, .reporter = awaited->reporter };

	for (uint32_t i = 0; i < awaited->count; i++) {
		if (coll_steps_neighbor_has_ended(membership->ctx,
						  &membership->addresses[awaited->ranks[i]]))
			coll_fault_add(&dead, awaited->ranks[i]);
	}
	if (!dead.count || !join->gone_ms)
		join->gone_ms = dead.count ? now_ms : 0;
	else if (now_ms - join->gone_ms >= GONE_GRACE_MS)
		coll_join_fail(join, &dead, true);
}

static void probe(struct coll_membership *membership, enum coll_join_kind kind)
{
	for (uint32_t rank = 0; rank < coll_group_size(&membership->group); rank++) {
		struct coll_join_hdr hdr = { .id = membership->id, .kind = kind, .round = rank };

		if (rank != coll_group_rank(&membership->group))
			coll_channel_notify(membership->ctx, membership->addresses[rank].addr, hdr,
					    NULL, false);
	}
}

void coll_join_probe_pending(struct coll_group *group)
{
	probe(coll_container(group, struct coll_membership, group), COLL_JOIN_PROBE_PENDING);
}

static void watch(struct coll_join *join, uint64_t now_ms)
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
		coll_join_fail(join, &awaited, true);
}

/* Returns whether the shrink goes on, without the members that made it fail. */
static bool try_again(struct coll_join *join)
{
	struct coll_membership *membership = join->membership;
	uint32_t rank = coll_group_rank(&membership->group);
	int ret;

	if (!join->shrink || !coll_fault_blames(&join->fault) || !join->fault.count)
		return false;
	if (membership->group.members[rank].failed) {
		join->fault = coll_fault_about(COLL_CAUSE_EXCLUDED, rank, rank);
		return false;
	}
	ret = coll_shrink_attempt(membership, join, membership);
	if (ret)
		join->fault = coll_fault_from_error(ret, coll_group_rank(&membership->group),
						    coll_group_rank(&membership->group));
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
	if (join->pending) {
		coll_join_leave(join);
		if (try_again(join))
			return false;
		join->fail_by_ms = now_ms + FAREWELL_MS;
	}
	return !join->membership->ctx->unsent || now_ms >= join->fail_by_ms;
}

/* Another endpoint's thread may get here, by a shared CQ, after the lower endpoint has closed. */
bool coll_context_progress(struct coll_context *ctx)
{
	bool moved = !ctx->port.closing && !coll_list_empty(&ctx->port.backlog) &&
		     coll_port_retry(&ctx->port);
	uint64_t now_ms = coll_now_ms();
	bool due = now_ms - ctx->watched_ms >= COLL_JOIN_WATCH_MS;

	if (due)
		ctx->watched_ms = now_ms;
	coll_list_foreach_safe (&ctx->joins, struct coll_join, join, entry) {
		if (advance(join, now_ms, due)) {
			end(join);
			moved = true;
		}
	}
	return moved;
}
