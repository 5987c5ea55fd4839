/* SPDX-License-Identifier: BSD-2-Clause */
/* The thread that drives an endpoint under FI_PROGRESS_AUTO. */
#ifndef COLL_PROVIDER_THREAD_H
#define COLL_PROVIDER_THREAD_H

#include "provider/objects/state.h"

int coll_progress_thread_start(struct coll_collective_ep *endpoint);
void coll_progress_thread_stop(struct coll_collective_ep *endpoint);

#endif
