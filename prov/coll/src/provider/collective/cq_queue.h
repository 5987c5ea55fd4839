/* SPDX-License-Identifier: BSD-2-Clause */
/* A CQ's own queue, which the domain's lock guards. */
#ifndef COLL_PROVIDER_CQ_QUEUE_H
#define COLL_PROVIDER_CQ_QUEUE_H

#include "provider/objects/state.h"

bool coll_cq_grow(struct coll_cq *cq);
void coll_cq_discard(struct coll_cq *cq);
/* Hands over err_data as fi_cq_readerr and fi_eq_readerr do. */
void coll_give_error_data(uint32_t api_version, void *data, size_t size, bool is_text,
			  void **err_data, size_t *err_data_size);
/* For coll_cq_push. The slot gets its own copy of an error's data. */
void coll_cq_copy_entry(struct coll_cq_entry *slot, const struct coll_cq_entry *entry);

static COLL_HOT bool coll_cq_reserve(struct coll_cq *cq)
{
	if (coll_unlikely(cq->tail - cq->head + cq->reserved > cq->mask) && !coll_cq_grow(cq))
		return false;
	cq->reserved++;
	return true;
}

/*
 * The one way into the queue, in which the caller has reserved or made room. `entry` is NULL for a
 * collective that succeeded, which has nothing to tell but its context.
 */
static COLL_HOT void coll_cq_push(struct coll_cq *cq, void *context,
				  const struct coll_cq_entry *entry)
{
	struct coll_cq_entry *slot = &cq->ring[cq->tail++ & cq->mask];

	if (entry) {
		coll_cq_copy_entry(slot, entry);
	} else {
		*(struct fi_cq_tagged_entry *) slot =
			(struct fi_cq_tagged_entry){ .flags = FI_COLLECTIVE };
		slot->err = 0;
		slot->src_addr = FI_ADDR_NOTAVAIL;
	}
	slot->op_context = context;
}

#endif
