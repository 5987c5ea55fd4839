/* SPDX-License-Identifier: BSD-2-Clause */
/* The ways of looking for an endpoint. */
#include "transport/ofi/prober.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "transport/ofi/compat.h"
#include "transport/ofi/names.h"
#include "transport/ofi/sockets.h"

/* Time for one more SYN, if the first is lost. A datagram has no answer but a refusal. */
#define CONNECT_MS 1500
#define DATAGRAM_MS 100

static enum coll_probe_way way_for(const struct fi_info *info)
{
	bool is_socket = coll_names_are_sockets(info);

	if (is_socket && (coll_runs_on_tcp(info) || coll_runs_on(info, "sockets")))
		return COLL_PROBE_BY_CONNECT;
	if (is_socket && coll_runs_on(info, "udp") && info->ep_attr->protocol == FI_PROTO_RXD)
		return COLL_PROBE_BY_DATAGRAM;
	return coll_runs_on(info, "shm") ? COLL_PROBE_BY_REGION : COLL_PROBE_BY_SEND;
}

static void note_listener(const struct coll_socket *socket, void *listens)
{
	int accepts = 0;

	getsockopt(socket->fd, SOL_SOCKET, SO_ACCEPTCONN, &accepts,
		   &(socklen_t){ sizeof(accepts) });
	*(bool *) listens |= accepts;
}

/* A link's name does not say whose it is. It is TCP's if this process listens on it. */
static struct coll_prober prober_for_links(const void *name)
{
	const char *link;
	size_t len;
	int index;

	for (index = 0; (link = coll_linked_name_at(name, index, &len)); index++) {
		bool listens = false;

		if (len == sizeof(struct sockaddr_in) || len == sizeof(struct sockaddr_in6))
			coll_sockets_visit(link, note_listener, &listens);
		if (listens)
			return (struct coll_prober){ COLL_PROBE_BY_CONNECT, .link = index };
	}
	link = coll_linked_name_at(name, 0, &len);
	return (struct coll_prober){ .way = index == 1 && !strncmp(link, "fi_shm://",
								   MIN(len, strlen("fi_shm://")))
						    ? COLL_PROBE_BY_REGION
						    : COLL_PROBE_BY_SEND };
}

const void *coll_prober_target(const struct coll_prober *prober, const void *name)
{
	return prober->link < 0 ? name : coll_linked_name_at(name, prober->link, &(size_t){ 0 });
}

static union coll_sockaddr sockaddr_at(const void *name)
{
	union coll_sockaddr addr = { 0 };

	memcpy(&addr, name, sizeof(addr.ipv4));
	if (addr.any.sa_family == AF_INET6)
		memcpy(&addr, name, sizeof(addr.ipv6));
	return addr;
}

int coll_prober_open(struct coll_prober *prober, const struct fi_info *info, const void *name)
{
	struct coll_prober opened = coll_names_of(info) == COLL_NAMES_LINKED
					    ? prober_for_links(name)
					    : (struct coll_prober){ way_for(info), .link = -1 };
	int type = opened.way == COLL_PROBE_BY_CONNECT ? SOCK_STREAM : SOCK_DGRAM;

	if (coll_prober_has_socket(&opened))
		opened.fd = socket(sockaddr_at(coll_prober_target(&opened, name)).any.sa_family,
				   type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (opened.fd < 0)
		return COLL_REFUSE(errno, FI_LOG_EP_CTRL, "cannot open a socket: %s",
				   strerror(errno));
	/*
	 * That holds back the handshake's last ACK, so the peer's provider never sees a connection.
	 */
	if (opened.way == COLL_PROBE_BY_CONNECT)
		setsockopt(opened.fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){ 1 }, sizeof(int));
	*prober = opened;
	return 0;
}

void coll_prober_close(struct coll_prober *prober)
{
	if (coll_prober_has_socket(prober))
		close(prober->fd);
	*prober = (struct coll_prober){ 0 };
}

static int take_error(int fd)
{
	int err = 0;

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &err, &(socklen_t){ sizeof(err) });
	return err;
}

/* Connecting to no family resets the socket, and leaves it as new. */
static enum coll_evidence finish(struct coll_prober *prober, int err)
{
	const struct sockaddr nowhere = { .sa_family = AF_UNSPEC };

	if (!connect(prober->fd, &nowhere, sizeof(nowhere)))
		take_error(prober->fd);
	prober->deadline_ms = 0;
	return !err ? COLL_IS_THERE : err == ECONNREFUSED ? COLL_IS_GONE : COLL_NO_EVIDENCE;
}

static int start(struct coll_prober *prober, const struct sockaddr *name)
{
	/* A CTS of ofi_rxd's, in a version that it drops unread. */
	static const uint8_t datagram[32] = { 0, 10 };
	socklen_t len = name->sa_family == AF_INET ? sizeof(struct sockaddr_in)
						   : sizeof(struct sockaddr_in6);

	if (connect(prober->fd, name, len) && errno != EINPROGRESS)
		return errno;
	if (prober->way == COLL_PROBE_BY_DATAGRAM &&
	    send(prober->fd, datagram, sizeof(datagram), 0) < 0)
		return errno;
	prober->deadline_ms =
		coll_now_ms() + (prober->way == COLL_PROBE_BY_CONNECT ? CONNECT_MS : DATAGRAM_MS);
	return 0;
}

static enum coll_evidence look_by_socket(struct coll_prober *prober, uint64_t key, const void *name)
{
	struct pollfd answer = { prober->fd, prober->way == COLL_PROBE_BY_CONNECT ? POLLOUT : 0,
				 0 };
	bool is_late = coll_now_ms() >= prober->deadline_ms;
	int err = 0;

	if (prober->deadline_ms && prober->target != key) {
		if (!is_late)
			return COLL_LOOKING;
		finish(prober, 0);
	}
	prober->target = key;
	if (!prober->deadline_ms) {
		union coll_sockaddr addr = sockaddr_at(name);

		is_late = false;
		err = start(prober, &addr.any);
	}
	if (err || poll(&answer, 1, 0) > 0)
		return finish(prober, err ?: take_error(prober->fd));
	return is_late ? finish(prober, ETIMEDOUT) : COLL_LOOKING;
}

/* A pidfd, unlike a signal, shows that a process has ended before its parent has reaped it. */
static enum coll_evidence look_for_process(pid_t pid)
{
	struct pollfd ended = { (int) syscall(SYS_pidfd_open, pid, 0), POLLIN, 0 };
	bool is_gone;

	if (ended.fd < 0)
		return errno == ESRCH ? COLL_IS_GONE : COLL_NO_EVIDENCE;
	is_gone = poll(&ended, 1, 0) > 0;
	close(ended.fd);
	return is_gone ? COLL_IS_GONE : COLL_IS_THERE;
}

/* The file goes with a close. After a kill it stays, but a default name starts with the pid. */
static enum coll_evidence look_by_region(const char *name)
{
	const char *region = strstr(name, "://");
	char path[PATH_MAX], *end;
	unsigned long pid;

	region = region ? region + strlen("://") : name;
	snprintf(path, sizeof(path), "/dev/shm/%s", region);
	if (access(path, F_OK))
		return errno == ENOENT ? COLL_IS_GONE : COLL_NO_EVIDENCE;
	pid = strtoul(region, &end, 10);
	if (strncmp(name, "fi_shm://", region - name) != 0 || end == region || *end != ':')
		return COLL_NO_EVIDENCE;
	return look_for_process((pid_t) pid);
}

enum coll_evidence coll_prober_look(struct coll_prober *prober, uint64_t key, const void *name)
{
	name = coll_prober_target(prober, name);
	if (!name)
		return COLL_NO_EVIDENCE;
	if (coll_prober_has_socket(prober))
		return look_by_socket(prober, key, name);
	return prober->way == COLL_PROBE_BY_REGION ? look_by_region(name) : COLL_NO_EVIDENCE;
}
