/* SPDX-License-Identifier: BSD-2-Clause */
/* How a call ends. The instance is entered. */
#ifndef COLL_LIBRARY_REQUEST_H
#define COLL_LIBRARY_REQUEST_H

#include "engine/post.h"
#include "library/state.h"

static COLL_HOT void coll_request_count_down(struct ofi_coll_request *request)
{
	struct coll_library *library = request->library;

	if (--request->parts)
		return;
	if (!request->callback) {
		__atomic_store_n(&request->done, 1, __ATOMIC_RELEASE);
		return;
	}
	request->next = NULL;
	*library->ended_end = request;
	library->ended_end = &request->next;
}

/* The first error counts. */
void coll_request_fail(struct ofi_coll_request *request, int err, const char *text);
/* The engine's `complete`. */
void coll_request_complete(struct coll_engine *engine, void *context, bool wants_completion,
			   const struct coll_error *error);
/* As coll_post_varying, or with no `sides` as coll_post, for one part of a request. */
int coll_part_post(struct ofi_coll_comm *dependent, struct coll_desc desc,
		   const struct coll_blocks *sides, struct ofi_coll_request *request);

#endif
