/* SPDX-License-Identifier: BSD-2-Clause */
/* The engine's life and its progress. */
#ifndef COLL_ENGINE_H
#define COLL_ENGINE_H

#include "engine/state.h"

/* The caller zeroes the engine first, and afterwards sets `complete`, the rules and the like. */
int coll_engine_init(struct coll_engine *engine);
/* Closes the transports. Every group has been closed. */
void coll_engine_cleanup(struct coll_engine *engine);
/* Polls what is awaited, and sees to any deadline. Returns whether anything happened. */
bool coll_engine_progress(struct coll_engine *engine);
/* Looks at every peer and every deadline, whether or not that is due. */
bool coll_engine_sweep(struct coll_engine *engine);
/* Prepares the transports for a sleep, and returns its longest safe length in ms, or -1. */
int coll_engine_arm(struct coll_engine *engine);
bool coll_engine_has_unsent(const struct coll_engine *engine);

#endif
