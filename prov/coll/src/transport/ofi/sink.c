/* SPDX-License-Identifier: BSD-2-Clause */
/* Sinks of one size share a buffer. A sink's `data` names its sender's group. */
#include "transport/ofi/sink.h"

#include "transport/ofi/frame.h"
#include "transport/ofi/notice.h"

/* A sender answers only once it has heard that the group is broken. The waits then double. */
#define FIRST_WAIT_MS 20
#define MOST_DOUBLINGS 16

static bool is_sink(const struct coll_slot *slot)
{
	return slot->purpose >= COLL_SINK;
}

/* Another sink whose buffer would do for this one. */
static struct coll_slot *find_twin(struct coll_ofi *ofi, const struct coll_slot *sink)
{
	coll_list_foreach (&ofi->port.posted, struct coll_slot, slot, entry) {
		if (slot != sink && is_sink(slot) && slot->attached->size == sink->attached->size)
			return slot;
	}
	return NULL;
}

void coll_ofi_make_sink(struct coll_ofi *ofi, struct coll_slot *slot, const struct coll_hdr *cts)
{
	slot->purpose = COLL_SINK;
	slot->data = (uint64_t) cts->handle << 32 | cts->path;
	slot->recall.due_ms = slot->recall.count = 0;
	ofi->sink_count++;
	if (find_twin(ofi, slot))
		fi_cancel(&ofi->port.ep->fid, slot);
}

static bool post_again(struct coll_ofi *ofi, struct coll_slot *sink)
{
	const struct coll_slot *twin = find_twin(ofi, sink);

	if (twin) {
		twin->attached->users++;
		coll_slot_attach(&ofi->port, sink, twin->attached, sink->len);
	}
	return coll_port_repost(&ofi->port, sink);
}

void coll_ofi_sink_done(struct coll_ofi *ofi, struct coll_slot *slot, int err)
{
	if (err == -FI_ECANCELED && slot->purpose == COLL_SINK && post_again(ofi, slot))
		return;
	coll_port_release(&ofi->port, slot);
	ofi->direct_count--;
	ofi->sink_count--;
}

static void retire(struct coll_ofi *ofi, struct coll_slot *sink)
{
	sink->purpose = COLL_RETIRED;
	fi_cancel(&ofi->port.ep->fid, sink);
}

void coll_ofi_recall_sinks(struct coll_ofi *ofi, uint64_t now_ms)
{
	coll_list_foreach (&ofi->port.posted, struct coll_slot, slot, entry) {
		struct coll_ofi_peer *peer = slot->peer;
		struct coll_hdr hdr = { .handle = slot->data >> 32,
					.path = (uint32_t) slot->data,
					.from = coll_hdr_from(COLL_MSG_RECALL, 0, 0) };

		if (slot->purpose == COLL_SINK && peer->base.gone)
			retire(ofi, slot);
		if (slot->purpose != COLL_SINK || now_ms < slot->recall.due_ms)
			continue;
		coll_ofi_notify(&peer->base, &hdr, &slot->tag, sizeof(slot->tag));
		slot->recall.due_ms = now_ms + ((uint64_t) FIRST_WAIT_MS << slot->recall.count);
		slot->recall.count += slot->recall.count < MOST_DOUBLINGS;
	}
}

static struct coll_slot *find_posted(struct coll_ofi *ofi, const struct coll_peer *peer,
				     enum coll_slot_role role, uint64_t tag)
{
	coll_list_foreach (&ofi->port.posted, struct coll_slot, slot, entry) {
		if (slot->role == role && slot->tag == tag && slot->peer == peer)
			return slot;
	}
	return NULL;
}

/* A send that has completed has met its sink, and one that is posted will. */
void coll_ofi_hear_recall(struct coll_ofi *ofi, const struct coll_msg *msg)
{
	struct coll_hdr answer = { .from = coll_hdr_from(COLL_MSG_RECALLED, 0, 0) };
	struct coll_slot *sink;
	uint64_t tag;

	if (msg->len != sizeof(tag) || !msg->peer)
		return;
	memcpy(&tag, msg->data, sizeof(tag));
	if (coll_hdr_kind(msg->hdr) == COLL_MSG_RECALLED) {
		sink = find_posted(ofi, msg->peer, COLL_SLOT_RECV, tag);
		if (sink && sink->purpose == COLL_SINK)
			retire(ofi, sink);
	} else if (ofi->base.user->is_over(ofi->base.user, msg->hdr) &&
		   !find_posted(ofi, msg->peer, COLL_SLOT_SEND, tag)) {
		coll_ofi_notify(msg->peer, &answer, &tag, sizeof(tag));
	}
}
