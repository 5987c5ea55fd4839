/* SPDX-License-Identifier: BSD-2-Clause */
/* How a long message moves within a node. The choice never changes a result. */
#ifndef COLL_PROTOCOL_H
#define COLL_PROTOCOL_H

#include "base/settings.h"

struct coll_rules;

/* What follows from the processor; and the user's setting and rules, which come first. */
struct coll_protocol_rule {
	enum coll_protocol forced;
	const struct coll_rules *overrides;
	/* Non-temporal stores can beat plain ones here. */
	bool streams;
	/* Above so many bytes in a call's buffers, its messages are pulled; its result streamed. */
	size_t pull_above, stream_results_above;
	/* The same, for those in the heap to be read in place by a near peer. */
	size_t view_above;
};

/* What is known of one message. */
struct coll_protocol_case {
	/* Its own bytes, and those of all the call's buffers on the sender. */
	size_t len, footprint;
	/* How many members the group has, and how many are sent the same data. */
	uint32_t ranks, fanout;
	/* The sender has work of its own while the receiver pulls. */
	bool sender_is_busy;
	bool far, oversubscribed;
};

struct coll_protocol_rule coll_protocol_rule(enum coll_protocol forced);
/* Takes the `mover` lines of `rules`, which may be NULL, and logs where single copy is not used. */
void coll_protocol_override(struct coll_protocol_rule *rule, const struct coll_rules *rules);
/* Whether a message that lies in the heap is read in place. */
bool coll_protocol_views(const struct coll_protocol_rule *rule,
			 const struct coll_protocol_case *message);
/* Never COLL_PROTOCOL_AUTO. */
enum coll_protocol coll_protocol_choose(const struct coll_protocol_rule *rule,
					const struct coll_protocol_case *message);

#endif
