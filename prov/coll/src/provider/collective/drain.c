/* SPDX-License-Identifier: BSD-2-Clause */
/* Sorts lower completions into joins' and the caller's. */
#include "provider/collective/drain.h"

#include "provider/collective/bootstrap.h"
#include "provider/collective/cq_queue.h"
#include "provider/collective/nearby.h"
#include "provider/objects/lock.h"

#define DRAIN_BATCH 16
#define DRAIN_ROUNDS 64

/* Returns whether the completion was of a join's message, which the caller's counters also saw. */
static bool claim(struct coll_cq *cq, void *context, int err)
{
	for (size_t i = 0; i < cq->poller.endpoints.count; i++) {
		struct coll_collective_ep *endpoint = cq->poller.endpoints.items[i];
		struct coll_cntr *cntr;
		bool sent;

		if (!coll_port_owns(&endpoint->port, context))
			continue;
		sent = ((struct coll_slot *) context)->role == COLL_SLOT_SEND;
		cntr = endpoint->cntrs[sent ? COLL_TX : COLL_RX];
		if (cntr && !(sent && endpoint->has_own_sender))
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

static bool make_room(struct coll_cq *cq, uint32_t count)
{
	while (cq->tail - cq->head + cq->reserved + count > cq->mask + 1) {
		if (!coll_cq_grow(cq))
			return false;
	}
	return true;
}

static bool drain_error(struct coll_cq *cq)
{
	struct coll_cq_entry error = { .src_addr = FI_ADDR_NOTAVAIL };
	/* Some providers give the size of their err_data only if they copy it. */
	char data[COLL_FAULT_TEXT];

	if (cq->poller.domain->fabric->fid.api_version >= FI_VERSION(1, 5)) {
		error.err_data = data;
		error.err_data_size = sizeof(data);
	}
	if (fi_cq_readerr(cq->lower, (struct fi_cq_err_entry *) &error, 0) != 1)
		return false;
	if (!error.err)
		error.err = FI_EIO;
	if (!claim(cq, error.op_context, -abs(error.err)))
		coll_cq_push(cq, error.op_context, &error);
	return true;
}

static bool drain_batch(struct coll_cq *cq)
{
	struct fi_cq_tagged_entry entries[DRAIN_BATCH];
	fi_addr_t sources[DRAIN_BATCH];
	size_t kept;
	ssize_t ret;

	if (!make_room(cq, DRAIN_BATCH))
		return false;
	memset(sources, 0xff, sizeof(sources));
	ret = coll_cq_read_lower(cq, entries, DRAIN_BATCH, cq->has_sources ? sources : NULL, &kept);
	if (ret == -FI_EAVAIL)
		return drain_error(cq);
	for (size_t i = 0; i < kept; i++) {
		struct coll_cq_entry entry = { .src_addr = sources[i] };

		memcpy(&entry, (char *) entries + i * cq->entry_size, cq->entry_size);
		coll_cq_push(cq, entry.op_context, &entry);
	}
	return ret > 0;
}

bool coll_cq_drain(struct coll_cq *cq)
{
	int rounds = 0;

	while (rounds < DRAIN_ROUNDS && drain_batch(cq))
		rounds++;
	if (rounds)
		coll_domain_stir(cq->poller.domain);
	return rounds;
}

bool coll_drain_cqs(struct coll_collective_ep *endpoint)
{
	bool moved = coll_cq_drain(endpoint->cqs[COLL_TX]);

	if (endpoint->cqs[COLL_RX] != endpoint->cqs[COLL_TX])
		moved |= coll_cq_drain(endpoint->cqs[COLL_RX]);
	/* Nobody reads it, so what the caller's operations leave there must not pile up. */
	if (endpoint->own_cq)
		coll_cq_discard(endpoint->own_cq);
	return moved;
}

bool coll_poll_bootstrap(struct coll_collective_ep *endpoint, bool lower_too)
{
	bool moved = coll_nearby_poll(endpoint);

	if (!lower_too)
		return moved;
	moved |= coll_drain_cqs(endpoint);
	/* By a shared CQ, another thread may get here after the lower endpoint has closed. */
	if (!endpoint->port.closing && !coll_list_empty(&endpoint->port.backlog))
		moved |= coll_port_retry(&endpoint->port);
	return moved;
}

bool coll_drive_joins(struct coll_collective_ep *endpoint)
{
	bool moved = coll_poll_bootstrap(endpoint, true);

	return coll_context_progress(&endpoint->ctx) || moved;
}
