/* SPDX-License-Identifier: BSD-2-Clause */
/* The rule. docs/architecture.md gives the measurements behind it. */
#include "engine/protocol.h"

#include "algo/select.h"
#include "base/cache.h"
#include "base/heap.h"

/* Below this, a system call and an answer cost more than a second copy. */
#define PULL_MIN (64 * COLL_KIB)
/* Below this, a turn on a core for the reader's answer costs more than a second copy. */
#define OVERSUBSCRIBED_VIEW_MIN (256 * COLL_KIB)
/* Streaming is the quicker way to a far peer up to so many times `view_above`. */
#define FAR_VIEW_FACTOR 8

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
		/* On AMD's processors that costs more than the copy that it saves. */
		.view_above = processor == COLL_AMD ? coll_core_cache_size() / 2 : 0,
		/* Another member needs as much of the cache, and the program and chunks the rest.
		 */
		.stream_results_above = shared_cache / 4 ?: SIZE_MAX,
	};
}

void coll_protocol_override(struct coll_protocol_rule *rule, const struct coll_rules *rules)
{
	rule->overrides = rules;
	if (rule->forced != COLL_PROTOCOL_AUTO)
		return;
	for (size_t i = 0; rules && i < rules->protocol_count; i++) {
		if (rules->protocols[i].protocol != COLL_PROTOCOL_PULL)
			COLL_INFO(FI_LOG_EP_CTRL,
				  "single copy is not used where line %u of the rules applies",
				  rules->protocols[i].line);
	}
	if (rule->pull_above == SIZE_MAX)
		COLL_INFO(FI_LOG_EP_CTRL,
			  "by default, single copy is not used: on this processor it does not pay");
	else
		COLL_INFO(FI_LOG_EP_CTRL,
			  "by default, single copy is not used below %zu bytes, or in calls of up "
			  "to %zu: there it does not pay",
			  PULL_MIN, rule->pull_above);
}

bool coll_protocol_views(const struct coll_protocol_rule *rule,
			 const struct coll_protocol_case *message)
{
	if (rule->forced != COLL_PROTOCOL_AUTO ||
	    message->len < (message->oversubscribed ? OVERSUBSCRIBED_VIEW_MIN : COLL_HEAP_LEAST))
		return false;
	if (rule->streams && message->far)
		return message->sender_is_busy &&
		       message->footprint > FAR_VIEW_FACTOR * rule->view_above;
	return message->footprint > rule->view_above;
}

enum coll_protocol coll_protocol_choose(const struct coll_protocol_rule *rule,
					const struct coll_protocol_case *message)
{
	if (rule->forced != COLL_PROTOCOL_AUTO)
		return rule->forced;
	for (size_t i = 0; rule->overrides && i < rule->overrides->protocol_count; i++) {
		const struct coll_protocol_line *line = &rule->overrides->protocols[i];

		if (coll_within(line->ranks, message->ranks) &&
		    coll_within(line->bytes, message->len))
			return line->protocol;
	}
	if (rule->streams && message->far)
		return COLL_PROTOCOL_STREAM;
	if (message->footprint > rule->pull_above && message->len >= PULL_MIN &&
	    message->fanout == 1 && message->sender_is_busy)
		return COLL_PROTOCOL_PULL;
	return COLL_PROTOCOL_COPY;
}
