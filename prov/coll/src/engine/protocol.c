/* SPDX-License-Identifier: BSD-2-Clause */
/* The rule. docs/architecture.md gives the measurements behind it. */
#include "engine/protocol.h"

#include "base/cache.h"

/* Below this, a system call and an answer cost more than a second copy. */
#define PULL_MIN (64 * COLL_KIB)
/* Below this, what waits for an oversubscribed reader is still in a cache. */
#define STREAM_MIN (32 * COLL_KIB)

struct coll_protocol_rule coll_protocol_rule(enum coll_protocol forced)
{
	enum coll_processor processor = coll_processor();
	size_t shared_cache = processor == COLL_AMD ? coll_cache_size() : 0;
	size_t core_cache = processor == COLL_OTHER_PROCESSOR ? coll_core_cache_size() : 0;

	return (struct coll_protocol_rule){
		.forced = forced,
		.streams = processor == COLL_AMD,
		/* While buffers fit a core's cache, the caller pays to take pulled lines back. */
		.pull_above = core_cache ?: SIZE_MAX,
		/* Another member may need as much of the cache. */
		.stream_results_above = shared_cache / 2 ?: SIZE_MAX,
	};
}

enum coll_protocol coll_protocol_choose(const struct coll_protocol_rule *rule,
					const struct coll_protocol_case *message)
{
	if (rule->forced != COLL_PROTOCOL_AUTO)
		return rule->forced;
	if (rule->streams &&
	    (message->far || (message->oversubscribed && message->len >= STREAM_MIN)))
		return COLL_PROTOCOL_STREAM;
	if (message->footprint > rule->pull_above && message->len >= PULL_MIN &&
	    message->fanout == 1 && message->sender_is_busy)
		return COLL_PROTOCOL_PULL;
	return COLL_PROTOCOL_COPY;
}
