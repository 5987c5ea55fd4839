/* SPDX-License-Identifier: BSD-2-Clause */
/* A CQ's own queue: its room, and its errors' data. */
#include "provider/collective/cq_queue.h"

bool coll_cq_grow(struct coll_cq *cq)
{
	uint32_t size = 2 * (cq->mask + 1);
	struct coll_cq_entry *ring = size ? malloc(size * sizeof(*ring)) : NULL;

	if (!ring)
		return false;
	for (uint32_t at = cq->head; at != cq->tail; at++)
		ring[at & (size - 1)] = cq->ring[at & cq->mask];
	free(cq->ring);
	cq->ring = ring;
	cq->mask = size - 1;
	return true;
}

void coll_cq_discard(struct coll_cq *cq)
{
	for (; cq->head != cq->tail; cq->head++) {
		if (cq->ring[cq->head & cq->mask].err)
			free(cq->ring[cq->head & cq->mask].err_data);
	}
}

/* Without memory for the data, prov_errno still tells the cause. */
void coll_cq_copy_entry(struct coll_cq_entry *slot, const struct coll_cq_entry *entry)
{
	*slot = *entry;
	slot->err_data =
		entry->err_data && entry->err_data_size ? malloc(entry->err_data_size) : NULL;
	if (slot->err_data)
		memcpy(slot->err_data, entry->err_data, entry->err_data_size);
	else
		slot->err_data_size = 0;
}

void coll_give_error_data(uint32_t api_version, void *data, size_t size, bool is_text,
			  void **err_data, size_t *err_data_size)
{
	/* A program that asks for such an API has no err_data_size in its entry. */
	if (api_version < FI_VERSION(1, 5)) {
		*err_data = data;
	} else if (!*err_data_size || !*err_data) {
		*err_data = data;
		*err_data_size = size;
	} else {
		*(char *) *err_data = '\0';
		*err_data_size = MIN(*err_data_size, size);
		coll_copy(*err_data, data, *err_data_size);
		if (is_text && size)
			((char *) *err_data)[*err_data_size - 1] = '\0';
	}
}
