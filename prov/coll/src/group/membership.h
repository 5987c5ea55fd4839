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
/*
 * Tells the front door that the group is made; or, with a fault, breaks it and says so. The fault
 * of a split names the ranks of its `parent`, which is otherwise NULL.
 */
void coll_membership_report(struct coll_membership *membership, const struct coll_fault *fault,
			    const struct coll_membership *parent);
/* The engine's hooks of these names. */
void coll_membership_identify(struct coll_text *text, const struct coll_group *group,
			      uint32_t rank);
void coll_membership_tell_aside(struct coll_group *group, uint32_t rank, const struct coll_hdr *hdr,
				const struct coll_fault *fault);
/* As coll_group_close, and lets go of all that it holds. Nothing is pending. */
void coll_membership_release(struct coll_membership *membership);

#endif
