/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Guesses, from a few words of each call's data, whether a caller keeps sending the same. A peer
 * that reads such a buffer where it lies finds it in its own cache. A buffer that is rewritten it
 * must fetch, and the caller then pays to take the lines back, which no timing of ours sees. The
 * guess only steers the choice of a mover: all the data is always sent.
 */
#ifndef COLL_REUSE_H
#define COLL_REUSE_H

#include "base/base.h"

/* A zeroed one expects new data. */
struct coll_reuse {
	uint64_t digest;
	uint8_t score;
	bool likely;
};

/* The buffer is at least 8 bytes long. */
void coll_reuse_observe(struct coll_reuse *reuse, const char *buf, size_t len);

#endif
