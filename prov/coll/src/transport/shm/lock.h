/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The locks that prove that members live. The kernel drops a process's record locks when it dies,
 * and a child of fork does not inherit them. These functions may be called from any thread.
 */
#ifndef COLL_SHM_LOCK_H
#define COLL_SHM_LOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A segment's descriptor must be registered at once, and closed in no other way. */
int coll_lock_register(int fd);
void coll_lock_close(int fd);

int coll_lock_take(int fd, uint32_t index);
/* False if nobody holds it. *pid is 0 if the holder is outside our namespace, or unknown. */
bool coll_lock_is_held(int fd, uint32_t index, pid_t *pid);

#endif
