/* SPDX-License-Identifier: BSD-2-Clause */
/* A pending join, and how its attempt fails. Only a shrink makes more than one attempt. */
#ifndef COLL_GROUP_ATTEMPT_H
#define COLL_GROUP_ATTEMPT_H

#include "group/ledger.h"
#include "group/node.h"

#define COLL_MAX_ROUNDS 20

/* An allgather in ceil(log2 size) rounds (Bruck). Record i is that of rank + i. */
struct coll_exchange {
	char *records;
	size_t record_size;
	uint32_t rounds, rounds_sent;
	/* By round: bytes that have not come, and messages that have not left. */
	size_t missing[COLL_MAX_ROUNDS], unsent[COLL_MAX_ROUNDS];
};

struct coll_join {
	struct coll_list entry;
	struct coll_membership *membership;
	/* During an attempt: its key's ledger, its place there, and whether its turn has come. */
	struct coll_ledger *ledger;
	struct coll_list queued;
	bool running;
	/* How many joins, next after it in the ledger, were closed before their turn. */
	uint32_t closed_behind;

	enum coll_join_step step;
	/* Counts the allgathers that have ended. */
	uint8_t exchanges;
	/* Its records are NULL between steps. */
	struct coll_exchange exchange;
	/* What the steps have settled. */
	struct coll_process_info *infos;
	struct coll_node_setup node;
	bool oversubscribed;

	/* Once it has a cause, the join fails when its last words are out, or by `fail_by_ms`. */
	bool found_here;
	struct coll_fault fault;
	uint64_t fail_by_ms;
	/* How often it has begun again within its attempt; and that a first message was lost. */
	uint16_t restarts;
	bool send_failed;
	/* How many awaited members this round has looked for. */
	uint32_t looked;
	/*
	 * A member that is not there, and since when: one that has never been seen, and one that
	 * has.
	 */
	struct coll_absence {
		uint32_t rank;
		uint64_t since_ms;
	} absences[2];

	/* Some that a shrink excludes were only silent, so nobody is to call them dead. */
	bool excludes_silent;
	/* Which of its lineage's shrinks it is, from 1; and the names of all that have failed. */
	uint32_t shrink;
	uint64_t *excluded;
	size_t excluded_count;
	/* The name of a member that has closed the parent, and so may not be coming; or 0. */
	uint64_t closer;
};

void coll_attempt_fail(struct coll_join *join, const struct coll_fault *fault, bool found_here);
void coll_attempt_fail_on(struct coll_join *join, int err, uint32_t rank);
/* For a fault that another member has sent, which may not be valid. */
void coll_attempt_hear(struct coll_join *join, const struct coll_fault *fault);
/* The pending join whose turn it is, or NULL. */
struct coll_join *coll_attempt_first(const struct coll_ledger *ledger);
/* For a message about this group, or its running join, to a rank. */
struct coll_join_hdr coll_attempt_header(const struct coll_membership *membership,
					 enum coll_join_kind kind, uint32_t to);

#endif
