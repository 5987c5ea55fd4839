/* SPDX-License-Identifier: BSD-2-Clause */
/* A descriptor travels on a connection of its own, so none stays open for a peer. */
#include "transport/shm/socket.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct name {
	struct sockaddr_un addr;
	socklen_t len;
};

/* One byte, with room for one descriptor. */
struct fd_message {
	char byte;
	struct iovec iov;
	struct msghdr msg;
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

/* Each type of socket has names of its own. */
static struct name name_of(uint64_t id)
{
	struct name name = { .addr.sun_family = AF_UNIX };

	name.len = offsetof(struct sockaddr_un, sun_path) + 1 +
		   snprintf(name.addr.sun_path + 1, sizeof(name.addr.sun_path) - 1,
			    COLL_NAME ".%016llx", (unsigned long long) id);
	return name;
}

/* A socket that is bound or connected to the member's name, or a negative error. */
static int open_socket(int type, uint64_t id, bool own)
{
	int fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), ret;
	struct name name = name_of(id);

	if (fd < 0)
		return -errno;
	if (own ? !bind(fd, (struct sockaddr *) &name.addr, name.len)
		: !connect(fd, (struct sockaddr *) &name.addr, name.len))
		return fd;
	ret = -errno;
	close(fd);
	return ret;
}

int coll_sockets_open(struct coll_shm *shm)
{
	shm->listener = open_socket(SOCK_SEQPACKET, shm->id, true);
	shm->base.wait_fd = open_socket(SOCK_DGRAM, shm->id, true);
	if (shm->listener < 0 || shm->base.wait_fd < 0)
		return MIN(shm->listener, shm->base.wait_fd);
	return listen(shm->listener, SOMAXCONN) ? -errno : 0;
}

void coll_sockets_close(struct coll_shm *shm)
{
	while (shm->caller_count)
		close(shm->callers[--shm->caller_count]);
	free(shm->callers);
	if (shm->listener >= 0)
		close(shm->listener);
	if (shm->base.wait_fd >= 0)
		close(shm->base.wait_fd);
}

static bool is_same_user(int connection)
{
	struct ucred credentials;
	socklen_t len = sizeof(credentials);

	return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &credentials, &len) &&
	       credentials.uid == geteuid();
}

static void prepare(struct fd_message *message)
{
	*message = (struct fd_message){
		.iov = { &message->byte, 1 },
		.msg = { .msg_iov = &message->iov,
			 .msg_iovlen = 1,
			 .msg_control = message->control,
			 .msg_controllen = sizeof(message->control) },
	};
}

int coll_socket_send_fd(uint64_t member_id, int fd)
{
	int connection = open_socket(SOCK_SEQPACKET, member_id, false), ret = 0;
	struct fd_message message;
	struct cmsghdr *rights = (struct cmsghdr *) message.control;

	if (connection < 0)
		return connection;
	prepare(&message);
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	rights->cmsg_len = CMSG_LEN(sizeof(fd));
	memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
	if (!is_same_user(connection))
		ret = -FI_EACCES;
	else if (sendmsg(connection, &message.msg, MSG_NOSIGNAL) < 0)
		/* A user may have only so many descriptors in flight. */
		ret = errno == ETOOMANYREFS ? -FI_EAGAIN : -errno;
	close(connection);
	return ret;
}

/* -FI_ENODATA if the caller hung up without sending any. */
static int read_fd(int connection)
{
	struct fd_message message;
	struct cmsghdr *rights;
	ssize_t len;
	int fd;

	prepare(&message);
	len = recvmsg(connection, &message.msg, MSG_CMSG_CLOEXEC);
	if (len <= 0)
		return len && errno == EAGAIN ? -FI_EAGAIN : -FI_ENODATA;
	rights = CMSG_FIRSTHDR(&message.msg);
	if (!rights || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len < CMSG_LEN(sizeof(fd)))
		return -FI_EMFILE;
	memcpy(&fd, CMSG_DATA(rights), sizeof(fd));
	return fd;
}

static int accept_caller(struct coll_shm *shm)
{
	int *callers = realloc(shm->callers, (shm->caller_count + 1) * sizeof(*callers));
	int connection;

	if (!callers)
		return -FI_ENOMEM;
	shm->callers = callers;
	connection = accept4(shm->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (connection < 0)
		return -errno;
	if (is_same_user(connection))
		callers[shm->caller_count++] = connection;
	else
		close(connection);
	return 0;
}

int coll_socket_receive_fd(struct coll_shm *shm)
{
	for (size_t i = 0;;) {
		int ret = i < shm->caller_count ? 0 : accept_caller(shm);

		if (ret)
			return ret;
		if (i == shm->caller_count)
			continue;
		ret = read_fd(shm->callers[i]);
		if (ret == -FI_EAGAIN) {
			i++;
			continue;
		}
		close(shm->callers[i]);
		shm->callers[i] = shm->callers[--shm->caller_count];
		if (ret != -FI_ENODATA)
			return ret;
	}
}

void coll_socket_wake(const struct coll_shm *shm, uint64_t member_id)
{
	struct name name = name_of(member_id);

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
	int fd = open_socket(SOCK_DGRAM, member_id, false);

	if (fd >= 0)
		close(fd);
	return fd == -ECONNREFUSED;
}
