/* SPDX-License-Identifier: BSD-2-Clause */
/* Lists them from /proc. */
#include "transport/ofi/sockets.h"

#include <dirent.h>
#include <stdlib.h>

bool coll_sockaddr_equal(const union coll_sockaddr *addr, const void *name)
{
	union coll_sockaddr other = { 0 };

	memcpy(&other, name, sizeof(other.ipv4));
	if (addr->any.sa_family != other.any.sa_family ||
	    addr->ipv4.sin_port != other.ipv4.sin_port)
		return false;
	if (addr->any.sa_family == AF_INET)
		return addr->ipv4.sin_addr.s_addr == other.ipv4.sin_addr.s_addr;
	memcpy(&other, name, sizeof(other.ipv6));
	return IN6_ARE_ADDR_EQUAL(&addr->ipv6.sin6_addr, &other.ipv6.sin6_addr);
}

int coll_sockets_visit(const void *name, void (*visit)(const struct coll_socket *socket, void *arg),
		       void *arg)
{
	DIR *listing = opendir("/proc/self/fd");
	const struct dirent *entry;

	if (!listing)
		return -errno;
	while ((entry = readdir(listing))) {
		struct coll_socket socket = { .fd = (int) strtol(entry->d_name, NULL, 10) };

		if (*entry->d_name == '.' ||
		    getsockname(socket.fd, &socket.local.any,
				&(socklen_t){ sizeof(socket.local) }) ||
		    (socket.local.any.sa_family != AF_INET &&
		     socket.local.any.sa_family != AF_INET6) ||
		    (name && !coll_sockaddr_equal(&socket.local, name)))
			continue;
		socket.is_connected = !getpeername(socket.fd, &socket.remote.any,
						   &(socklen_t){ sizeof(socket.remote) });
		visit(&socket, arg);
	}
	closedir(listing);
	return 0;
}
