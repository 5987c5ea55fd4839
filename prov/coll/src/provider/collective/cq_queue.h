/* SPDX-License-Identifier: BSD-2-Clause */
/* A CQ's own queue, which the domain's lock guards. */
#ifndef COLL_PROVIDER_CQ_QUEUE_H
#define COLL_PROVIDER_CQ_QUEUE_H

#include "provider/objects/state.h"

bool coll_cq_grow(struct coll_cq *cq);
/* For so many entries beyond those that are queued or reserved. */
bool coll_cq_make_room(struct coll_cq *cq, uint32_t count);
void coll_cq_discard(struct coll_cq *cq);
/* Hands over err_data as fi_cq_readerr and fi_eq_readerr do. */
void coll_give_error_data(uint32_t api_version, void *data, size_t size, bool is_text,
			  void **err_data, size_t *err_data_size);
/* The part of coll_cq_push that only errors need. */
void coll_cq_keep_error(struct coll_cq_entry *slot, const struct coll_cq_entry *error);

static COLL_HOT bool coll_cq_reserve(struct coll_cq *cq)
{
	if (coll_unlikely(cq->tail - cq->head + cq->reserved > cq->mask) && !coll_cq_grow(cq))
		return false;
	cq->reserved++;
	return true;
}

/* The one way into the queue. The caller has reserved or made room. It copies an error's data. */
static COLL_HOT void coll_cq_push(struct coll_cq *cq, const struct coll_cq_entry *entry)
{
	struct coll_cq_entry *slot = &cq->ring[cq->tail++ & cq->mask];

	if (entry->err) {
		coll_cq_keep_error(slot, entry);
		return;
	}
	*(struct fi_cq_tagged_entry *) slot =
		(struct fi_cq_tagged_entry){ entry->op_context, entry->flags, entry->len,
					     entry->buf,	entry->data,  entry->tag };
	slot->err = 0;
	slot->src_addr = entry->src_addr;
}

#endif
