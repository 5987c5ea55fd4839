/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The allgather of a join's step. In round k a member sends the records that it has to the rank
 * 2^k below its own, and gets as many from the rank 2^k above.
 */
#include "group/exchange.h"

#include "group/channel.h"

static size_t round_bytes(const struct coll_join *join, uint32_t round)
{
	uint32_t size = coll_group_size(&join->membership->group), distance = 1U << round;

	return MIN(distance, size - distance) * join->exchange.record_size;
}

static uint32_t partner(const struct coll_join *join, uint32_t round, bool above)
{
	const struct coll_shape *shape = &join->membership->group.chooser.shape;

	return (shape->rank + (above ? 1U << round : shape->size - (1U << round))) % shape->size;
}

static void replay_early(struct coll_join *join)
{
	coll_list_foreach_safe (&join->ledger->early, struct coll_early_message, message, entry) {
		if (message->number == join->ledger->number &&
		    message->hdr.kind == COLL_JOIN_RECORDS &&
		    message->hdr.retry == join->ledger->retry &&
		    message->hdr.exchange == join->exchanges) {
			coll_exchange_receive(join, &message->hdr, message->payload);
			coll_list_remove(&message->entry);
			free(message);
		}
	}
}

int coll_exchange_start(struct coll_join *join, const void *record, size_t record_size)
{
	struct coll_exchange *exchange = &join->exchange;
	uint32_t size = coll_group_size(&join->membership->group);

	*exchange = (struct coll_exchange){ .records = calloc(size, record_size),
					    .record_size = record_size };
	if (!exchange->records)
		return -FI_ENOMEM;
	memcpy(exchange->records, record, record_size);
	for (; 1U << exchange->rounds < size; exchange->rounds++)
		exchange->missing[exchange->rounds] = round_bytes(join, exchange->rounds);
	replay_early(join);
	return 0;
}

void coll_exchange_receive(struct coll_join *join, const struct coll_join_hdr *hdr,
			   const void *payload)
{
	struct coll_exchange *exchange = &join->exchange;

	if (hdr->round >= exchange->rounds || hdr->len > exchange->missing[hdr->round] ||
	    (size_t) hdr->offset + hdr->len > round_bytes(join, hdr->round)) {
		coll_attempt_fail(join, &(struct coll_fault){ .cause = COLL_CAUSE_MALFORMED },
				  true);
		return;
	}
	memcpy(exchange->records + (exchange->record_size << hdr->round) + hdr->offset, payload,
	       hdr->len);
	exchange->missing[hdr->round] -= hdr->len;
	join->membership->group.moves++;
}

/*
 * A first message may meet the remains of a connection to the member's predecessor. It then stays
 * unsent, until a look shows that the member is gone or that the join should begin again.
 */
static void send_failed(struct coll_join *join, uint32_t round, int err)
{
	uint32_t to = partner(join, round, false);

	if (!join->exchanges && join->membership->ctx->can_look &&
	    coll_fault_from_error(err, to, to).cause == COLL_CAUSE_DEAD)
		join->send_failed = true;
	else
		coll_attempt_fail_on(join, err, to);
}

static void send_round(struct coll_join *join, uint32_t round)
{
	struct coll_membership *membership = join->membership;
	size_t bytes = round_bytes(join, round), piece = coll_channel_payload_max(membership->ctx);
	uint32_t to = partner(join, round, false);
	struct coll_join_hdr hdr = coll_attempt_header(membership, COLL_JOIN_RECORDS, to);
	int ret = 0;

	hdr.exchange = join->exchanges;
	hdr.round = round;
	for (; hdr.offset < bytes && ret >= 0; hdr.offset += hdr.len) {
		hdr.len = MIN(piece, bytes - hdr.offset);
		ret = coll_channel_send(membership->ctx, membership->roster->members[to].addr, hdr,
					join->exchange.records + hdr.offset, COLL_SEND_ROUND,
					join->restarts * COLL_MAX_ROUNDS + round);
		join->exchange.unsent[round] += ret != 0;
	}
	if (ret < 0)
		send_failed(join, round, ret);
}

void coll_exchange_sent(struct coll_join *join, uint32_t detail, int err)
{
	uint32_t round = detail % COLL_MAX_ROUNDS;

	if (detail / COLL_MAX_ROUNDS != join->restarts)
		return;
	if (err)
		send_failed(join, round, err);
	else
		join->exchange.unsent[round]--;
}

bool coll_exchange_has_served(const struct coll_join *join, uint32_t rank)
{
	for (uint32_t round = 0; !join->exchanges && round < join->exchange.rounds_sent; round++) {
		if (partner(join, round, false) == rank)
			return !join->exchange.unsent[round];
	}
	return join->exchanges;
}

static bool is_sent(const struct coll_exchange *exchange)
{
	for (uint32_t round = 0; round < exchange->rounds; round++) {
		if (exchange->unsent[round])
			return false;
	}
	return true;
}

bool coll_exchange_advance(struct coll_join *join)
{
	struct coll_exchange *exchange = &join->exchange;

	while (!join->fault.cause) {
		if (exchange->rounds_sent && exchange->missing[exchange->rounds_sent - 1])
			return false;
		if (exchange->rounds_sent == exchange->rounds)
			return is_sent(exchange);
		send_round(join, exchange->rounds_sent++);
	}
	return false;
}

const void *coll_exchange_record(const struct coll_join *join, uint32_t rank)
{
	const struct coll_shape *shape = &join->membership->group.chooser.shape;

	return join->exchange.records +
	       (rank + shape->size - shape->rank) % shape->size * join->exchange.record_size;
}

void *coll_exchange_take_records(struct coll_join *join)
{
	size_t size = coll_group_size(&join->membership->group), len = join->exchange.record_size;
	char *records = malloc(size * len);

	for (uint32_t rank = 0; records && rank < size; rank++)
		memcpy(records + rank * len, coll_exchange_record(join, rank), len);
	coll_exchange_end(join);
	join->exchanges++;
	return records;
}

void coll_exchange_end(struct coll_join *join)
{
	free(join->exchange.records);
	join->exchange = (struct coll_exchange){ 0 };
}

struct coll_fault coll_exchange_awaited(const struct coll_join *join, bool must_act)
{
	struct coll_fault fault = { .cause = COLL_CAUSE_STALLED,
				    .reporter = coll_group_rank(&join->membership->group) };

	for (uint32_t round = 0; round < join->exchange.rounds; round++) {
		if (join->exchange.missing[round])
			coll_fault_add(&fault, partner(join, round, true));
	}
	for (uint32_t round = 0; !must_act && round < join->exchange.rounds; round++) {
		if (join->exchange.unsent[round])
			coll_fault_add(&fault, partner(join, round, false));
	}
	return fault;
}
