/* SPDX-License-Identifier: BSD-2-Clause */
/* Both ends check the other's user. */
#include "transport/shm/mailbox.h"

#include <poll.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* With room for one descriptor. */
struct message {
	struct iovec iov;
	struct msghdr msg;
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

struct coll_local_name coll_local_name_of(uint64_t id)
{
	struct coll_local_name name = { .addr.sun_family = AF_UNIX };

	name.len = offsetof(struct sockaddr_un, sun_path) + 1 +
		   snprintf(name.addr.sun_path + 1, sizeof(name.addr.sun_path) - 1,
			    COLL_NAME ".%016llx", (unsigned long long) id);
	return name;
}

int coll_local_socket(int type, uint64_t id, bool own)
{
	int fd = socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), ret;
	struct coll_local_name name = coll_local_name_of(id);

	if (fd < 0)
		return -errno;
	if (own ? !bind(fd, (struct sockaddr *) &name.addr, name.len)
		: !connect(fd, (struct sockaddr *) &name.addr, name.len))
		return fd;
	ret = -errno;
	close(fd);
	return ret;
}

int coll_mailbox_open(struct coll_mailbox *mailbox, uint64_t id)
{
	int fd = coll_local_socket(SOCK_SEQPACKET, id, true);

	if (fd < 0)
		return fd;
	coll_fork_guard(&mailbox->listener, fd);
	return listen(fd, SOMAXCONN) ? -errno : 0;
}

void coll_mailbox_close(struct coll_mailbox *mailbox)
{
	int fd = mailbox->listener.fd;

	if (!coll_fork_is_guarding(&mailbox->listener))
		return;
	while (mailbox->caller_count)
		close(mailbox->callers[--mailbox->caller_count]);
	free(mailbox->callers);
	coll_fork_unguard(&mailbox->listener);
	close(fd);
	*mailbox = (struct coll_mailbox){ 0 };
}

static bool is_same_user(int connection)
{
	struct ucred credentials;
	socklen_t len = sizeof(credentials);

	return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &credentials, &len) &&
	       credentials.uid == geteuid();
}

static void prepare(struct message *message, const void *data, size_t len, bool has_fd)
{
	*message = (struct message){
		.iov = { (void *) data, len },
		.msg = { .msg_iov = &message->iov,
			 .msg_iovlen = 1,
			 .msg_control = has_fd ? message->control : NULL,
			 .msg_controllen = has_fd ? sizeof(message->control) : 0 },
	};
}

int coll_mailbox_send(uint64_t id, const void *data, size_t len, int fd)
{
	int connection = coll_local_socket(SOCK_SEQPACKET, id, false), ret = 0;
	struct message message;
	struct cmsghdr *rights = (struct cmsghdr *) message.control;

	if (connection < 0)
		return connection;
	prepare(&message, data, len, fd >= 0);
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
static ssize_t read_message(int connection, void *data, size_t room, int *fd)
{
	struct message message;
	struct cmsghdr *rights;
	ssize_t len;

	prepare(&message, data, room, fd);
	len = recvmsg(connection, &message.msg, MSG_CMSG_CLOEXEC);
	if (len <= 0)
		return len && errno == EAGAIN ? -FI_EAGAIN : -FI_ENODATA;
	if (!fd)
		return len;
	rights = CMSG_FIRSTHDR(&message.msg);
	if (!rights || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len < CMSG_LEN(sizeof(*fd)))
		return -FI_EMFILE;
	memcpy(fd, CMSG_DATA(rights), sizeof(*fd));
	return len;
}

/* The kernel makes a whole socket for an accept that finds no caller, so it is asked first. */
static int accept_caller(struct coll_mailbox *mailbox)
{
	struct pollfd caller = { mailbox->listener.fd, POLLIN, 0 };
	int *callers, connection;

	if (!coll_fork_is_guarding(&mailbox->listener) || poll(&caller, 1, 0) <= 0)
		return -FI_EAGAIN;
	callers = realloc(mailbox->callers, (mailbox->caller_count + 1) * sizeof(*callers));
	if (!callers)
		return -FI_ENOMEM;
	mailbox->callers = callers;
	connection = accept4(caller.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	if (connection < 0)
		return -errno;
	if (is_same_user(connection))
		callers[mailbox->caller_count++] = connection;
	else
		close(connection);
	return 0;
}

ssize_t coll_mailbox_receive(struct coll_mailbox *mailbox, void *data, size_t room, int *fd)
{
	for (size_t i = 0;;) {
		ssize_t ret = i < mailbox->caller_count ? 0 : accept_caller(mailbox);

		if (ret)
			return ret;
		if (i == mailbox->caller_count)
			continue;
		ret = read_message(mailbox->callers[i], data, room, fd);
		if (ret == -FI_EAGAIN) {
			i++;
			continue;
		}
		close(mailbox->callers[i]);
		mailbox->callers[i] = mailbox->callers[--mailbox->caller_count];
		if (ret != -FI_ENODATA)
			return ret;
	}
}
