/* SPDX-License-Identifier: BSD-2-Clause */
/* Epochs and retries. */
#include "group/restart.h"

#include "group/channel.h"
#include "group/join.h"

static bool says_dead(const struct coll_fault *fault, uint32_t rank)
{
	return fault->cause == COLL_CAUSE_DEAD && coll_fault_names(fault, rank);
}

/* The member below a process hears from it before any other does. */
static bool is_from_upstream(const struct coll_join_hdr *hdr)
{
	return hdr->kind == COLL_JOIN_RECORDS && !hdr->round;
}

static bool is_from_successor(const struct coll_ledger *ledger, const struct coll_join_hdr *hdr)
{
	struct coll_fault fault;

	if (hdr->rank < ledger->size)
		return ledger->anchor[hdr->rank].incarnation != hdr->incarnation;
	if (is_from_upstream(hdr) && ledger->upstream && ledger->upstream != hdr->incarnation)
		return true;
	return !ledger->anchor && hdr->kind != COLL_JOIN_ABORT &&
	       coll_ledger_find_fault(ledger, ledger->number - !!ledger->number, &fault) &&
	       says_dead(&fault, hdr->rank);
}

static bool is_for_predecessor(const struct coll_context *ctx, const struct coll_ledger *ledger,
			       const struct coll_join_hdr *hdr, const struct coll_fault *fault)
{
	if (hdr->epoch != ledger->epoch)
		return false;
	if (hdr->anchor.incarnation)
		return hdr->anchor.incarnation != ctx->incarnation;
	return fault && !ledger->anchor && says_dead(fault, hdr->round);
}

/* Its records would reach everyone too, but only from one rank to the next. */
static void announce(const struct coll_join *join)
{
	const struct coll_membership *membership = join->membership;
	uint32_t cursor = 0, rank;

	while (coll_fault_next_hearer(coll_group_size(&membership->group),
				      coll_group_rank(&membership->group), false, &cursor, &rank))
		coll_channel_notify(membership->ctx, membership->roster->members[rank].addr,
				    coll_attempt_header(membership, COLL_JOIN_EPOCH, rank), NULL,
				    false);
}

/* A join past its first allgather has the predecessor in it, and others may have finished that. */
static void end_old_joins(struct coll_ledger *ledger)
{
	struct coll_join *join;

	while ((join = coll_attempt_first(ledger)) && (join->exchanges || join->fault.cause)) {
		struct coll_fault fault = { .cause = COLL_CAUSE_DEAD,
					    .reporter = coll_group_rank(&join->membership->group) };

		for (uint32_t rank = 0; rank < ledger->size; rank++) {
			if (ledger->anchor &&
			    coll_directory_has_lost(
				    join->membership->ctx->directory,
				    join->membership->roster->members[rank].contact->name,
				    ledger->anchor[rank].incarnation))
				coll_fault_add(&fault, rank);
		}
		coll_attempt_fail(join, &fault, false);
		coll_join_leave(join);
	}
}

static void enter_epoch(struct coll_ledger *ledger, uint32_t epoch, bool keeps_numbers)
{
	struct coll_join *join;

	if (!keeps_numbers) {
		end_old_joins(ledger);
		coll_ledger_reset(ledger);
	}
	coll_ledger_drop_records(ledger);
	ledger->epoch = epoch;
	join = coll_attempt_first(ledger);
	if (!join)
		return;
	coll_join_rewind(join);
	announce(join);
}

bool coll_restart_admit(struct coll_context *ctx, struct coll_ledger *ledger,
			const struct coll_join_hdr *hdr, const struct coll_fault *fault)
{
	struct coll_join_hdr reply = { .key = hdr->key, .sender = hdr->sender };

	/* One that is in the sender's anchor has been in that epoch, and forgotten its ledger. */
	if (hdr->epoch > ledger->epoch)
		enter_epoch(ledger, hdr->epoch,
			    !ledger->anchor && hdr->anchor.incarnation == ctx->incarnation);
	if (is_from_successor(ledger, hdr) || is_for_predecessor(ctx, ledger, hdr, fault))
		enter_epoch(ledger, ledger->epoch + 1, false);
	if (is_from_upstream(hdr))
		ledger->upstream = hdr->incarnation;
	if (hdr->epoch == ledger->epoch)
		return true;
	/* A member with no pending join does not know its own rank. */
	reply.rank = COLL_NO_RANK;
	coll_ledger_stamp(ledger, hdr->rank, &reply);
	coll_channel_reply(ctx, &reply, COLL_JOIN_EPOCH, NULL, 0);
	return false;
}

bool coll_restart_admit_retry(struct coll_ledger *ledger, uint32_t retry)
{
	if (retry > ledger->retry) {
		ledger->retry = retry;
		coll_ledger_drop_records(ledger);
		if (coll_attempt_first(ledger))
			coll_join_rewind(coll_attempt_first(ledger));
	}
	return retry == ledger->retry;
}
