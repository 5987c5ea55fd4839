/* SPDX-License-Identifier: BSD-2-Clause */
/* Joins a group's survivors. */
#ifndef COLL_GROUP_SHRINK_H
#define COLL_GROUP_SHRINK_H

#include "group/attempt.h"

/* Starts the join of a zeroed membership. Errors are logged, and leave nothing to close. */
int coll_shrink(struct coll_membership *membership, const struct coll_membership *parent);
/* After a failed attempt. Returns whether it goes on, without the members that made it fail. */
bool coll_shrink_retry(struct coll_join *join);
void coll_shrink_hear(struct coll_context *ctx, const struct coll_join_hdr *hdr,
		      const void *payload);

/* Whether the probe names a lineage of which this member has closed every group. */
bool coll_shrink_is_out(const struct coll_context *ctx, const struct coll_join_hdr *probe,
			const void *payload);

#endif
