/* SPDX-License-Identifier: BSD-2-Clause */
/* The allgather of a join's step. */
#ifndef COLL_GROUP_EXCHANGE_H
#define COLL_GROUP_EXCHANGE_H

#include "group/attempt.h"

int coll_exchange_start(struct coll_join *join, const void *record, size_t record_size);
void coll_exchange_receive(struct coll_join *join, const struct coll_join_hdr *hdr,
			   const void *payload);
/* A message of this round has left, or failed to. */
void coll_exchange_sent(struct coll_join *join, uint32_t round, int err);
/* Sends the rounds that are ready. Returns whether every record is here and every send done. */
bool coll_exchange_advance(struct coll_join *join);
const void *coll_exchange_record(const struct coll_join *join, uint32_t rank);
/* Ends it, and gives the records in rank order, to be freed; or NULL. */
void *coll_exchange_take_records(struct coll_join *join);
void coll_exchange_end(struct coll_join *join);
/* The members that it waits for. */
struct coll_fault coll_exchange_awaited(const struct coll_join *join);

#endif
