/* SPDX-License-Identifier: BSD-2-Clause */
/* A greeting is a receipt for nothing. The sends that wait for it in the backlog repeat it. */
#include "transport/ofi/greeting.h"

#include "transport/ofi/receipt.h"

int coll_ofi_greet_first(struct coll_port *port, const struct coll_slot *slot)
{
	struct coll_ofi_peer *peer = slot->peer;
	int ret;

	if (slot->purpose == COLL_GREETING || !coll_ofi_needs_greeting(peer))
		return 0;
	if (peer->base.gone)
		return -FI_ECONNRESET;
	if (peer->is_greeted)
		return -FI_EAGAIN;
	ret = coll_ofi_post_receipt(peer, COLL_GREETING, 0);
	peer->is_greeted = !ret;
	return ret ?: -FI_EAGAIN;
}

void coll_ofi_greeting_done(struct coll_ofi *ofi, struct coll_slot *slot)
{
	((struct coll_ofi_peer *) slot->peer)->is_greeted = false;
	coll_port_release(&ofi->port, slot);
}
