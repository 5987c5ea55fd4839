/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A member's two abstract Unix sockets: one on which it is offered segments, and one that wakes
 * it. Their names end with the processes that hold them.
 */
#ifndef COLL_SHM_SOCKET_H
#define COLL_SHM_SOCKET_H

#include "transport/shm/state.h"

int coll_sockets_open(struct coll_shm *shm);
void coll_sockets_close(struct coll_shm *shm);

/* Both ends must be of one user. -FI_EAGAIN means that the others must receive some first. */
int coll_socket_send_fd(uint64_t member_id, int fd);
/* The next descriptor that has come, -FI_EAGAIN, or the error by which one was lost. */
int coll_socket_receive_fd(struct coll_shm *shm);

void coll_socket_wake(const struct coll_shm *shm, uint64_t member_id);
/* Returns whether it had been woken. */
bool coll_socket_silence(const struct coll_shm *shm);
/* True proves that the member has ended.  */
bool coll_socket_is_closed(uint64_t member_id);

#endif
