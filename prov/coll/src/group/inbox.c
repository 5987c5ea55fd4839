/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the join that a message is for, whether it is pending, yet to be called, or over. */
#include "group/inbox.h"

#include "engine/failure.h"
#include "group/channel.h"
#include "group/exchange.h"
#include "group/restart.h"
#include "group/shrink.h"
#include "group/watch.h"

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
	struct coll_join *join = number == ledger->number ? coll_attempt_first(ledger) : NULL;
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
	struct coll_join *join = number == ledger->number ? coll_attempt_first(ledger) : NULL;
	struct coll_fault fault = { .cause = COLL_CAUSE_MEMORY };

	if (number == ledger->number && !coll_restart_admit_retry(ledger, hdr->retry))
		return;
	if (join && join->exchange.records && hdr->exchange == join->exchanges) {
		coll_exchange_receive(join, hdr, payload);
	} else if (coll_ledger_find_fault(ledger, number, &fault)) {
		coll_channel_refuse(ctx, hdr, &fault);
	} else if (coll_ledger_keep(ledger, number, hdr, payload)) {
		/* The message is lost, so the join must not go on waiting for it. */
		give_up(ledger, number, &fault, true);
		coll_channel_refuse(ctx, hdr, &fault);
	}
}

static void receive_probe(struct coll_context *ctx, const struct coll_ledger *ledger,
			  uint32_t number, const struct coll_join_hdr *hdr, const void *payload)
{
	struct coll_join *join =
		ledger && number == ledger->number ? coll_attempt_first(ledger) : NULL;
	struct coll_answer answer = { .standing = COLL_NOT_CALLED };
	struct coll_fault fault;

	if (coll_shrink_is_out(ctx, hdr, payload))
		answer.standing = COLL_CLOSED;
	else if (ledger && coll_ledger_find_fault(ledger, number, &fault))
		coll_channel_refuse(ctx, hdr, &fault);
	else if (join && join->running && hdr->retry == ledger->retry)
		answer = coll_join_answer(join, hdr);
	coll_channel_reply(ctx, hdr, COLL_JOIN_ALIVE, &answer, sizeof(answer));
}

static void receive_in_ledger(struct coll_context *ctx, struct coll_ledger *ledger,
			      const struct coll_join_hdr *hdr, const void *payload)
{
	struct coll_fault fault = read_fault(hdr, payload);
	bool counts =
		coll_restart_admit(ctx, ledger, hdr, hdr->kind == COLL_JOIN_ABORT ? &fault : NULL);
	uint32_t number = coll_ledger_translate(ledger, hdr);

	/* One from before 0 was long on its way. */
	counts &= !coll_seq_before(number, 0);
	if (hdr->kind == COLL_JOIN_PROBE)
		receive_probe(ctx, counts ? ledger : NULL, number, hdr, payload);
	else if (counts && hdr->kind == COLL_JOIN_RECORDS)
		receive_records(ctx, ledger, number, hdr, payload);
	else if (counts && hdr->kind == COLL_JOIN_ABORT)
		give_up(ledger, number, &fault, false);
}

static void receive_for_key(struct coll_context *ctx, const struct coll_join_hdr *hdr,
			    const void *payload)
{
	struct coll_ledger *ledger = coll_ledger_get(ctx, hdr->key);

	if (!ledger) {
		if (hdr->version == COLL_WIRE_VERSION && hdr->kind == COLL_JOIN_RECORDS)
			coll_channel_refuse(ctx, hdr,
					    &(struct coll_fault){ .cause = COLL_CAUSE_MEMORY });
		return;
	}
	if (hdr->version == COLL_WIRE_VERSION)
		receive_in_ledger(ctx, ledger, hdr, payload);
	else
		give_up(ledger, ledger->number, &(struct coll_fault){ .cause = COLL_CAUSE_VERSION },
			true);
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
		if (group->members[hdr->rank].handle == hdr->mark.handle &&
		    membership->roster->members[hdr->rank].incarnation == hdr->incarnation)
			hear_fault(membership, hdr, payload);
	}
	receive_for_key(ctx, hdr, payload);
}

static void receive_answer(struct coll_context *ctx, const struct coll_join_hdr *hdr,
			   const void *payload)
{
	struct coll_membership *membership =
		coll_membership_of(coll_engine_group(&ctx->engine, hdr->mark.handle));
	struct coll_join *join = membership ? membership->join : NULL;
	struct coll_answer answer;

	if (!membership || membership->key != hdr->key)
		return;
	memcpy(&answer, payload, sizeof(answer));
	if (hdr->kind == COLL_JOIN_REFUSED &&
	    (!join || !join->ledger || join->ledger->epoch == hdr->epoch))
		hear_fault(membership, hdr, payload);
	else if (hdr->kind == COLL_JOIN_ALIVE && join && join->running &&
		 hdr->round < coll_group_size(&membership->group) &&
		 hdr->round != membership->roster->own_rank)
		coll_join_hear(join, hdr->round,
			       hdr->retry == join->ledger->retry ? &answer : NULL);
}

static void receive_news(struct coll_context *ctx, const struct coll_join_hdr *hdr,
			 const void *payload)
{
	struct coll_join_news news;

	memcpy(&news, payload, sizeof(news));
	if (hdr->key == ctx->incarnation && hdr->len == sizeof(news) &&
	    coll_hdr_kind(&news.hdr) == COLL_MSG_BREAK)
		ctx->engine.user.deliver(
			&ctx->engine.user,
			&(struct coll_msg){ &news.hdr, &news.fault, 0, sizeof(news.fault), NULL });
}

void coll_inbox_receive(struct coll_context *ctx, const char *buffer)
{
	const char *payload = buffer + sizeof(struct coll_join_hdr);
	struct coll_join_hdr hdr;

	memcpy(&hdr, buffer, sizeof(hdr));
	if (hdr.version != COLL_WIRE_VERSION) {
		receive_for_key(ctx, &hdr, payload);
		return;
	}
	if (hdr.len > coll_channel_payload_max(ctx) || payload[hdr.len] != COLL_JOIN_END) {
		COLL_WARN(FI_LOG_EP_CTRL, "dropped a malformed join message");
		return;
	}
	coll_directory_meet(ctx->directory, hdr.sender, hdr.incarnation);
	if (hdr.kind == COLL_JOIN_RECORDS || hdr.kind == COLL_JOIN_PROBE ||
	    hdr.kind == COLL_JOIN_EPOCH)
		receive_for_key(ctx, &hdr, payload);
	else if (hdr.kind == COLL_JOIN_ABORT)
		receive_abort(ctx, &hdr, payload);
	else if (hdr.kind == COLL_JOIN_NEWS)
		receive_news(ctx, &hdr, payload);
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
	uint32_t purpose = id.purpose % COLL_SEND_PURPOSES,
		 detail = id.purpose / COLL_SEND_PURPOSES;

	ctx->unsent -= purpose == COLL_SEND_COUNTED;
	if (!owner || !owner->join || !owner->join->running)
		return;
	if (purpose == COLL_SEND_ROUND)
		coll_exchange_sent(owner->join, detail, err);
	else if (purpose == COLL_SEND_PROBE)
		coll_join_probe_sent(owner->join, detail, err);
}
