/* SPDX-License-Identifier: BSD-2-Clause */
/* A CQ's own queue, and the sorting of lower completions into the layer's and the caller's. */
#include "provider/collective/bootstrap.h"
#include "provider/objects/state.h"

#define DRAIN_BATCH 16
#define DRAIN_ROUNDS 64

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

static bool make_room(struct coll_cq *cq, uint32_t count)
{
	while (cq->tail - cq->head + cq->reserved + count > cq->mask + 1) {
		if (!coll_cq_grow(cq))
			return false;
	}
	return true;
}

static void *duplicate(const void *data, size_t size)
{
	void *copy = data && size ? malloc(size) : NULL;

	return copy ? memcpy(copy, data, size) : NULL;
}

/* Without memory for the text, prov_errno still tells the cause and the member. */
void coll_cq_push_fault(struct coll_cq *cq, void *context, const struct coll_fault *fault)
{
	struct coll_cq_entry *entry = &cq->ring[cq->tail++ & cq->mask];
	char text[COLL_FAULT_TEXT];

	coll_fault_text(fault, text);
	*entry = (struct coll_cq_entry){ .op_context = context,
					 .flags = FI_COLLECTIVE,
					 .err = coll_fault_errno(fault),
					 .prov_errno = coll_fault_code(fault),
					 .err_data = duplicate(text, strlen(text) + 1),
					 .src_addr = FI_ADDR_NOTAVAIL };
	entry->err_data_size = entry->err_data ? strlen(text) + 1 : 0;
}

void coll_give_error_data(uint32_t api_version, void *data, size_t size, bool is_text,
			  void **err_data, size_t *err_data_size)
{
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

/* Returns whether the completion was of a join's message, which the caller's counters also saw. */
static bool claim(struct coll_cq *cq, void *context, int err)
{
	for (size_t i = 0; i < cq->source.endpoints.count; i++) {
		struct coll_endpoint *endpoint = cq->source.endpoints.items[i];
		struct coll_cntr *cntr;

		if (!coll_port_owns(&endpoint->port, context))
			continue;
		cntr = endpoint->cntrs[((struct coll_slot *) context)->role != COLL_SLOT_SEND];
		if (cntr)
			cntr->tallies[err != 0].hidden++;
		coll_bootstrap_complete(&endpoint->port, context, err);
		return true;
	}
	return false;
}

size_t coll_cq_filter(struct coll_cq *cq, char *entries, fi_addr_t *sources, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct fi_cq_entry *entry = (struct fi_cq_entry *) (entries + i * cq->entry_size);

		if (coll_unlikely(claim(cq, entry->op_context, 0)))
			continue;
		if (coll_unlikely(kept != i)) {
			memcpy(entries + kept * cq->entry_size, entry, cq->entry_size);
			if (sources)
				sources[kept] = sources[i];
		}
		kept++;
	}
	return kept;
}

static bool drain_error(struct coll_cq *cq)
{
	struct coll_cq_entry error = { .src_addr = FI_ADDR_NOTAVAIL };
	/* Some providers give the size of their err_data only if they copy it. */
	char data[COLL_FAULT_TEXT];

	if (cq->source.domain->fabric->fid.api_version >= FI_VERSION(1, 5)) {
		error.err_data = data;
		error.err_data_size = sizeof(data);
	}
	if (fi_cq_readerr(cq->lower, (struct fi_cq_err_entry *) &error, 0) != 1)
		return false;
	if (!error.err)
		error.err = FI_EIO;
	if (claim(cq, error.op_context, -abs(error.err)))
		return true;
	error.err_data = duplicate(error.err_data, error.err_data_size);
	if (!error.err_data)
		error.err_data_size = 0;
	cq->ring[cq->tail++ & cq->mask] = error;
	return true;
}

static bool drain_batch(struct coll_cq *cq)
{
	struct fi_cq_tagged_entry entries[DRAIN_BATCH];
	fi_addr_t sources[DRAIN_BATCH];
	ssize_t count;

	if (!make_room(cq, DRAIN_BATCH))
		return false;
	memset(sources, 0xff, sizeof(sources));
	count = cq->has_sources ? fi_cq_readfrom(cq->lower, entries, DRAIN_BATCH, sources)
				: fi_cq_read(cq->lower, entries, DRAIN_BATCH);
	if (count == -FI_EAVAIL)
		return drain_error(cq);
	if (count <= 0)
		return false;
	count = (ssize_t) coll_cq_filter(cq, (char *) entries, sources, count);
	for (ssize_t i = 0; i < count; i++) {
		struct coll_cq_entry *entry = &cq->ring[cq->tail++ & cq->mask];

		*entry = (struct coll_cq_entry){ .src_addr = sources[i] };
		memcpy(entry, (char *) entries + i * cq->entry_size, cq->entry_size);
	}
	return true;
}

bool coll_cq_drain(struct coll_cq *cq)
{
	int rounds = 0;

	while (rounds < DRAIN_ROUNDS && drain_batch(cq))
		rounds++;
	if (rounds)
		coll_domain_stir(cq->source.domain);
	return rounds;
}
