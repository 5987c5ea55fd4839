/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds peers by their addresses, and keeps the lower provider's AV in step. */
#include "transport/ofi/peer.h"

#include <stdlib.h>

#include "transport/ofi/frame.h"
#include "transport/ofi/liveness.h"
#include "transport/ofi/names.h"

struct coll_ofi_peer *coll_ofi_peer_named(const struct coll_ofi *ofi,
					  const struct coll_ofi_address *address)
{
	struct coll_ofi_peer *peer;

	HASH_FIND(hh, ofi->by_name, address->name, coll_ofi_name_size(ofi), peer);
	return peer;
}

static int check(const struct coll_ofi *ofi, const struct coll_ofi_address *address)
{
	/* The last byte ends a name that the lower provider reads as a string. */
	if (address->slot_size != ofi->own.address.slot_size ||
	    address->name[coll_ofi_name_size(ofi) - 1])
		return COLL_REFUSE(FI_EINVAL, FI_LOG_AV,
				   "a member's lower provider has other limits than this one");
	return 0;
}

void coll_ofi_bury_peer(struct coll_ofi_peer *peer)
{
	peer->base.gone = true;
	coll_list_remove(&peer->watched);
}

/* Removing the name from the AV would also end a connection that the new process has made. */
static int insert(struct coll_ofi *ofi, struct coll_ofi_peer *peer,
		  struct coll_ofi_peer *predecessor)
{
	const char *name = peer->address.name;
	int ret;

	if (predecessor) {
		peer->addr = predecessor->addr;
		predecessor->addr = FI_ADDR_NOTAVAIL;
		HASH_DELETE(hh, ofi->by_name, predecessor);
		coll_ofi_bury_peer(predecessor);
		return 0;
	}
	ret = fi_av_insert(ofi->av,
			   coll_names_of(ofi->info) == COLL_NAMES_POINTED_TO ? (const void *) &name
									     : name,
			   1, &peer->addr, 0, NULL);
	if (ret == 1)
		return 0;
	HASH_DELETE(hh, ofi->by_name, peer);
	return COLL_REFUSE(ret < 0 ? -ret : FI_EADDRNOTAVAIL, FI_LOG_AV,
			   "the lower provider refuses a member's address");
}

static int add(struct coll_ofi *ofi, const struct coll_ofi_address *address,
	       struct coll_ofi_peer *predecessor, struct coll_peer **added)
{
	struct coll_ofi_peer *peer = calloc(1, sizeof(*peer) + coll_ofi_name_size(ofi));
	int ret;

	if (!peer)
		return -FI_ENOMEM;
	coll_peer_init(&peer->base, &ofi->base);
	coll_list_init(&peer->held);
	coll_list_init(&peer->holding);
	coll_list_init(&peer->watched);
	memcpy(&peer->address, address, ofi->base.address_size);
	HASH_ADD(hh, ofi->by_name, address.name, coll_ofi_name_size(ofi), peer);
	ret = peer->hh.tbl ? insert(ofi, peer, predecessor) : -FI_ENOMEM;
	if (ret) {
		free(peer);
		return ret;
	}
	coll_list_append(&ofi->peers, &peer->entry);
	*added = &peer->base;
	return 0;
}

int coll_ofi_meet_peer(struct coll_ofi *ofi, const struct coll_ofi_address *address,
		       struct coll_peer **found)
{
	struct coll_ofi_peer *peer = coll_ofi_peer_named(ofi, address);

	if (!peer || peer->base.gone || peer->address.incarnation != address->incarnation)
		return check(ofi, address) ?: add(ofi, address, peer, found);
	*found = &peer->base;
	return 0;
}

static void mark_slots(const struct coll_list *slots)
{
	coll_list_foreach (slots, struct coll_slot, slot, entry) {
		struct coll_ofi_peer *peer = slot->peer;

		if (slot->role == COLL_SLOT_SEND)
			peer->has_sends = true;
		else if (slot->role == COLL_SLOT_RECV)
			peer->has_receives = true;
	}
}

static void remove_address(struct coll_ofi *ofi, struct coll_ofi_peer *peer)
{
	if (peer->addr == FI_ADDR_NOTAVAIL)
		return;
	fi_av_remove(ofi->av, &peer->addr, 1, 0);
	HASH_DELETE(hh, ofi->by_name, peer);
	peer->addr = FI_ADDR_NOTAVAIL;
	peer->removed_at_poll = ofi->polls;
}

static void remove_peer(struct coll_ofi *ofi, struct coll_ofi_peer *peer)
{
	remove_address(ofi, peer);
	coll_list_remove(&peer->base.awaited);
	coll_list_remove(&peer->holding);
	coll_list_remove(&peer->watched);
	coll_list_remove(&peer->entry);
	free(peer);
}

/*
 * What was withdrawn from a peer stays until that has answered, or nothing more can come from it.
 */
void coll_ofi_trim_peers(struct coll_ofi *ofi, coll_ofi_left_fn has_left, void *arg)
{
	mark_slots(&ofi->port.posted);
	mark_slots(&ofi->port.backlog);
	coll_list_foreach_safe (&ofi->peers, struct coll_ofi_peer, peer, entry) {
		bool has_sends = peer->has_sends, has_receives = peer->has_receives;

		peer->has_sends = peer->has_receives = false;
		if (peer->base.groups)
			continue;
		if (!has_sends && !has_receives &&
		    (peer->base.gone || has_left(arg, &peer->address)))
			remove_peer(ofi, peer);
		else if (peer->base.gone && !has_receives && coll_list_empty(&ofi->port.backlog))
			remove_address(ofi, peer);
		else if (has_sends || has_receives)
			coll_ofi_look_for(&peer->base);
	}
}

void coll_ofi_free_peers(struct coll_ofi *ofi)
{
	HASH_CLEAR(hh, ofi->by_name);
	coll_list_foreach_safe (&ofi->peers, struct coll_ofi_peer, peer, entry)
		free(peer);
}

int64_t coll_ofi_find_sender(struct coll_ofi *ofi, uint64_t tag, const char *buf, size_t len,
			     struct coll_peer **found)
{
	size_t size = coll_ofi_return_address_size(ofi);
	union coll_ofi_any_address sender;
	struct coll_ofi_peer *peer;
	uint64_t id;

	*found = NULL;
	if (!coll_frame_has(tag, COLL_TAG_RETURN_ADDRESS) || len < size ||
	    len > ofi->port.slot_size)
		return 0;
	memcpy(&id, buf + len - size, sizeof(id));
	memcpy(&sender, buf + len - ofi->base.address_size, ofi->base.address_size);
	peer = coll_ofi_peer_named(ofi, &sender.address);
	if (peer)
		*found = &peer->base;
	return (peer ? 0 : coll_ofi_meet_peer(ofi, &sender.address, found))
		       ?: (int64_t) (id & INT64_MAX);
}
