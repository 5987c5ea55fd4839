/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the join that a message is for, whether it is pending, yet to be called, or over. */
#include "group/inbox.h"

#include "engine/failure.h"
#include "group/channel.h"
#include "group/exchange.h"
#include "group/shrink.h"

static struct coll_join *first_join(const struct coll_ledger *ledger)
{
	return coll_list_empty(&ledger->joins)
		       ? NULL
		       : coll_list_first(&ledger->joins, struct coll_join, queued);
}

static struct coll_fault read_fault(const struct coll_join_hdr *hdr, const void *payload)
{
	struct coll_fault fault;

	memcpy(&fault, payload, sizeof(fault));
	if (hdr->len != sizeof(fault) || !coll_fault_valid(&fault, COLL_MAX_MEMBERS))
		return (struct coll_fault){ .cause = COLL_CAUSE_MALFORMED };
	return fault;
}

static void give_up(struct coll_ledger *ledger, uint32_t number, const struct coll_fault *fault,
		    bool found_here)
{
	struct coll_join_hdr hdr = { .kind = COLL_JOIN_ABORT, .len = sizeof(*fault) };
	struct coll_join *join = number == ledger->number ? first_join(ledger) : NULL;
	struct coll_fault known;

	if (join && found_here)
		coll_attempt_fail(join, fault, true);
	else if (join)
		coll_attempt_hear(join, fault);
	else if (!coll_ledger_find_fault(ledger, number, &known))
		coll_ledger_keep(ledger, number, &hdr, fault);
}

static void receive_records(struct coll_context *ctx, struct coll_ledger *ledger, uint32_t number,
			    const struct coll_join_hdr *hdr, const void *payload)
{
	struct coll_join *join = number == ledger->number ? first_join(ledger) : NULL;
	struct coll_fault fault = { .cause = COLL_CAUSE_MEMORY };

	if (join && join->exchange.records && hdr->exchange == join->exchanges) {
		coll_exchange_receive(join, hdr, payload);
	} else if (coll_ledger_find_fault(ledger, number, &fault)) {
		coll_channel_reply(ctx, hdr, COLL_JOIN_REFUSED, &fault);
	} else if (coll_ledger_keep(ledger, number, hdr, payload)) {
		/* The message is lost, so the join must not go on waiting for it. */
		give_up(ledger, number, &fault, true);
		coll_channel_reply(ctx, hdr, COLL_JOIN_REFUSED, &fault);
	}
}

static void receive_for_key(struct coll_context *ctx, const struct coll_join_hdr *hdr,
			    const void *payload)
{
	struct coll_ledger *ledger = coll_ledger_get(ctx, hdr->key);
	struct coll_fault fault = { .cause = COLL_CAUSE_MEMORY };
	uint32_t number;

	if (!ledger) {
		if (hdr->version == COLL_WIRE_VERSION && hdr->kind == COLL_JOIN_RECORDS)
			coll_channel_reply(ctx, hdr, COLL_JOIN_REFUSED, &fault);
		return;
	}
	number = coll_ledger_translate(ledger, hdr);
	if (hdr->version != COLL_WIRE_VERSION) {
		fault.cause = COLL_CAUSE_VERSION;
		give_up(ledger, ledger->number, &fault, true);
	} else if (coll_seq_before(number, 0)) {
		/* It was long on its way. */
	} else if (hdr->kind == COLL_JOIN_RECORDS) {
		receive_records(ctx, ledger, number, hdr, payload);
	} else {
		fault = read_fault(hdr, payload);
		give_up(ledger, number, &fault, false);
	}
	coll_ledger_put(ctx, ledger, false);
}

static void hear_fault(struct coll_membership *membership, const struct coll_join_hdr *hdr,
		       const void *payload)
{
	struct coll_fault fault = read_fault(hdr, payload);

	if (membership->join)
		coll_attempt_hear(membership->join, &fault);
	else if (coll_fault_valid(&fault, coll_group_size(&membership->group)))
		coll_group_break(&membership->group, &fault, false);
}

/* A member may give a join up after another has completed it. */
static void receive_abort(struct coll_context *ctx, const struct coll_join_hdr *hdr,
			  const void *payload)
{
	coll_list_foreach (&ctx->groups, struct coll_membership, membership, entry) {
		struct coll_group *group = &membership->group;

		if (membership->key != hdr->key || !membership->joined ||
		    hdr->rank >= coll_group_size(group))
			continue;
		if (group->members[hdr->rank].handle == hdr->mark.handle)
			hear_fault(membership, hdr, payload);
	}
	receive_for_key(ctx, hdr, payload);
}

static void receive_answer(struct coll_context *ctx, const struct coll_join_hdr *hdr,
			   const void *payload)
{
	struct coll_membership *membership =
		coll_membership_of(coll_engine_group(&ctx->engine, hdr->mark.handle));

	if (!membership || membership->key != hdr->key)
		return;
	if (hdr->kind == COLL_JOIN_REFUSED)
		hear_fault(membership, hdr, payload);
	else if (hdr->round < coll_group_size(&membership->group))
		membership->group.members[hdr->round].answered = true;
}

static bool is_making(const struct coll_context *ctx, uint64_t key)
{
	coll_list_foreach (&ctx->groups, struct coll_membership, membership, entry) {
		if (membership->key == key && (membership->join || membership->split))
			return true;
	}
	return false;
}

static void receive_probe(struct coll_context *ctx, const struct coll_join_hdr *hdr)
{
	if (hdr->kind == COLL_JOIN_PROBE || is_making(ctx, hdr->key))
		coll_channel_reply(ctx, hdr, COLL_JOIN_ALIVE, NULL);
}

void coll_inbox_receive(struct coll_context *ctx, const char *buffer)
{
	const char *payload = buffer + sizeof(struct coll_join_hdr);
	struct coll_join_hdr hdr;

	memcpy(&hdr, buffer, sizeof(hdr));
	if (hdr.version == COLL_WIRE_VERSION &&
	    (hdr.len > coll_channel_payload_max(ctx) || payload[hdr.len] != COLL_JOIN_END))
		COLL_WARN(FI_LOG_EP_CTRL, "dropped a malformed join message");
	else if (hdr.version != COLL_WIRE_VERSION || hdr.kind == COLL_JOIN_RECORDS)
		receive_for_key(ctx, &hdr, payload);
	else if (hdr.kind == COLL_JOIN_ABORT)
		receive_abort(ctx, &hdr, payload);
	else if (hdr.kind == COLL_JOIN_PROBE || hdr.kind == COLL_JOIN_PROBE_PENDING)
		receive_probe(ctx, &hdr);
	else if (hdr.kind == COLL_JOIN_ALIVE || hdr.kind == COLL_JOIN_REFUSED)
		receive_answer(ctx, &hdr, payload);
	else if (hdr.kind == COLL_JOIN_FAILED)
		coll_shrink_hear(ctx, &hdr, payload);
	else
		COLL_WARN(FI_LOG_EP_CTRL, "dropped a join message of unknown kind %u", hdr.kind);
}

/* Each attempt has a handle of its own, so the sends of an earlier one find no join. */
void coll_inbox_sent(struct coll_context *ctx, struct coll_send_id id, int err)
{
	struct coll_membership *owner =
		coll_membership_of(coll_engine_group(&ctx->engine, id.owner));

	ctx->unsent -= id.purpose == COLL_SEND_COUNTED;
	if (id.purpose >= COLL_SEND_ROUND && owner && owner->join && owner->join->running)
		coll_exchange_sent(owner->join, id.purpose - COLL_SEND_ROUND, err);
}
