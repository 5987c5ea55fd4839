/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * When an endpoint closes, libfabric's TCP providers forget each connection that they have accepted
 * but whose request they have not read. Its descriptor would leak, and its caller would wait.
 */
#ifndef COLL_OFI_ORPHANS_H
#define COLL_OFI_ORPHANS_H

#include <sys/types.h>

#include "base/base.h"

/* A zeroed one is empty. */
struct coll_orphans {
	/* The inode tells a socket from a later one with the same descriptor. */
	struct coll_socket_id {
		int fd;
		ino_t inode;
	} listener, *sockets;
	size_t count;
};

/* Before the lower endpoint is closed: notes the sockets that share its listener's address. */
void coll_orphans_note(struct coll_orphans *orphans, int listener);
/* Closes those that have outlived the listener, and empties the list. */
void coll_orphans_close(struct coll_orphans *orphans);

#endif
