/* SPDX-License-Identifier: BSD-2-Clause */
/* While the listener holds its address, only the connections that it has accepted can share it. */
#include "transport/ofi/orphans.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "transport/ofi/sockets.h"

static struct coll_socket_id identify(int fd)
{
	struct stat status;
	bool is_socket = !fstat(fd, &status) && S_ISSOCK(status.st_mode);

	return (struct coll_socket_id){ fd, is_socket ? status.st_ino : 0 };
}

static bool is_open(struct coll_socket_id id)
{
	return id.inode && identify(id.fd).inode == id.inode;
}

static void note(const struct coll_socket *socket, void *arg)
{
	struct coll_orphans *orphans = arg;
	struct coll_socket_id *sockets =
		reallocarray(orphans->sockets, orphans->count + 1, sizeof(*sockets));

	if (!sockets)
		return;
	orphans->sockets = sockets;
	sockets[orphans->count++] = identify(socket->fd);
}

void coll_orphans_note(struct coll_orphans *orphans, int listener)
{
	union coll_sockaddr name;

	if (getsockname(listener, &name.any, &(socklen_t){ sizeof(name) }))
		return;
	orphans->listener = identify(listener);
	coll_sockets_visit(&name, note, orphans);
}

void coll_orphans_close(struct coll_orphans *orphans)
{
	bool has_closed = !is_open(orphans->listener);

	for (size_t i = 0; has_closed && i < orphans->count; i++) {
		if (is_open(orphans->sockets[i]))
			close(orphans->sockets[i].fd);
	}
	free(orphans->sockets);
	*orphans = (struct coll_orphans){ 0 };
}
