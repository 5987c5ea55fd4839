/* SPDX-License-Identifier: BSD-2-Clause */
/* The process's IP sockets, among which are the lower provider's. */
#ifndef COLL_OFI_SOCKETS_H
#define COLL_OFI_SOCKETS_H

#include <netinet/in.h>

#include "base/base.h"

union coll_sockaddr {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

struct coll_socket {
	int fd;
	bool is_connected;
	union coll_sockaddr local, remote;
};

/* Visits those whose own address is `name`, or all if that is NULL. Returns 0 or an error. */
int coll_sockets_visit(const void *name, void (*visit)(const struct coll_socket *socket, void *arg),
		       void *arg);
bool coll_sockaddr_equal(const union coll_sockaddr *addr, const void *name);

/* Both families have the port in the same place. */
static inline void coll_sockaddr_clear_port(struct sockaddr *addr)
{
	if (addr->sa_family == AF_INET || addr->sa_family == AF_INET6)
		((struct sockaddr_in *) addr)->sin_port = 0;
}

#endif
