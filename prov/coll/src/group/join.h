/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A join in progress, and what the files that run it share. A join is known by an id that its
 * members work out alike: a digest of their names in order, the key, and how often that pair has
 * been joined. So there is no pool of ids to agree on, or to run out of.
 */
#ifndef COLL_JOIN_H
#define COLL_JOIN_H

#include "engine/failure.h"
#include "group/membership.h"
#include "group/node.h"

#define COLL_MAX_ROUNDS 20
#define COLL_JOIN_WATCH_MS 20

/* What is known under an id: a join, messages that came before it, or why it was given up. */
struct coll_pending_join {
	uint64_t key;
	struct coll_join *join;
	struct coll_list early;
	struct coll_fault fault; /* unless fault.cause is 0 */
	struct coll_list given_up;
	UT_hash_handle hh;
};

/* An allgather in ceil(log2 size) rounds (Bruck). Record i is that of rank + i. */
struct coll_exchange {
	char *records;
	size_t record_size;
	uint32_t rounds, rounds_sent;
	size_t missing[COLL_MAX_ROUNDS];
};

struct coll_join {
	struct coll_list entry;
	struct coll_membership *membership;
	struct coll_pending_join *pending;

	enum coll_join_step step;
	/* Counts the allgathers that have ended. */
	uint8_t exchanges;
	/* Its records are NULL between steps. */
	struct coll_exchange exchange;
	size_t unsent;
	/* What the steps have settled. */
	struct coll_process_info *infos;
	struct coll_node_setup node;
	bool oversubscribed;

	/* Once it has a cause, the join fails when its last words are out, or by `fail_by_ms`. */
	struct coll_fault fault;
	bool found_here;
	uint64_t fail_by_ms;
	uint64_t gone_ms;

	/* Which of its lineage's shrinks it is, from 1; and the names of all that have failed. */
	struct coll_lineage *lineage;
	uint32_t shrink;
	uint64_t *excluded;
	size_t excluded_count;
};

/* join.c */
int coll_join_start(struct coll_membership *membership, struct coll_join *join, uint64_t key);
void coll_join_fail(struct coll_join *join, const struct coll_fault *fault, bool found_here);
void coll_join_fail_on(struct coll_join *join, int err, uint32_t rank);
/* Ends an attempt: tells the members if it has a fault, and frees what the steps hold. */
void coll_join_leave(struct coll_join *join);
void coll_join_free(struct coll_join *join);
void coll_join_probe_pending(struct coll_group *group);

/* pending.c */
int coll_pending_open(struct coll_context *ctx, struct coll_join *join, uint64_t key);
void coll_pending_close(struct coll_context *ctx, struct coll_join *join);
/* Gives the join what came for its current step. */
void coll_pending_replay(struct coll_join *join);
void coll_pending_receive(struct coll_context *ctx, const struct coll_join_hdr *hdr,
			  const void *payload);
void coll_pending_cleanup(struct coll_context *ctx);

/* channel.c. `owner` is the join that waits for the send. */
int coll_channel_send(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
		      const void *payload, struct coll_join *owner);
/* Like it, with nobody to wait and no error, for a member that may be dead. */
void coll_channel_notify(struct coll_context *ctx, fi_addr_t addr, struct coll_join_hdr hdr,
			 const void *payload, bool worth_waiting);
void coll_channel_reply(struct coll_context *ctx, const struct coll_join_hdr *to,
			enum coll_join_kind kind, const struct coll_fault *fault);
void coll_channel_disown(struct coll_context *ctx, struct coll_join *owner);
void coll_channel_post_failed(struct coll_port *port, struct coll_slot *slot, int err);

static inline size_t coll_channel_payload_max(const struct coll_context *ctx)
{
	return ctx->port.slot_size - sizeof(struct coll_join_hdr) - 1;
}

/* exchange.c */
int coll_exchange_start(struct coll_join *join, const void *record, size_t record_size);
void coll_exchange_receive(struct coll_join *join, const struct coll_join_hdr *hdr,
			   const void *payload);
/* Sends the rounds that are ready. Returns whether every record is here and every send done. */
bool coll_exchange_advance(struct coll_join *join);
const void *coll_exchange_record(const struct coll_join *join, uint32_t rank);
/* Ends it, and gives the records in rank order, to be freed; or NULL. */
void *coll_exchange_take_records(struct coll_join *join);
void coll_exchange_end(struct coll_join *join);
/* The members that it waits for. */
struct coll_fault coll_exchange_awaited(const struct coll_join *join);

/* steps.c */
void coll_steps_begin(struct coll_join *join);
/* Returns true when the group is ready. */
bool coll_steps_advance(struct coll_join *join);
void coll_steps_accept_segments(struct coll_join *join);
/* Whether a member that an earlier step or join found on this node has closed or died. */
bool coll_steps_neighbor_has_ended(struct coll_context *ctx,
				   const struct coll_member_address *address);
void coll_steps_cleanup(struct coll_context *ctx);

/* shrink.c */
int coll_shrink_start(struct coll_membership *membership, struct coll_join *join,
		      const struct coll_membership *parent);
/* Starts an attempt without the members of `from` that have failed. `from` may be the group. */
int coll_shrink_attempt(struct coll_membership *membership, struct coll_join *join,
			const struct coll_membership *from);
void coll_shrink_hear(struct coll_context *ctx, const struct coll_join_hdr *hdr,
		      const void *payload);
void coll_shrink_cleanup(struct coll_context *ctx);

/* membership.c. Takes the addresses in place of any that it had. If it fails, it only frees them.
 */
int coll_membership_assign(struct coll_membership *membership,
			   struct coll_member_address *addresses, uint32_t size,
			   uint32_t timeout_ms);
uint64_t coll_membership_key(const struct coll_membership *membership, uint64_t seed);

#endif
