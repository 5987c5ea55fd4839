/* SPDX-License-Identifier: BSD-2-Clause */
/* Carries the strict provider's messages over abstract Unix sockets, one for each direction. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "strict.h"

/* Too many unmatched messages stall the whole endpoint. A cluster's provider keeps them all. */
#define MOST_UNEXPECTED (strcmp(strict_profile()->name, "strict") ? SIZE_MAX : 64)
#define SOCKET_TYPE (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)

struct strict_connection {
	struct strict_connection *prev, *next;
	int fd;
	struct strict_name peer;
	struct strict_op *sending;
	struct strict_header header;
	struct strict_message *message;
	size_t received; /* of the header, or of the payload once there is a message */
};

static struct sockaddr_un address_of(const struct strict_name *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
		 "fi_strict.%" PRIx64 ".%" PRIx64, name->process, name->serial);
	return address;
}

static struct strict_connection *adopt(struct strict_connection **list, int fd)
{
	struct strict_connection *connection = calloc(1, sizeof(*connection));

	strict_require(connection, "out of memory");
	connection->fd = fd;
	DL_APPEND(*list, connection);
	return connection;
}

static void hang_up(struct strict_connection **list, struct strict_connection *connection)
{
	DL_DELETE(*list, connection);
	close(connection->fd);
	free(connection->message);
	free(connection);
}

static int watch(struct strict_ep *ep, int fd, struct strict_connection *connection)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = connection };

	return epoll_ctl(ep->poller, EPOLL_CTL_ADD, fd, &event);
}

int strict_wire_open(struct strict_ep *ep)
{
	struct sockaddr_un address;

	ep->listener = socket(AF_UNIX, SOCKET_TYPE, 0);
	ep->poller = epoll_create1(EPOLL_CLOEXEC);
	ep->name.process = getpid();
	if (ep->listener < 0 || ep->poller < 0 ||
	    getrandom(&ep->name.serial, sizeof(ep->name.serial), 0) < 0)
		return -errno;
	address = address_of(&ep->name);
	if (bind(ep->listener, (struct sockaddr *) &address, sizeof(address)) ||
	    listen(ep->listener, SOMAXCONN) || watch(ep, ep->listener, NULL))
		return -errno;
	return 0;
}

void strict_wire_close(struct strict_ep *ep)
{
	while (ep->outgoing)
		hang_up(&ep->outgoing, ep->outgoing);
	while (ep->incoming)
		hang_up(&ep->incoming, ep->incoming);
	close(ep->listener);
	close(ep->poller);
}

static struct strict_connection *connection_to(struct strict_ep *ep, const struct strict_name *peer)
{
	struct strict_connection *connection;
	struct sockaddr_un address;

	DL_FOREACH (ep->outgoing, connection) {
		if (!memcmp(&connection->peer, peer, sizeof(*peer)))
			return connection;
	}
	address = address_of(peer);
	connection = adopt(&ep->outgoing, socket(AF_UNIX, SOCKET_TYPE, 0));
	connection->peer = *peer;
	if (!connect(connection->fd, (struct sockaddr *) &address, sizeof(address)))
		return connection;
	hang_up(&ep->outgoing, connection);
	return NULL;
}

static int write_message(struct strict_op *op, int fd)
{
	struct strict_header header = { op->ep->name,  op->entry.flags & (FI_MSG | FI_TAGGED),
					op->entry.tag, op->entry.len,
					op->has_data,  op->entry.data };

	while (op->sent < sizeof(header) + header.length) {
		size_t of_header = op->sent < sizeof(header) ? op->sent : sizeof(header);
		size_t of_payload = op->sent - of_header;
		struct iovec rest[] = {
			{ (char *) &header + of_header, sizeof(header) - of_header },
			{ (void *) ((uintptr_t) op->entry.buf + of_payload),
			  header.length - of_payload },
		};
		ssize_t sent = sendmsg(fd, &(struct msghdr){ .msg_iov = rest, .msg_iovlen = 2 },
				       MSG_NOSIGNAL);

		if (sent < 0)
			return errno == EAGAIN ? -FI_EAGAIN : -FI_ECONNRESET;
		op->sent += sent;
	}
	return 0;
}

int strict_wire_send(struct strict_op *op)
{
	struct strict_connection *connection = connection_to(op->ep, &op->peer);
	int ret;

	if (!connection)
		return -FI_ECONNREFUSED;
	if (op->state == STRICT_POSTED) {
		if (connection->sending)
			return -FI_EAGAIN;
		if (strict_fails(op->ep->domain))
			return -FI_EIO;
		op->state = STRICT_BEGUN;
	}
	ret = write_message(op, connection->fd);
	connection->sending = ret == -FI_EAGAIN ? op : NULL;
	return ret;
}

/* Reads the rest of a header or payload: 0 once it is whole. */
static int read_part(struct strict_connection *connection, void *part, size_t length)
{
	while (connection->received < length) {
		ssize_t got = read(connection->fd, (char *) part + connection->received,
				   length - connection->received);

		if (got <= 0)
			return got < 0 && errno == EAGAIN ? -FI_EAGAIN : -FI_ECONNRESET;
		connection->received += got;
	}
	connection->received = 0;
	return 0;
}

static int read_message(struct strict_ep *ep, struct strict_connection *connection)
{
	struct strict_header *header = &connection->header;
	int ret;

	if (!connection->message) {
		ret = read_part(connection, header, sizeof(*header));
		if (ret)
			return ret;
		strict_require(header->length <= ep->domain->settings.max_msg_size,
			       "a peer has a larger max_msg_size");
		connection->message = malloc(sizeof(*connection->message) + header->length);
		strict_require(connection->message, "out of memory");
		connection->message->header = *header;
	}
	ret = read_part(connection, connection->message->payload, header->length);
	if (ret)
		return ret;
	DL_APPEND(ep->unexpected, connection->message);
	ep->unexpected_count++;
	connection->message = NULL;
	return 0;
}

static void accept_peer(struct strict_ep *ep)
{
	int fd = accept4(ep->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd >= 0)
		strict_require(!watch(ep, fd, adopt(&ep->incoming, fd)), "cannot watch a socket");
}

void strict_wire_receive(struct strict_ep *ep)
{
	struct epoll_event events[16];
	int ready = epoll_wait(ep->poller, events, sizeof(events) / sizeof(*events), 0);

	for (int i = 0; i < ready; i++) {
		struct strict_connection *connection = events[i].data.ptr;
		int ret = 0;

		if (!connection)
			accept_peer(ep);
		while (connection && !ret && ep->unexpected_count < MOST_UNEXPECTED)
			ret = read_message(ep, connection);
		if (ret == -FI_ECONNRESET) {
			epoll_ctl(ep->poller, EPOLL_CTL_DEL, connection->fd, NULL);
			hang_up(&ep->incoming, connection);
		}
	}
}
