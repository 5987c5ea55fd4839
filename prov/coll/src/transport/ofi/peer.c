/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds peers by their addresses, and enters new ones in the lower provider's AV. */
#include "transport/ofi/peer.h"

#include <stdlib.h>

#include "transport/ofi/frame.h"

static int add_peer(struct coll_ofi *ofi, const struct coll_ofi_address *address,
		    struct coll_ofi_peer *peer)
{
	int ret;

	coll_peer_init(&peer->base, &ofi->base);
	coll_list_init(&peer->held);
	coll_list_init(&peer->holding);
	peer->address = *address;
	HASH_ADD(hh, ofi->peers, address, sizeof(*address), peer);
	if (!peer->hh.tbl)
		return -FI_ENOMEM;
	ret = fi_av_insert(ofi->av, peer->address.name, 1, &peer->addr, 0, NULL);
	if (ret == 1)
		return 0;
	HASH_DELETE(hh, ofi->peers, peer);
	return COLL_REFUSE(ret < 0 ? -ret : FI_EADDRNOTAVAIL, FI_LOG_AV,
			   "the lower provider refuses a member's address");
}

int coll_ofi_find_peer(struct coll_ofi *ofi, const struct coll_ofi_address *address,
		       struct coll_peer **found)
{
	struct coll_ofi_peer *peer;
	int ret;

	/* The last byte ends a name that the lower provider reads as a string. */
	if (address->slot_size != ofi->address.slot_size || address->name[COLL_MAX_ADDRESS - 1])
		return COLL_REFUSE(FI_EINVAL, FI_LOG_AV,
				   "a member's lower provider has other limits than this one");
	HASH_FIND(hh, ofi->peers, address, sizeof(*address), peer);
	if (!peer) {
		peer = calloc(1, sizeof(*peer));
		ret = peer ? add_peer(ofi, address, peer) : -FI_ENOMEM;
		if (ret) {
			free(peer);
			return ret;
		}
	}
	*found = &peer->base;
	return 0;
}

int64_t coll_ofi_find_sender(struct coll_ofi *ofi, uint64_t tag, const char *buf, size_t len,
			     struct coll_peer **found)
{
	struct coll_return_address back;

	*found = NULL;
	if (!coll_frame_has(tag, COLL_TAG_RETURN_ADDRESS) || len < sizeof(back) ||
	    len > ofi->port.slot_size)
		return 0;
	memcpy(&back, buf + len - sizeof(back), sizeof(back));
	return coll_ofi_find_peer(ofi, &back.sender, found) ?: (int64_t) (back.id & INT64_MAX);
}
