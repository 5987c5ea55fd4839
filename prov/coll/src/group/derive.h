/* SPDX-License-Identifier: BSD-2-Clause */
/* Groups that take their peers, addresses, segment and nodes from a parent. */
#ifndef COLL_GROUP_DERIVE_H
#define COLL_GROUP_DERIVE_H

#include "group/state.h"

/*
 * Makes a zeroed membership the parent's next duplicate, which reports within the call. The parent
 * has a path left. The membership is NULL if the caller had no memory for it. An error leaves
 * nothing to close, but takes its place in the order, and breaks the other members' duplicates.
 */
int coll_derive_duplicate(struct coll_membership *membership, struct coll_membership *parent);

/*
 * Makes a zeroed membership a named group of these ranks of the parent's, or with NULL of all. It
 * sends nothing, and does not report. Errors are logged, and leave nothing to close.
 */
int coll_derive_subset(struct coll_membership *membership, struct coll_membership *parent,
		       const int *ranks, uint32_t count, uint64_t name);

/* Opens a zeroed membership as the parent's child, as for coll_membership_assign. */
int coll_derive_open(struct coll_membership *membership, const struct coll_membership *parent,
		     struct coll_roster *roster);
/* Starts it, once it has its peers. `serial` tells it from the parent's other children. */
int coll_derive_start(struct coll_membership *membership, const struct coll_membership *parent,
		      uint64_t serial, bool oversubscribed);

#endif
