/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the join that a message is for, whether it is pending, yet to be called, or over. */
#include "group/join.h"

/* Members are told when a join is given up, so forgetting an old one only loses a reminder. */
#define GIVEN_UP_KEPT 1024

struct coll_ledger {
	uint64_t key;
	uint64_t joins;
	UT_hash_handle hh;
};

struct early_message {
	struct coll_list entry;
	struct coll_join_hdr hdr;
	char payload[];
};

static struct coll_pending_join *find_or_add(struct coll_context *ctx, uint64_t id)
{
	struct coll_pending_join *pending = COLL_HASH_FIND(ctx->pending_joins, id);

	if (!pending && (pending = COLL_HASH_NEW(ctx->pending_joins, id))) {
		coll_list_init(&pending->early);
		coll_list_init(&pending->given_up);
	}
	return pending;
}

static void drop_early(struct coll_pending_join *pending)
{
	coll_list_foreach_safe (&pending->early, struct early_message, message, entry)
		free(message);
	coll_list_init(&pending->early);
}

static void unlist(struct coll_context *ctx, struct coll_pending_join *pending)
{
	ctx->given_up_count -= !coll_list_empty(&pending->given_up);
	coll_list_remove(&pending->given_up);
}

static void forget(struct coll_context *ctx, struct coll_pending_join *pending)
{
	drop_early(pending);
	unlist(ctx, pending);
	HASH_DELETE(hh, ctx->pending_joins, pending);
	free(pending);
}

static void give_up(struct coll_context *ctx, struct coll_pending_join *pending,
		    const struct coll_fault *fault)
{
	drop_early(pending);
	pending->fault = *fault;
	coll_list_append(&ctx->given_up, &pending->given_up);
	if (++ctx->given_up_count > GIVEN_UP_KEPT)
		forget(ctx, coll_list_first(&ctx->given_up, struct coll_pending_join, given_up));
}

static void hear_abort(struct coll_join *join, const struct coll_fault *fault)
{
	if (coll_fault_valid(fault, coll_group_size(&join->membership->group)))
		coll_join_fail(join, fault, false);
	else
		coll_join_fail(join, &(struct coll_fault){ .cause = COLL_CAUSE_MALFORMED }, true);
}

int coll_pending_open(struct coll_context *ctx, struct coll_join *join, uint64_t key)
{
	struct coll_ledger *ledger = COLL_HASH_FIND(ctx->ledger, key);
	struct coll_pending_join *pending = NULL;

	if (!ledger)
		ledger = COLL_HASH_NEW(ctx->ledger, key);
	if (ledger)
		pending = find_or_add(ctx, coll_hash(&ledger->joins, sizeof(ledger->joins), key));
	if (!pending)
		return -FI_ENOMEM;
	ledger->joins++;
	unlist(ctx, pending);
	pending->join = join;
	join->pending = pending;
	join->membership->id = pending->key;
	if (pending->fault.cause)
		hear_abort(join, &pending->fault);
	return 0;
}

void coll_pending_close(struct coll_context *ctx, struct coll_join *join)
{
	join->pending->join = NULL;
	if (join->fault.cause)
		give_up(ctx, join->pending, &join->fault);
	else
		forget(ctx, join->pending);
	join->pending = NULL;
}

void coll_pending_replay(struct coll_join *join)
{
	coll_list_foreach_safe (&join->pending->early, struct early_message, message, entry) {
		if (message->hdr.exchange == join->exchanges) {
			coll_exchange_receive(join, &message->hdr, message->payload);
			coll_list_remove(&message->entry);
			free(message);
		}
	}
}

static void end_pending(struct coll_context *ctx, uint64_t id, const struct coll_fault *fault,
			bool found_here)
{
	struct coll_pending_join *pending = find_or_add(ctx, id);

	if (pending && pending->join && found_here)
		coll_join_fail(pending->join, fault, true);
	else if (pending && pending->join)
		hear_abort(pending->join, fault);
	else if (pending && !pending->fault.cause)
		give_up(ctx, pending, fault);
}

static void receive_records(struct coll_context *ctx, const struct coll_join_hdr *hdr,
			    const void *payload)
{
	struct coll_pending_join *pending = find_or_add(ctx, hdr->id);
	struct coll_join *join = pending ? pending->join : NULL;
	struct early_message *message;

	if (pending && !join && pending->fault.cause) {
		coll_channel_reply(ctx, hdr, COLL_JOIN_ABORT, &pending->fault);
		return;
	}
	if (join && join->exchange.records && hdr->exchange == join->exchanges) {
		coll_exchange_receive(join, hdr, payload);
		return;
	}
	message = pending ? malloc(sizeof(*message) + hdr->len) : NULL;
	if (!message) {
		/* The message is lost, so the join must not go on waiting for it. */
		struct coll_fault fault = { .cause = COLL_CAUSE_MEMORY };

		end_pending(ctx, hdr->id, &fault, true);
		coll_channel_reply(ctx, hdr, COLL_JOIN_ABORT, &fault);
		return;
	}
	message->hdr = *hdr;
	memcpy(message->payload, payload, hdr->len);
	coll_list_append(&pending->early, &message->entry);
}

/* A member may give a join up after another has completed it. */
static void receive_abort(struct coll_context *ctx, const struct coll_join_hdr *hdr,
			  const void *payload)
{
	struct coll_fault fault;

	memcpy(&fault, payload, sizeof(fault));
	if (hdr->len != sizeof(fault) || !coll_fault_valid(&fault, COLL_MAX_MEMBERS))
		fault = (struct coll_fault){ .cause = COLL_CAUSE_MALFORMED };
	coll_list_foreach (&ctx->groups, struct coll_membership, membership, entry) {
		if (membership->id != hdr->id || !membership->joined)
			continue;
		if (coll_fault_valid(&fault, coll_group_size(&membership->group)))
			coll_group_break(&membership->group, &fault, false);
		return;
	}
	end_pending(ctx, hdr->id, &fault, false);
}

static void receive_alive(struct coll_context *ctx, const struct coll_join_hdr *hdr)
{
	coll_list_foreach (&ctx->groups, struct coll_membership, membership, entry) {
		if (membership->id == hdr->id && hdr->round < coll_group_size(&membership->group))
			membership->group.members[hdr->round].answered = true;
	}
}

static void receive_probe(struct coll_context *ctx, const struct coll_join_hdr *hdr)
{
	struct coll_pending_join *pending = COLL_HASH_FIND(ctx->pending_joins, hdr->id);

	if (hdr->kind == COLL_JOIN_PROBE || (pending && pending->join))
		coll_channel_reply(ctx, hdr, COLL_JOIN_ALIVE, NULL);
}

void coll_pending_receive(struct coll_context *ctx, const struct coll_join_hdr *hdr,
			  const void *payload)
{
	if (hdr->version != COLL_WIRE_VERSION)
		end_pending(ctx, hdr->id, &(struct coll_fault){ .cause = COLL_CAUSE_VERSION },
			    true);
	else if (hdr->kind == COLL_JOIN_RECORDS)
		receive_records(ctx, hdr, payload);
	else if (hdr->kind == COLL_JOIN_ABORT)
		receive_abort(ctx, hdr, payload);
	else if (hdr->kind == COLL_JOIN_PROBE || hdr->kind == COLL_JOIN_PROBE_PENDING)
		receive_probe(ctx, hdr);
	else if (hdr->kind == COLL_JOIN_ALIVE)
		receive_alive(ctx, hdr);
	else if (hdr->kind == COLL_JOIN_FAILED)
		coll_shrink_hear(ctx, hdr, payload);
	else
		COLL_WARN(FI_LOG_EP_CTRL, "dropped a join message of unknown kind %u", hdr->kind);
}

void coll_pending_cleanup(struct coll_context *ctx)
{
	for (struct coll_pending_join *pending = ctx->pending_joins; pending;
	     pending = pending->hh.next)
		drop_early(pending);
	COLL_HASH_FREE(ctx->pending_joins);
	COLL_HASH_FREE(ctx->ledger);
}
