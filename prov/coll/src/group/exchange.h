/* SPDX-License-Identifier: BSD-2-Clause */
/* The allgather of a join's step. */
#ifndef COLL_GROUP_EXCHANGE_H
#define COLL_GROUP_EXCHANGE_H

#include "group/attempt.h"

int coll_exchange_start(struct coll_join *join, const void *record, size_t record_size);
void coll_exchange_receive(struct coll_join *join, const struct coll_join_hdr *hdr,
			   const void *payload);
/* A message has left, or failed to. `detail` is what it was sent with. */
void coll_exchange_sent(struct coll_join *join, uint32_t detail, int err);
/* Whether all that the join's first allgather has for this member has left. */
bool coll_exchange_has_served(const struct coll_join *join, uint32_t rank);
/* Sends the rounds that are ready. Returns whether every record is here and every send done. */
bool coll_exchange_advance(struct coll_join *join);
const void *coll_exchange_record(const struct coll_join *join, uint32_t rank);
/* Ends it, and gives the records in rank order, to be freed; or NULL. */
void *coll_exchange_take_records(struct coll_join *join);
void coll_exchange_end(struct coll_join *join);
/* The members that it waits for. With `must_act`, only for a message of their own. */
struct coll_fault coll_exchange_awaited(const struct coll_join *join, bool must_act);

#endif
