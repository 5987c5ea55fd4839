/* SPDX-License-Identifier: BSD-2-Clause */
/* The lock, polls and waits. Callbacks, and the host's progress, run with no lock held. */
#ifndef COLL_LIBRARY_PROGRESS_H
#define COLL_LIBRARY_PROGRESS_H

#include "library/state.h"

static COLL_HOT void coll_library_enter(struct coll_library *library)
{
	if (coll_unlikely(library->threaded))
		pthread_mutex_lock(&library->mutex);
	library->entered = true;
}

static COLL_HOT void coll_library_unlock(struct coll_library *library)
{
	library->entered = false;
	if (coll_unlikely(library->threaded))
		pthread_mutex_unlock(&library->mutex);
}

int coll_library_unlock_and_call_back(struct coll_library *library);

/* Returns how many callbacks it ran. */
static COLL_HOT int coll_library_leave(struct coll_library *library)
{
	if (library->ended)
		return coll_library_unlock_and_call_back(library);
	coll_library_unlock(library);
	return 0;
}

/* It is entered, and has been left by the time that the flag is not 0. */
void coll_library_wait(struct coll_library *library, const int *flag);
/* Polls once, and gives the host its turn. It is not entered. Returns whether anything moved. */
bool coll_library_poll(struct coll_library *library);
/* Gives messages that no call waits for a while to leave. It is entered, and stays so. */
void coll_library_linger(struct coll_library *library, uint64_t most_ms);

#endif
