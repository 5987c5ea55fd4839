/* SPDX-License-Identifier: BSD-2-Clause */
/* A call in two words, as the flight recorder keeps it and as members tell it to one another. */
#ifndef COLL_ENGINE_SUMMARY_H
#define COLL_ENGINE_SUMMARY_H

#include "base/text.h"
#include "engine/schedule.h"

/* Keys of no call: its member has yet to say; and no longer knows. */
#define COLL_CALL_UNTOLD UINT64_MAX
#define COLL_CALL_FORGOTTEN (UINT64_MAX - 1)

struct coll_summary {
	/* As from coll_call_key. */
	uint64_t key;
	/* Of the vector, or of the longest block. */
	uint64_t bytes;
};

static inline enum fi_coll_kind coll_summary_kind(struct coll_summary call)
{
	return call.key & 15;
}

/* As in "reduce(count 10, FI_INT32, FI_SUM, root 0)". The summary may come from anywhere. */
void coll_summary_text(struct coll_text *text, struct coll_summary call);

#endif
