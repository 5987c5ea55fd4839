/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Matches the joins that have one key. A member runs them one after another, and numbers them from
 * the last that succeeded, so a key whose last join succeeded needs no ledger. The latest
 * such ledgers are kept all the same, to recognise messages that were long on their way.
 *
 * A join may succeed for some members and fail for others, whose numbers then differ. But it can
 * succeed only once every member has finished its first allgather, which gives each the marks of
 * all. A member keeps the latest marks as its anchor, and translates by it.
 */
#ifndef COLL_GROUP_LEDGER_H
#define COLL_GROUP_LEDGER_H

#include "group/state.h"

/* A message for a join, or for a step, that has not begun. */
struct coll_early_message {
	struct coll_list entry;
	uint32_t number;
	struct coll_join_hdr hdr;
	char payload[];
};

struct coll_ledger {
	uint64_t key;
	/*
	 * This member's pending joins, of which the first runs; and its number, or the next one's.
	 */
	struct coll_list joins;
	uint32_t number;
	/* Groups with this handle or a later one were joined after the last success. */
	uint32_t since;
	/* See restart.h. `upstream` is the incarnation of the next rank, as last heard; or 0. */
	uint32_t epoch, retry, upstream;
	/*
	 * The name of a member that it concerns. Once that is not in the AV, it may be forgotten.
	 */
	uint64_t witness;
	/* By rank, or NULL; and this member's own number there. */
	struct coll_join_mark *anchor;
	uint32_t size, anchor_number;
	/* Why the last join failed. */
	struct coll_fault fault;
	struct coll_list early;
	/* Set while it may be forgotten. */
	struct coll_ledger_cache *cache;
	struct coll_list cached;
	UT_hash_handle hh;
};

/* Finds or adds it; NULL without memory. The caller ends with coll_ledger_put. */
struct coll_ledger *coll_ledger_get(struct coll_context *ctx, uint64_t key);
/*
 * Lets it be forgotten if nothing depends on it. With `single_use`, its key is never joined again.
 */
void coll_ledger_put(struct coll_context *ctx, struct coll_ledger *ledger, bool single_use);
/* Lets those be forgotten whose witnesses have left. */
void coll_ledgers_trim(struct coll_context *ctx);
void coll_ledgers_cleanup(struct coll_context *ctx);

/* The running join has finished its first allgather. */
int coll_ledger_anchor(struct coll_ledger *ledger, const struct coll_process_info *infos,
		       uint32_t size);
/* The running join, of the group with this handle, has ended. `fault` is NULL if it succeeded. */
void coll_ledger_advance(struct coll_ledger *ledger, uint32_t handle,
			 const struct coll_fault *fault);

/* Numbers the joins from 0 again, with no anchor and nothing early. */
void coll_ledger_reset(struct coll_ledger *ledger);

/* Names the running join in a message to this rank. */
void coll_ledger_stamp(const struct coll_ledger *ledger, uint32_t to, struct coll_join_hdr *hdr);
/* This member's number for the join that a message is of; or one before 0, if that is long over. */
uint32_t coll_ledger_translate(const struct coll_ledger *ledger, const struct coll_join_hdr *hdr);

int coll_ledger_keep(struct coll_ledger *ledger, uint32_t number, const struct coll_join_hdr *hdr,
		     const void *payload);
/* Drops what has come for the current join. */
void coll_ledger_drop_records(struct coll_ledger *ledger);
/* Whether the join with this number is known to have been given up, and why. */
bool coll_ledger_find_fault(const struct coll_ledger *ledger, uint32_t number,
			    struct coll_fault *fault);

#endif
