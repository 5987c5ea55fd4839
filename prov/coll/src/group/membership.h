/* SPDX-License-Identifier: BSD-2-Clause */
/* What joins, shrinks, duplicates and splits all do to the group that they make. */
#ifndef COLL_GROUP_MEMBERSHIP_H
#define COLL_GROUP_MEMBERSHIP_H

#include "group/state.h"

/*
 * Seals the roster, and opens the group for it, or opens it anew. It takes the roster, which may be
 * NULL for lack of memory. If it fails, nothing else has changed.
 */
int coll_membership_assign(struct coll_membership *membership, struct coll_roster *roster);
/* Tells the front door that the group is made; or, with a fault, breaks it and says so. */
void coll_membership_report(struct coll_membership *membership, const struct coll_fault *fault);
/* As coll_group_close, and lets go of all that it holds. Nothing is pending. */
void coll_membership_release(struct coll_membership *membership);

#endif
