/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks a collective's arguments, and makes a request of them. */
#ifndef COLL_POST_H
#define COLL_POST_H

#include "engine/state.h"

/* A buffer with a block for each rank, in elements. Without offsets they follow one another. */
struct coll_blocks {
	const size_t *counts, *offsets;
};

/* A call descriptor. The root is a member, and the datatype and operation are below 2^16. */
struct coll_desc {
	struct coll_what what;
	const void *input;
	void *result;
	/* Where blocks vary, of the buffer that has only this member's block. */
	size_t count;
	/* Two, which outlast the call, if either buffer is packed. Not in a reduction. */
	const struct ofi_coll_packer *packers;
	/* For the engine's `complete`. */
	void *context;
	bool wants_completion;
	/* It completes only once all that it sent has reached the peers' endpoints. */
	bool must_arrive;
};

/*
 * The group has started. Errors are logged, and take no place in its order.
 * The request may complete within the call.
 */
int coll_post(struct coll_group *group, const struct coll_desc *desc);
/* The core's own allgather, not in place. It reports to `complete`, and is in no statistics. */
int coll_post_hidden(struct coll_group *group, const struct coll_desc *desc,
		     coll_complete_fn complete);
/* For blocks that vary. `sides` has the input's and the result's, where they have many. */
int coll_post_varying(struct coll_group *group, const struct coll_desc *desc,
		      const struct coll_blocks sides[COLL_SCRATCH]);

#endif
