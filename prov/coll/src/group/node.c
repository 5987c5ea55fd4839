/* SPDX-License-Identifier: BSD-2-Clause */
/* Every member decides from the same records, so all agree on the nodes and on when to stop. */
#include "group/node.h"

#include <stdlib.h>

#include "base/clock.h"

#define OFFER_PATIENCE_MS 10000
/* Four settle any node. More mean that members were told different things. */
#define MOST_QUIET_ROUNDS 16

static int by_node(const void *left, const void *right, void *infos)
{
	uint32_t a = *(const uint32_t *) left, b = *(const uint32_t *) right;
	const struct coll_process_info *all = infos;

	return memcmp(&all[a].place, &all[b].place, sizeof(all->place)) ?: (a > b) - (a < b);
}

static int find_nodes(struct coll_node_setup *node)
{
	uint32_t *order = malloc(node->size * sizeof(*order)), count = 0;

	if (!order)
		return -FI_ENOMEM;
	for (uint32_t rank = 0; rank < node->size; rank++) {
		node->node_of[rank] = rank;
		if (node->infos[rank].shm_id)
			order[count++] = rank;
	}
	qsort_r(order, count, sizeof(*order), by_node, node->infos);
	node->node_count = node->size;
	for (uint32_t i = 1; i < count; i++) {
		if (memcmp(&node->infos[order[i]].place, &node->infos[order[i - 1]].place,
			   sizeof(struct coll_place)) != 0)
			continue;
		node->node_of[order[i]] = node->node_of[order[i - 1]];
		node->node_count--;
	}
	free(order);
	return 0;
}

static void log_left_out(uint32_t rank, const char *reason)
{
	COLL_INFO(FI_LOG_EP_CTRL, "shared memory is not used with rank %u of this host: it %s",
		  rank, reason);
}

int coll_node_start(struct coll_node_setup *node)
{
	const struct coll_process_info *own = &node->infos[node->rank];

	node->node_of = malloc(node->size * sizeof(*node->node_of));
	node->sites = calloc(node->size, sizeof(*node->sites));
	if (!node->node_of || !node->sites)
		return -FI_ENOMEM;
	for (uint32_t rank = 0; own->shm_id && rank < node->size; rank++) {
		const struct coll_process_info *other = &node->infos[rank];
		const char *reason = other->shm_id
					     ? coll_place_difference(&own->place, &other->place)
					     : "has none, and its own log says why";

		if (reason && other->place.host == own->place.host)
			log_left_out(rank, reason);
	}
	return find_nodes(node);
}

static void hold(struct coll_node_setup *node, struct coll_segment *segment)
{
	if (node->segment)
		coll_segment_release(node->segment);
	node->segment = segment;
	node->record.segment = segment ? coll_segment_id(segment) : 0;
}

/* The ids of this node's members, to be freed; or NULL. */
static uint64_t *list_members(const struct coll_node_setup *node, uint32_t *count)
{
	uint64_t *ids = malloc(node->size * sizeof(*ids));

	*count = 0;
	for (uint32_t rank = 0; rank < node->size; rank++) {
		if (node->node_of[rank] != node->node_of[node->rank])
			continue;
		if (ids)
			ids[*count] = node->infos[rank].shm_id;
		++*count;
	}
	return ids;
}

/* Each segment that it names gets two rounds: one to be heard of, and one to be taken up. */
static void lead(struct coll_node_setup *node, const uint64_t *ids, uint32_t count)
{
	if (node->segment && node->record.rounds++ < 2)
		return;
	hold(node, coll_segment_create(node->shm, ids, count));
	node->record.failed = !node->segment;
	node->record.is_new = true;
	node->record.rounds = 1;
	node->offering_since_ms = node->segment ? coll_now_ms() + 1 : 0;
}

static void follow(struct coll_node_setup *node, bool can_attach)
{
	const struct coll_segment_record *leader = &node->leader_record;

	if (!leader->segment)
		return;
	hold(node, coll_segment_get(node->shm, leader->segment));
	node->record.failed = !node->segment && (leader->is_new || !can_attach);
	if (node->record.failed)
		COLL_WARN(FI_LOG_EP_CTRL, "shared memory is not used: the node's segment %s",
			  can_attach ? "did not come" : "could not be attached");
}

static int choose_segment(struct coll_node_setup *node)
{
	uint32_t count;
	uint64_t *ids = list_members(node, &count);

	if (!ids)
		return -FI_ENOMEM;
	if (count == 1) {
		hold(node, NULL);
	} else {
		bool can_attach = coll_segments_accept(node->shm);

		if (!node->segment)
			hold(node, coll_segment_find(node->shm, ids, count));
		if (node->node_of[node->rank] == node->rank)
			lead(node, ids, count);
		else
			follow(node, can_attach);
	}
	free(ids);
	return node->record.failed ? node->shm->shortage : 0;
}

int coll_node_prepare_round(struct coll_node_setup *node)
{
	int ret = node->offering_since_ms ? 0 : choose_segment(node);

	if (ret || !node->offering_since_ms)
		return ret ?: 1;
	if (!coll_segment_offer(node->segment) &&
	    coll_now_ms() < node->offering_since_ms + OFFER_PATIENCE_MS)
		return 0;
	node->offering_since_ms = 0;
	return node->shm->shortage ?: 1;
}

int coll_node_finish_round(struct coll_node_setup *node, const struct coll_segment_record *records)
{
	bool settled = true, settled_here = true, changed = false;

	for (uint32_t rank = 0; rank < node->size; rank++) {
		const struct coll_locality *at = &records[rank].locality;

		node->sites[rank] =
			(struct coll_site){ { 0, at->socket, at->numa_node, at->cache } };
		if (!records[rank].failed)
			continue;
		if (coll_node_is_local(node, rank))
			log_left_out(rank, "failed to get the segment, and its own log says why");
		node->infos[rank].shm_id = 0;
		changed = true;
	}
	if (changed && find_nodes(node))
		return -FI_ENOMEM;
	for (uint32_t rank = 0; rank < node->size; rank++) {
		uint32_t leader = node->node_of[rank];

		if (leader == rank ||
		    (records[rank].segment && records[rank].segment == records[leader].segment))
			continue;
		settled = false;
		settled_here &= leader != node->node_of[node->rank];
	}
	node->leader_record = records[node->node_of[node->rank]];
	/* Another node's trouble is no reason to replace this one's segment. */
	if (settled_here)
		node->record.rounds = 0;
	node->record.failed = false;
	node->quiet_rounds = changed ? 0 : node->quiet_rounds + 1;
	return !settled && node->quiet_rounds > MOST_QUIET_ROUNDS ? -FI_EIO : settled;
}

void coll_node_cleanup(struct coll_node_setup *node)
{
	hold(node, NULL);
	free(node->node_of);
	free(node->sites);
	*node = (struct coll_node_setup){ 0 };
}
