/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading the channels, and noticing the peers that have gone. */
#ifndef COLL_SHM_RECEIVE_H
#define COLL_SHM_RECEIVE_H

#include "transport/shm/state.h"

bool coll_shm_poll(struct coll_transport *transport);
/* Reads what has come from anyone, whether or not it is awaited. */
bool coll_shm_poll_all(struct coll_shm *shm);
bool coll_shm_sweep(struct coll_transport *transport, uint64_t now_ms);

#endif
