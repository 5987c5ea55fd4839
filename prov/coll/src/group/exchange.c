/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The allgather of a join's step. In round k a member sends the records that it has to the rank
 * 2^k below its own, and gets as many from the rank 2^k above.
 */
#include "group/join.h"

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
	coll_pending_replay(join);
	return 0;
}

void coll_exchange_receive(struct coll_join *join, const struct coll_join_hdr *hdr,
			   const void *payload)
{
	struct coll_exchange *exchange = &join->exchange;

	if (hdr->round >= exchange->rounds || hdr->len > exchange->missing[hdr->round] ||
	    (size_t) hdr->offset + hdr->len > round_bytes(join, hdr->round)) {
		coll_join_fail(join, &(struct coll_fault){ .cause = COLL_CAUSE_MALFORMED }, true);
		return;
	}
	memcpy(exchange->records + (exchange->record_size << hdr->round) + hdr->offset, payload,
	       hdr->len);
	exchange->missing[hdr->round] -= hdr->len;
	join->membership->group.moves++;
	join->gone_ms = 0;
}

static void send_round(struct coll_join *join, uint32_t round)
{
	struct coll_membership *membership = join->membership;
	size_t bytes = round_bytes(join, round), piece = coll_channel_payload_max(membership->ctx);
	uint32_t to = partner(join, round, false);
	int ret = 0;

	for (size_t offset = 0; offset < bytes && !ret; offset += piece) {
		struct coll_join_hdr hdr = { .id = membership->id,
					     .kind = COLL_JOIN_RECORDS,
					     .exchange = join->exchanges,
					     .round = round,
					     .offset = offset,
					     .len = MIN(piece, bytes - offset) };

		ret = coll_channel_send(membership->ctx, membership->addresses[to].addr, hdr,
					join->exchange.records + offset, join);
	}
	if (ret)
		coll_join_fail_on(join, ret, to);
}

bool coll_exchange_advance(struct coll_join *join)
{
	struct coll_exchange *exchange = &join->exchange;

	while (!join->fault.cause) {
		if (exchange->rounds_sent && exchange->missing[exchange->rounds_sent - 1])
			return false;
		if (exchange->rounds_sent == exchange->rounds)
			return !join->unsent;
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

static void add_receivers(const struct coll_join *join, const struct coll_list *slots,
			  struct coll_fault *fault)
{
	coll_list_foreach (slots, struct coll_slot, slot, entry) {
		if (slot->owner == join)
			coll_fault_add(fault,
				       coll_membership_rank_of(join->membership, slot->addr));
	}
}

struct coll_fault coll_exchange_awaited(const struct coll_join *join)
{
	struct coll_fault fault = { .cause = COLL_CAUSE_STALLED,
				    .reporter = coll_group_rank(&join->membership->group) };

	for (uint32_t round = 0; round < join->exchange.rounds; round++) {
		if (join->exchange.missing[round])
			coll_fault_add(&fault, partner(join, round, true));
	}
	if (join->unsent) {
		add_receivers(join, &join->membership->ctx->port.backlog, &fault);
		add_receivers(join, &join->membership->ctx->port.posted, &fault);
	}
	return fault;
}
