/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts and ends a join's attempts, each in its turn. */
#include "group/join.h"

#include "group/channel.h"
#include "group/exchange.h"
#include "group/membership.h"
#include "group/steps.h"

struct coll_join *coll_join_create(struct coll_membership *membership)
{
	struct coll_join *join = calloc(1, sizeof(*join));

	if (!join)
		return NULL;
	join->membership = membership;
	membership->join = join;
	coll_list_append(&membership->ctx->joins, &join->entry);
	membership->ctx->pending++;
	return join;
}

int coll_join_start(struct coll_join *join, struct coll_roster *roster, uint64_t seed)
{
	struct coll_context *ctx = join->membership->ctx;
	/* Every version must come to this key, or they could not tell that they differ. */
	uint64_t key =
		roster ? coll_hash(&(uint64_t){ 0 }, 8, coll_roster_digest(roster, seed)) : 0;
	struct coll_ledger *ledger = roster ? coll_ledger_get(ctx, key) : NULL;
	int ret;

	if (!ledger) {
		coll_roster_release(roster);
		return -FI_ENOMEM;
	}
	ret = coll_membership_assign(join->membership, roster);
	if (!ret) {
		join->membership->key = key;
		join->ledger = ledger;
		join->fault.cause = 0;
		join->membership->group.label = (uint32_t) key;
		coll_list_append(&ledger->joins, &join->queued);
	}
	coll_ledger_put(ctx, ledger, false);
	return ret;
}

static int list_set(const struct coll_context *ctx, const struct coll_set *set,
		    struct coll_roster *roster)
{
	for (struct coll_set_member *member = set->members; member; member = member->hh.next) {
		struct coll_contact *contact = coll_directory_find(ctx->directory, member->key);

		if (!contact)
			return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL,
					   "rank %u of the set is not in the AV", roster->size);
		coll_roster_append(roster, contact);
	}
	return 0;
}

int coll_join_set(struct coll_membership *membership, struct coll_context *ctx,
		  const struct coll_set *set, const void *key, size_t key_size, bool reproducible)
{
	struct coll_roster *roster;
	int ret;

	if (coll_set_size(set) > COLL_MAX_MEMBERS)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL, "a group has at most %u members",
				   COLL_MAX_MEMBERS);
	membership->ctx = ctx;
	membership->reproducible = reproducible;
	roster = coll_roster_create(coll_set_size(set));
	ret = roster ? list_set(ctx, set, roster) : -FI_ENOMEM;
	if (ret || !coll_join_create(membership)) {
		coll_roster_release(roster);
		return ret ?: -FI_ENOMEM;
	}
	ret = coll_join_start(membership->join, roster, key_size ? coll_hash(key, key_size, 0) : 0);
	if (ret)
		coll_join_free(membership->join);
	else
		membership->group.timeout_ms = ctx->settings.timeout_ms;
	return ret;
}

static bool is_first(const struct coll_join *join)
{
	return join->ledger->joins.next == &join->queued;
}

bool coll_join_advance(struct coll_join *join)
{
	struct coll_fault fault;

	if (!join->running && !join->fault.cause && is_first(join)) {
		join->running = true;
		if (coll_ledger_find_fault(join->ledger, join->ledger->number, &fault))
			coll_attempt_hear(join, &fault);
		else
			coll_steps_begin(join);
	}
	return join->running && coll_steps_advance(join);
}

static void tell_members(struct coll_membership *membership, uint32_t handle,
			 const struct coll_fault *fault, bool found_here)
{
	uint32_t cursor = 0, rank;

	while (coll_fault_next_hearer(coll_group_size(&membership->group),
				      coll_group_rank(&membership->group), found_here, &cursor,
				      &rank)) {
		struct coll_join_hdr hdr = coll_attempt_header(membership, COLL_JOIN_ABORT, rank);

		hdr.mark.handle = handle;
		hdr.round = rank;
		hdr.len = sizeof(*fault);
		coll_channel_notify(membership->ctx, membership->roster->members[rank].addr, hdr,
				    fault, !membership->group.members[rank].failed);
	}
}

/* The member at fault is the likeliest to leave for good. */
static uint64_t witness_of(const struct coll_join *join)
{
	const struct coll_roster *roster = join->membership->roster;
	uint32_t rank =
		join->fault.cause && join->fault.count ? join->fault.ranks[0] : roster->own_rank;

	return roster->members[(rank + (rank == roster->own_rank)) % roster->size].contact->name;
}

static void end_turn(struct coll_join *join)
{
	struct coll_membership *membership = join->membership;
	uint32_t handle = membership->group.handle, rank = coll_group_rank(&membership->group);
	struct coll_fault closed = coll_fault_about(COLL_CAUSE_GIVEN_UP, rank, rank);

	join->ledger->witness = witness_of(join);
	/* Every member sees that settings differ. */
	if (join->fault.cause && join->fault.cause != COLL_CAUSE_SETTINGS)
		tell_members(membership, handle, &join->fault, join->found_here);
	coll_ledger_advance(join->ledger, handle, join->fault.cause ? &join->fault : NULL);
	for (; join->closed_behind; join->closed_behind--) {
		tell_members(membership, ++handle, &closed, true);
		coll_ledger_advance(join->ledger, handle, &closed);
	}
	/* Those that have waited for it would only wait as long again for the same member. */
	coll_list_foreach (&join->ledger->joins, struct coll_join, next, queued) {
		if (!join->found_here || !coll_fault_blames(&join->fault))
			break;
		coll_attempt_fail(next, &join->fault, true);
	}
}

void coll_join_rewind(struct coll_join *join)
{
	struct coll_membership *membership = join->membership;

	membership->ctx->bootstrap->cancel(membership->ctx, membership->group.handle);
	coll_exchange_end(join);
	coll_node_cleanup(&join->node);
	free(join->infos);
	join->infos = NULL;
	join->running = join->send_failed = false;
	join->exchanges = 0;
	join->restarts++;
	memset(join->absences, 0, sizeof(join->absences));
}

void coll_join_leave(struct coll_join *join)
{
	struct coll_context *ctx = join->membership->ctx;

	if (!join->ledger)
		return;
	coll_join_rewind(join);
	if (is_first(join))
		end_turn(join);
	else
		coll_container(join->queued.prev, struct coll_join, queued)->closed_behind +=
			1 + join->closed_behind;
	coll_list_remove(&join->queued);
	coll_ledger_put(ctx, join->ledger, join->shrink);
	join->ledger = NULL;
}

void coll_join_free(struct coll_join *join)
{
	coll_join_leave(join);
	coll_list_remove(&join->entry);
	join->membership->ctx->pending--;
	join->membership->join = NULL;
	free(join->excluded);
	free(join);
}
