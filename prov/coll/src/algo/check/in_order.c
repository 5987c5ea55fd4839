/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Runs each member's items strictly in program order, with sends buffered, as the engine's express
 * lane does. A plan that stops here still finishes as a DAG, but only once the lane has stalled.
 */
#include "algo/check/checker.h"

#include <stdlib.h>

struct member {
	/* Its first item that has not run. */
	uint32_t next;
	/* That item is a receive whose send has not run. */
	bool blocked;
};

struct lane {
	struct coll_plan *const *plans;
	struct member *members;
	/* A stack of the members that may be able to go on, each at most once. */
	uint32_t *ready, ready_count;
};

static bool has_arrived(const struct lane *lane, uint32_t rank, const struct coll_item *recv)
{
	return coll_plan_find(lane->plans[recv->peer], true, rank, recv->ordinal) <
	       lane->members[recv->peer].next;
}

static void advance(struct lane *lane, uint32_t rank)
{
	struct member *member = &lane->members[rank];

	for (; member->next < lane->plans[rank]->item_count; member->next++) {
		const struct coll_item *item = &lane->plans[rank]->items[member->next];

		member->blocked = coll_item_receives(item) && !has_arrived(lane, rank, item);
		if (member->blocked)
			return;
		if (item->kind == COLL_SEND && lane->members[item->peer].blocked) {
			lane->members[item->peer].blocked = false;
			lane->ready[lane->ready_count++] = item->peer;
		}
	}
}

bool coll_check_in_order(struct coll_checker *checker)
{
	uint32_t size = checker->check->size;
	struct lane lane = {
		.plans = checker->check->plans,
		.members = coll_check_alloc(checker, size, sizeof(struct member)),
		.ready = coll_check_alloc(checker, size, sizeof(uint32_t)),
	};
	bool ok = lane.members && lane.ready;

	for (uint32_t rank = 0; ok && rank < size; rank++) {
		advance(&lane, rank);
		while (lane.ready_count)
			advance(&lane, lane.ready[--lane.ready_count]);
	}
	for (uint32_t rank = 0; ok && rank < size; rank++)
		if (lane.members[rank].blocked)
			ok = coll_check_fail(
				checker, (struct coll_item_id){ rank, lane.members[rank].next },
				"stalls in program order: list a step's sends before its receives");
	free(lane.members);
	free(lane.ready);
	return ok;
}
