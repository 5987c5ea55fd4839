/* SPDX-License-Identifier: BSD-2-Clause */
/* What a join settles, step by step. */
#ifndef COLL_GROUP_STEPS_H
#define COLL_GROUP_STEPS_H

#include "group/attempt.h"

void coll_steps_begin(struct coll_join *join);
/* Returns true when the group is ready. */
bool coll_steps_advance(struct coll_join *join);
void coll_steps_accept_segments(struct coll_join *join);
/* Whether a member that an earlier step or join found on this node has closed or died. */
bool coll_steps_neighbor_has_ended(const struct coll_join *join, uint32_t rank);

#endif
