/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An abstract Unix socket at which the same user's processes on this node leave messages. Its name
 * ends with its process. Each message has a connection of its own, so none stays open for a peer.
 */
#ifndef COLL_SHM_MAILBOX_H
#define COLL_SHM_MAILBOX_H

#include <sys/socket.h>
#include <sys/un.h>

#include "base/fork.h"

/* A zeroed one is closed, and has no messages. */
struct coll_mailbox {
	struct coll_fork_guard listener;
	/* The connections whose message has yet to come. */
	int *callers;
	size_t caller_count;
};

int coll_mailbox_open(struct coll_mailbox *mailbox, uint64_t id);
void coll_mailbox_close(struct coll_mailbox *mailbox);
/* With a descriptor, unless `fd` is -1. -FI_EAGAIN means that others must receive some first. */
int coll_mailbox_send(uint64_t id, const void *data, size_t len, int fd);
/* The next message's length, -FI_EAGAIN, or another error. `fd` is NULL if none is wanted. */
ssize_t coll_mailbox_receive(struct coll_mailbox *mailbox, void *data, size_t room, int *fd);

/* Each type of socket has names of its own. */
struct coll_local_name {
	struct sockaddr_un addr;
	socklen_t len;
};

struct coll_local_name coll_local_name_of(uint64_t id);
/* A socket that is bound to the name if it is our `own`, or else connected; or a negative error. */
int coll_local_socket(int type, uint64_t id, bool own);

#endif
