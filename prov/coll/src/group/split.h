/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A split is an allgather of colours, keys and handles in the parent's order. Until it ends, the
 * child has only this member, and keeps what the others send to its handle.
 */
#ifndef COLL_GROUP_SPLIT_H
#define COLL_GROUP_SPLIT_H

#include "group/state.h"

/*
 * Both make a zeroed membership, which is NULL if the caller had no memory for it. The parent has
 * been joined. A negative colour leaves this member alone. An error leaves nothing to close. After
 * -FI_EAGAIN the call may be repeated; any other error reaches the other members.
 */
int coll_split(struct coll_membership *membership, struct coll_membership *parent, int32_t color,
	       int32_t key);
/* It reports within the call, unless the parent has run out of paths and has to be split. */
int coll_duplicate(struct coll_membership *membership, struct coll_membership *parent);

/* Ends the splits whose allgathers have. Returns whether there were any. */
bool coll_splits_progress(struct coll_context *ctx);
/*
 * Before a group's close: gives up the split that makes it, and ends those of which it is parent.
 */
void coll_splits_close(struct coll_membership *membership);
void coll_splits_cleanup(struct coll_context *ctx);
/* The engine's `split_failed`. */
void coll_split_hear_failure(struct coll_engine *engine, const struct coll_hdr *hdr);

#endif
