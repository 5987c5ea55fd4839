/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The endpoint's connections are those accepted at its own address, and those made to its peers'.
 * Another endpoint of this process may have some of the second kind too.
 */
#include "transport/ofi/hangup.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "transport/ofi/peer.h"
#include "transport/ofi/sockets.h"

#define FLUSH_MS 300

struct flush {
	struct coll_ofi *ofi;
	uint64_t deadline_ms;
};

static void flush_socket(const struct coll_socket *socket, void *arg)
{
	const struct flush *flush = arg;
	union coll_ofi_any_address remote = { .bytes = "" };
	int unsent;

	memcpy(remote.address.name, &socket->remote, sizeof(socket->remote));
	if (!coll_sockaddr_equal(&socket->local, flush->ofi->own.address.name) &&
	    !coll_ofi_peer_named(flush->ofi, &remote.address))
		return;
	while (socket->is_connected && !ioctl(socket->fd, SIOCOUTQNSD, &unsent) && unsent &&
	       coll_now_ms() < flush->deadline_ms)
		usleep(1000);
}

void coll_ofi_flush_sockets(struct coll_ofi *ofi)
{
	if (ofi->uses_receipts && getpid() == ofi->pid)
		coll_sockets_visit(NULL, flush_socket,
				   &(struct flush){ ofi, coll_now_ms() + FLUSH_MS });
}

static void hang_up(const struct coll_socket *socket, void *arg)
{
	if (socket->is_connected)
		shutdown(socket->fd, SHUT_RDWR);
}

struct search {
	const struct coll_ofi_peer *peer;
	int count, fd;
};

static void note_connection(const struct coll_socket *socket, void *arg)
{
	struct search *search = arg;

	if (socket->is_connected &&
	    coll_sockaddr_equal(&socket->remote, search->peer->address.name)) {
		search->count++;
		search->fd = socket->fd;
	}
}

/* A receive that is still in progress has a connection. If there is only one, that is it. */
static bool hang_up_on_senders(struct coll_ofi *ofi)
{
	bool all = true;

	coll_list_foreach (&ofi->port.posted, struct coll_slot, slot, entry) {
		struct search search = { .peer = slot->peer };

		if (slot->role != COLL_SLOT_RECV || !slot->posted)
			continue;
		all &= !coll_sockets_visit(NULL, note_connection, &search) && search.count <= 1;
		if (search.count == 1)
			shutdown(search.fd, SHUT_RDWR);
	}
	return all;
}

/*
 * libfabric 1.17's tcp crashes if it is closed with a large message half received, though it copes
 * with a connection that ends in the middle of one.
 */
bool coll_ofi_end_receives(struct coll_ofi *ofi)
{
	bool all;

	if (!ofi->direct_count || fi_version() >= FI_VERSION(1, 18) ||
	    strcmp(ofi->info->fabric_attr->prov_name, "tcp;ofi_rxm") != 0 ||
	    (getpid() == ofi->pid && coll_port_drain_receives(&ofi->port, ofi->cq)))
		return true;
	if (getpid() != ofi->pid)
		return false;
	all = !coll_sockets_visit(ofi->own.address.name, hang_up, NULL);
	if (coll_port_drain_receives(&ofi->port, ofi->cq))
		return true;
	all &= hang_up_on_senders(ofi);
	return coll_port_drain_receives(&ofi->port, ofi->cq) || all;
}
