/* SPDX-License-Identifier: BSD-2-Clause */
/* A segment's descriptor travels as a message of one byte. */
#include "transport/shm/socket.h"

#include <unistd.h>

int coll_sockets_open(struct coll_shm *shm)
{
	shm->base.wait_fd = coll_local_socket(SOCK_DGRAM, shm->id, true);
	if (shm->base.wait_fd < 0)
		return shm->base.wait_fd;
	coll_fork_guard(&shm->bell, shm->base.wait_fd);
	return coll_mailbox_open(&shm->offers, shm->id);
}

void coll_sockets_close(struct coll_shm *shm)
{
	coll_mailbox_close(&shm->offers);
	coll_fork_unguard(&shm->bell);
	if (shm->base.wait_fd >= 0)
		close(shm->base.wait_fd);
}

int coll_socket_send_fd(uint64_t member_id, int fd)
{
	return coll_mailbox_send(member_id, "", 1, fd);
}

int coll_socket_receive_fd(struct coll_shm *shm)
{
	int fd = -1;
	char byte;
	ssize_t ret = coll_mailbox_receive(&shm->offers, &byte, 1, &fd);

	return ret < 0 ? (int) ret : fd;
}

void coll_socket_wake(const struct coll_shm *shm, uint64_t member_id)
{
	struct coll_local_name name = coll_local_name_of(member_id);

	sendto(shm->base.wait_fd, "", 1, MSG_NOSIGNAL, (struct sockaddr *) &name.addr, name.len);
}

bool coll_socket_silence(const struct coll_shm *shm)
{
	const int most = 1024;
	int count = 0;
	char byte;

	while (count < most && recv(shm->base.wait_fd, &byte, 1, 0) >= 0)
		count++;
	return count;
}

bool coll_socket_is_closed(uint64_t member_id)
{
	int fd = coll_local_socket(SOCK_DGRAM, member_id, false);

	if (fd >= 0)
		close(fd);
	return fd == -ECONNREFUSED;
}
