/* SPDX-License-Identifier: BSD-2-Clause */
/* A context's life and progress, and the close of its groups. */
#ifndef COLL_GROUP_CONTEXT_H
#define COLL_GROUP_CONTEXT_H

#include "group/state.h"

#define COLL_JOIN_WATCH_MS 20

/*
 * The caller zeroes the context, and sets its callbacks and `message_max`; before the first join it
 * sets `directory`, `name` and `may_sleep` too. A failed init needs its cleanup.
 */
int coll_context_init(struct coll_context *ctx);
/* Every group has been closed. */
void coll_context_cleanup(struct coll_context *ctx);
/* Moves joins and splits on, after the caller has polled the engine and the bootstrap network. */
bool coll_context_progress(struct coll_context *ctx);
/* As coll_group_close. If it is still being made, that is given up, and does not report. */
void coll_context_close_group(struct coll_membership *membership);

/* Before a close: notes whether this process is a child of the one that opened the context. */
void coll_context_check_owner(struct coll_context *ctx);

static inline bool coll_context_joining(const struct coll_context *ctx)
{
	return ctx->pending;
}

static inline bool coll_context_busy(const struct coll_context *ctx)
{
	return ctx->pending || ctx->unsent;
}

#endif
