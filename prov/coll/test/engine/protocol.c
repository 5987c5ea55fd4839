/* SPDX-License-Identifier: BSD-2-Clause */
/* The rule that picks how a long message moves within a node. */
#include "engine/protocol.h"

#include <criterion/criterion.h>

static const struct coll_protocol_rule pulls = { .forced = COLL_PROTOCOL_AUTO,
						 .pull_above = COLL_MIB };
static const struct coll_protocol_rule streams = { .forced = COLL_PROTOCOL_AUTO,
						   .streams = true,
						   .pull_above = SIZE_MAX };
static const struct coll_protocol_case exchange = {
	.len = 64 * COLL_KIB, .footprint = COLL_MIB + 1, .fanout = 1, .sender_is_busy = true
};

Test(protocol, pulls_only_a_long_message_of_a_large_call_for_one_peer_from_a_busy_sender)
{
	struct coll_protocol_case others[] = { exchange, exchange, exchange, exchange };

	cr_assert_eq(coll_protocol_choose(&pulls, &exchange), COLL_PROTOCOL_PULL);
	others[0].len--;
	others[1].footprint--;
	others[2].fanout++;
	others[3].sender_is_busy = false;
	for (size_t i = 0; i < coll_countof(others); i++)
		cr_assert_eq(coll_protocol_choose(&pulls, &others[i]), COLL_PROTOCOL_COPY,
			     "case %zu", i);
}

Test(protocol, streams_only_to_a_far_reader_where_the_processor_gains_by_it)
{
	struct coll_protocol_case far = { .len = 4 * COLL_KIB, .fanout = 1, .far = true };
	struct coll_protocol_case waiting = { .len = 32 * COLL_KIB,
					      .fanout = 1,
					      .oversubscribed = true };

	cr_assert_eq(coll_protocol_choose(&streams, &far), COLL_PROTOCOL_STREAM);
	cr_assert_eq(coll_protocol_choose(&streams, &waiting), COLL_PROTOCOL_COPY);
	cr_assert_eq(coll_protocol_choose(&pulls, &far), COLL_PROTOCOL_COPY);
	cr_assert_eq(coll_protocol_choose(&pulls, &waiting), COLL_PROTOCOL_COPY);
	cr_assert_eq(coll_protocol_choose(&streams, &exchange), COLL_PROTOCOL_COPY);
}

Test(protocol, the_user_s_setting_comes_before_the_rule)
{
	for (enum coll_protocol forced = 0; forced < COLL_PROTOCOL_AUTO; forced++) {
		struct coll_protocol_rule rule = coll_protocol_rule(forced);

		cr_assert_eq(coll_protocol_choose(&rule, &exchange), forced);
		cr_assert_eq(
			coll_protocol_choose(&rule, &(struct coll_protocol_case){ .far = true }),
			forced);
	}
}
