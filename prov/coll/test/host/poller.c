/* SPDX-License-Identifier: BSD-2-Clause */
/* What the reader of a CQ that several endpoints share makes of their states. */
#include "provider/progress/poller.h"

#include <criterion/criterion.h>

#define ENDPOINTS 3

static struct coll_collective_ep endpoints[ENDPOINTS];
static void *bound[ENDPOINTS] = { &endpoints[0], &endpoints[1], &endpoints[2] };

static bool reader_yields(void)
{
	struct coll_poller poller = { .endpoints = { bound, ENDPOINTS } };
	struct coll_survey survey = coll_poller_survey(&poller);

	return coll_poller_should_yield(&poller, &survey);
}

Test(poller, a_reader_yields_while_any_endpoint_joins_though_later_ones_do_not)
{
	cr_assert_not(reader_yields());
	for (int i = 0; i < ENDPOINTS; i++) {
		endpoints[i].ctx.pending = 1;
		cr_assert(reader_yields(), "the join of endpoint %d is forgotten", i);
		endpoints[i].ctx.pending = 0;
	}
}
