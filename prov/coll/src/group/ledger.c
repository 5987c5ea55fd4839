/* SPDX-License-Identifier: BSD-2-Clause */
/* Numbers joins, and keeps what has come for those that have not begun. */
#include "group/ledger.h"

/* Of each cache. Whoever gave a join up refuses its records, so its word only speeds the news. */
#define CACHE_BYTES (256 * COLL_KIB)

static size_t size_of(const struct coll_ledger *ledger)
{
	return sizeof(*ledger) + ledger->size * sizeof(*ledger->anchor);
}

static void uncache(struct coll_ledger *ledger)
{
	if (!ledger->cache)
		return;
	ledger->cache->bytes -= size_of(ledger);
	ledger->cache = NULL;
	coll_list_remove(&ledger->cached);
}

static void forget(struct coll_context *ctx, struct coll_ledger *ledger)
{
	coll_list_foreach_safe (&ledger->early, struct coll_early_message, message, entry)
		free(message);
	uncache(ledger);
	HASH_DELETE(hh, ctx->ledgers, ledger);
	free(ledger->anchor);
	free(ledger);
}

struct coll_ledger *coll_ledger_get(struct coll_context *ctx, uint64_t key)
{
	struct coll_ledger *ledger = COLL_HASH_FIND(ctx->ledgers, key);

	if (!ledger && (ledger = COLL_HASH_NEW(ctx->ledgers, key))) {
		coll_list_init(&ledger->joins);
		coll_list_init(&ledger->early);
		ledger->since = ctx->engine.last_handle + 1;
	}
	return ledger;
}

static bool has_records(const struct coll_ledger *ledger)
{
	coll_list_foreach (&ledger->early, struct coll_early_message, message, entry) {
		if (message->hdr.kind == COLL_JOIN_RECORDS)
			return true;
	}
	return false;
}

void coll_ledger_put(struct coll_context *ctx, struct coll_ledger *ledger, bool single_use)
{
	struct coll_ledger_cache *cache = ledger->number || !coll_list_empty(&ledger->early)
						  ? &ctx->given_up
						  : &ctx->succeeded;

	single_use |= ledger->cache != NULL;
	uncache(ledger);
	if (!coll_list_empty(&ledger->joins) ||
	    (((ledger->number && !single_use) || has_records(ledger)) &&
	     !coll_directory_has_lost(ctx->directory, ledger->witness, 0)))
		return;
	ledger->cache = cache;
	cache->bytes += size_of(ledger);
	coll_list_append(&cache->ledgers, &ledger->cached);
	coll_list_foreach_safe (&cache->ledgers, struct coll_ledger, oldest, cached) {
		if (cache->bytes <= CACHE_BYTES || oldest == ledger)
			break;
		forget(ctx, oldest);
	}
}

/* Putting one may forget others, which are in the caches and so not in this list. */
void coll_ledgers_trim(struct coll_context *ctx)
{
	struct coll_list needed;

	coll_list_init(&needed);
	coll_list_foreach_safe (&ctx->succeeded.ledgers, struct coll_ledger, ledger, cached) {
		if (coll_directory_has_lost(ctx->directory, ledger->witness, 0))
			forget(ctx, ledger);
	}
	for (struct coll_ledger *ledger = ctx->ledgers; ledger; ledger = ledger->hh.next) {
		if (!ledger->cache)
			coll_list_append(&needed, &ledger->cached);
	}
	while (!coll_list_empty(&needed))
		coll_ledger_put(ctx, coll_list_pop(&needed, struct coll_ledger, cached), false);
}

void coll_ledgers_cleanup(struct coll_context *ctx)
{
	struct coll_ledger *ledger, *next;

	HASH_ITER (hh, ctx->ledgers, ledger, next)
		forget(ctx, ledger);
}

int coll_ledger_anchor(struct coll_ledger *ledger, const struct coll_process_info *infos,
		       uint32_t size)
{
	if (!ledger->anchor)
		ledger->anchor = malloc(size * sizeof(*ledger->anchor));
	if (!ledger->anchor)
		return -FI_ENOMEM;
	for (uint32_t rank = 0; rank < size; rank++)
		ledger->anchor[rank] = infos[rank].mark;
	ledger->size = size;
	ledger->anchor_number = ledger->number;
	return 0;
}

static void drop(struct coll_early_message *message)
{
	coll_list_remove(&message->entry);
	free(message);
}

void coll_ledger_reset(struct coll_ledger *ledger)
{
	coll_list_foreach_safe (&ledger->early, struct coll_early_message, message, entry)
		drop(message);
	uncache(ledger);
	free(ledger->anchor);
	ledger->anchor = NULL;
	ledger->size = ledger->number = ledger->retry = ledger->upstream = 0;
}

void coll_ledger_drop_records(struct coll_ledger *ledger)
{
	coll_list_foreach_safe (&ledger->early, struct coll_early_message, message, entry) {
		if (message->number == ledger->number && message->hdr.kind == COLL_JOIN_RECORDS)
			drop(message);
	}
}

void coll_ledger_advance(struct coll_ledger *ledger, uint32_t handle,
			 const struct coll_fault *fault)
{
	ledger->retry = 0;
	coll_list_foreach_safe (&ledger->early, struct coll_early_message, message, entry) {
		if (message->number == ledger->number + 1)
			ledger->retry = MAX(ledger->retry, message->hdr.retry);
		if (message->number == ledger->number)
			drop(message);
		else if (!fault)
			message->number -= ledger->number + 1;
	}
	if (fault) {
		ledger->fault = *fault;
		ledger->number++;
		return;
	}
	ledger->number = 0;
	ledger->since = handle + 1;
	ledger->anchor_number = UINT32_MAX;
}

void coll_ledger_stamp(const struct coll_ledger *ledger, uint32_t to, struct coll_join_hdr *hdr)
{
	hdr->mark.number = ledger->number;
	hdr->since = ledger->since;
	hdr->epoch = ledger->epoch;
	hdr->retry = ledger->retry;
	if (to < ledger->size) {
		hdr->anchor = ledger->anchor[to];
		hdr->after_anchor = ledger->number - ledger->anchor_number;
	}
}

/* The number that a member now gives to a join. One that succeeded lies just before 0. */
static uint32_t number_now(struct coll_join_mark mark, uint32_t since)
{
	return coll_seq_before(mark.handle, since) ? UINT32_MAX : mark.number;
}

uint32_t coll_ledger_translate(const struct coll_ledger *ledger, const struct coll_join_hdr *hdr)
{
	if (hdr->rank < ledger->size) {
		struct coll_join_mark anchor = ledger->anchor[hdr->rank];

		if (coll_seq_before(hdr->mark.handle, anchor.handle))
			return UINT32_MAX;
		return ledger->anchor_number + hdr->mark.number - number_now(anchor, hdr->since);
	}
	if (hdr->anchor.handle)
		return number_now(hdr->anchor, ledger->since) + hdr->after_anchor;
	return hdr->mark.number;
}

int coll_ledger_keep(struct coll_ledger *ledger, uint32_t number, const struct coll_join_hdr *hdr,
		     const void *payload)
{
	struct coll_early_message *message = malloc(sizeof(*message) + hdr->len);

	if (!message)
		return -FI_ENOMEM;
	/* Nothing else that came for a join matters once it is given up. */
	coll_list_foreach_safe (&ledger->early, struct coll_early_message, other, entry) {
		if (hdr->kind != COLL_JOIN_ABORT)
			break;
		if (other->number == number)
			drop(other);
	}
	ledger->witness = ledger->witness ?: hdr->sender;
	message->number = number;
	message->hdr = *hdr;
	memcpy(message->payload, payload, hdr->len);
	coll_list_append(&ledger->early, &message->entry);
	return 0;
}

bool coll_ledger_find_fault(const struct coll_ledger *ledger, uint32_t number,
			    struct coll_fault *fault)
{
	if (number < ledger->number) {
		*fault = ledger->fault;
		return true;
	}
	coll_list_foreach (&ledger->early, struct coll_early_message, message, entry) {
		if (message->number == number && message->hdr.kind == COLL_JOIN_ABORT) {
			memcpy(fault, message->payload, sizeof(*fault));
			return true;
		}
	}
	return false;
}
