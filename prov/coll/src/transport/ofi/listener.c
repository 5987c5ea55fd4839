/* SPDX-License-Identifier: BSD-2-Clause */
/* libfabric has no call that gives the socket, so it is found among the process's descriptors. */
#include "transport/ofi/listener.h"

#include <poll.h>

#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "transport/ofi/sockets.h"

/* A program may be at its limit for a moment. */
#define STARVED_MS 1000

static void consider(const struct coll_socket *socket, void *found)
{
	int type = 0, listens = 0;

	getsockopt(socket->fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
	getsockopt(socket->fd, SOL_SOCKET, SO_ACCEPTCONN, &listens,
		   &(socklen_t){ sizeof(listens) });
	if (listens || (type == SOCK_DGRAM && *(int *) found < 0))
		*(int *) found = socket->fd;
}

int coll_listener_open(struct coll_listener *listener, const void *name)
{

	int fd = -1, ret = coll_sockets_visit(name, consider, &fd);

	if (fd < 0)
		return coll_is_shortage(ret) ? ret : 0;
	coll_fork_guard(&listener->socket, fd);
	for (; listener->spare_count < COLL_SPARE_DESCRIPTORS; listener->spare_count++) {
		listener->spares[listener->spare_count] = eventfd(0, EFD_CLOEXEC);
		if (listener->spares[listener->spare_count] < 0)
			return -errno;
	}
	return 0;
}

void coll_listener_give_spares(struct coll_listener *listener)
{
	while (listener->spare_count)
		close(listener->spares[--listener->spare_count]);
}

void coll_listener_close(struct coll_listener *listener)
{
	coll_listener_give_spares(listener);
	coll_fork_unguard(&listener->socket);
}

static bool lacks_descriptors(void)
{
	int fd = eventfd(0, EFD_CLOEXEC);

	if (fd >= 0)
		close(fd);
	return fd < 0 && (errno == EMFILE || errno == ENFILE);
}

bool coll_listener_is_starved(struct coll_listener *listener)
{
	struct pollfd caller = { listener->socket.fd, POLLIN, 0 };

	if (!coll_fork_is_guarding(&listener->socket) || poll(&caller, 1, 0) <= 0 ||
	    !lacks_descriptors()) {
		listener->starved_ms = 0;
		return false;
	}
	listener->starved_ms = listener->starved_ms ?: coll_now_ms();
	if (coll_now_ms() - listener->starved_ms < STARVED_MS)
		return false;
	coll_listener_give_spares(listener);
	return true;
}
