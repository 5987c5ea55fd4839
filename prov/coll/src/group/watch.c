/* SPDX-License-Identifier: BSD-2-Clause */
/* Looks for the members that a join waits for, and asks them why it has to. */
#include "group/watch.h"

#include "group/channel.h"
#include "group/exchange.h"
#include "group/restart.h"
#include "group/steps.h"

/* What a member sent before it left may take this long to arrive. */
#define GONE_GRACE_MS 300
/* An address at which no process has been seen may be that of one which is still starting. */
#define START_GRACE_MS 25000
/* Accepting takes system calls, which a join that moves can do without. */
#define ACCEPT_AFTER_MS 100
/* A probe may cost a connection, which a look does not. */
#define PROBE_AFTER_MS 1000

static struct coll_group *group_of(const struct coll_join *join)
{
	return &join->membership->group;
}

static void send_probe(struct coll_join *join, uint32_t rank)
{
	struct coll_membership *membership = join->membership;
	struct coll_join_hdr hdr = coll_attempt_header(membership, COLL_JOIN_PROBE, rank);
	struct coll_fault awaited = coll_exchange_awaited(join, true);
	int err;

	hdr.round = rank;
	hdr.offset = !join->exchanges && coll_fault_names(&awaited, rank);
	if (membership->roster->members[rank].contact->name == join->closer)
		hdr.len = sizeof(membership->lineage.id);
	err = coll_channel_send(membership->ctx, membership->roster->members[rank].addr, hdr,
				&membership->lineage.id, COLL_SEND_PROBE, rank);
	if (err < 0)
		coll_join_probe_sent(join, rank, err);
}

static void ask(struct coll_join *join, uint32_t rank)
{
	if (coll_watchdog_may_ask(group_of(join), rank, true))
		send_probe(join, rank);
}

static void note_evidence(struct coll_join *join, uint32_t rank, enum coll_evidence evidence,
			  bool was_seen)
{
	struct coll_absence *absence = &join->absences[was_seen];
	uint64_t now_ms = coll_now_ms();

	for (size_t i = 0; evidence == COLL_IS_THERE && i < coll_countof(join->absences); i++) {
		if (join->absences[i].rank == rank)
			join->absences[i].since_ms = 0;
	}
	if (evidence != COLL_IS_GONE)
		return;
	if (!absence->since_ms)
		*absence = (struct coll_absence){ rank, now_ms };
	else if (absence->rank == rank &&
		 now_ms - absence->since_ms >= (was_seen ? GONE_GRACE_MS : START_GRACE_MS))
		coll_attempt_fail_on(join, -FI_ECONNRESET, rank);
}

void coll_join_probe_sent(struct coll_join *join, uint32_t rank, int err)
{
	if (!err || err == -FI_EAGAIN || coll_is_shortage(err) || join->membership->ctx->can_look)
		return;
	group_of(join)->members[rank].asked = false;
	note_evidence(join, rank, COLL_IS_GONE, true);
}

/* A shrink is of processes, not of addresses: one that another has replaced is gone. */
static enum coll_evidence look_for(const struct coll_join *join, uint32_t rank)
{
	const struct coll_member_address *member = &join->membership->roster->members[rank];
	struct coll_context *ctx = join->membership->ctx;

	if (join->shrink &&
	    coll_directory_has_lost(ctx->directory, member->contact->name, member->incarnation))
		return COLL_IS_GONE;
	if (ctx->can_look)
		return ctx->bootstrap->look_for(ctx, member->contact);
	return coll_steps_neighbor_has_ended(join, rank) ? COLL_IS_GONE : COLL_NO_EVIDENCE;
}

/* A member that has gone may have finished this join, so it counts only if it is still awaited. */
static void look_for_awaited(struct coll_join *join, const struct coll_fault *awaited)
{
	for (size_t i = 0; i < coll_countof(join->absences); i++) {
		if (!coll_fault_names(awaited, join->absences[i].rank))
			join->absences[i].since_ms = 0;
	}
	for (; join->looked < awaited->count; join->looked++) {
		uint32_t rank = awaited->ranks[join->looked];
		struct coll_contact *contact = join->membership->roster->members[rank].contact;
		enum coll_evidence evidence = look_for(join, rank);

		if (evidence == COLL_LOOKING)
			return;
		contact->seen |= evidence == COLL_IS_THERE;
		note_evidence(join, rank, evidence, contact->seen || join->shrink);
	}
}

/* Either this member's first message was lost, or one that another says it has sent. */
static bool has_lost_a_message(const struct coll_join *join, const struct coll_fault *awaited,
			       uint64_t now_ms)
{
	if (join->exchanges || join->absences[0].since_ms || join->absences[1].since_ms)
		return false;
	return (join->send_failed && join->looked >= awaited->count) ||
	       coll_watchdog_finished(group_of(join), now_ms);
}

static void begin_round(struct coll_join *join, const struct coll_fault *awaited,
			uint64_t stalled_ms)
{
	struct coll_context *ctx = join->membership->ctx;
	uint32_t closer = join->closer
				  ? coll_roster_rank_of_name(join->membership->roster, join->closer)
				  : COLL_NO_RANK;
	uint32_t stall_ms = ctx->engine.stall_ms ?: UINT32_MAX;
	int shortage = ctx->bootstrap->shortage ? ctx->bootstrap->shortage(ctx) : 0;

	if (join->looked >= awaited->count)
		join->looked = 0;
	if (shortage)
		coll_attempt_fail_on(join, shortage, coll_group_rank(group_of(join)));
	if (closer != COLL_NO_RANK && closer != coll_group_rank(group_of(join)))
		ask(join, closer);
	if (ctx->can_look && stalled_ms < MIN(PROBE_AFTER_MS, stall_ms / 2))
		return;
	for (uint32_t i = 0; i < awaited->count; i++)
		ask(join, awaited->ranks[i]);
}

void coll_join_watch(struct coll_join *join, uint64_t now_ms)
{
	struct coll_group *group = group_of(join);
	enum coll_verdict verdict;
	struct coll_fault awaited;

	if (!coll_watchdog_is_stalled(group, now_ms))
		return;
	awaited = coll_exchange_awaited(join, false);
	if (now_ms - group->watchdog.moved_ms >= ACCEPT_AFTER_MS)
		coll_steps_accept_segments(join);
	if (coll_watchdog_begin_round(group, now_ms, &awaited))
		begin_round(join, &awaited, now_ms - group->watchdog.moved_ms);
	if (group->watchdog.rounds)
		look_for_awaited(join, &awaited);
	if (group->watchdog.rounds && has_lost_a_message(join, &awaited, now_ms)) {
		coll_restart_retry(join);
		group->moves++;
		return;
	}
	verdict = coll_watchdog_judge(group, now_ms, group->timeout_ms, "the join", &awaited);
	for (uint32_t rank = 0; verdict == COLL_PROBE_MEMBERS && rank < coll_group_size(group);
	     rank++) {
		if (rank != coll_group_rank(group))
			send_probe(join, rank);
	}
	if (verdict == COLL_TIMED_OUT)
		coll_attempt_fail(join, &awaited, true);
}

struct coll_answer coll_join_answer(const struct coll_join *join, const struct coll_join_hdr *probe)
{
	struct coll_fault awaited = coll_exchange_awaited(join, false);
	struct coll_answer answer = coll_watchdog_answer(group_of(join), &awaited);

	if (probe->offset && coll_exchange_has_served(join, probe->rank))
		answer.standing = COLL_PAST;
	return answer;
}

void coll_join_hear(struct coll_join *join, uint32_t rank, const struct coll_answer *answer)
{
	struct coll_fault awaited = coll_exchange_awaited(join, true);
	uint32_t next = coll_watchdog_hear(group_of(join), rank, answer, &awaited);

	note_evidence(join, rank, join->shrink ? COLL_NO_EVIDENCE : COLL_IS_THERE, true);
	if (answer && answer->standing == COLL_CLOSED && join->shrink)
		coll_attempt_fail_on(join, -FI_ECONNRESET, rank);
	if (next != COLL_NOBODY)
		ask(join, next);
}
