/* SPDX-License-Identifier: BSD-2-Clause */
/* A join's life, from the call that makes it to its end. */
#ifndef COLL_GROUP_JOIN_H
#define COLL_GROUP_JOIN_H

#include "group/attempt.h"
#include "group/set.h"

/* Starts the join of a zeroed membership. Errors are logged, and leave nothing to close. */
int coll_join_set(struct coll_membership *membership, struct coll_context *ctx,
		  const struct coll_set *set, const void *key, size_t key_size, bool reproducible);

/* Makes the membership pending, with no attempt yet; or returns NULL. */
struct coll_join *coll_join_create(struct coll_membership *membership);
/* Queues an attempt with these members, as for coll_membership_assign. */
int coll_join_start(struct coll_join *join, struct coll_roster *roster, uint64_t seed);
/* Takes its steps, once its turn has come. Returns true when the group is ready. */
bool coll_join_advance(struct coll_join *join);
/* Takes it back to before its first step. No member can have finished it. */
void coll_join_rewind(struct coll_join *join);
/* Ends an attempt: tells the members if it has a fault, and frees what the steps hold. */
void coll_join_leave(struct coll_join *join);
void coll_join_free(struct coll_join *join);

#endif
