/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Runs all members' plans with no buffering: a send and its receive happen together, once both are
 * ready.
 */
#include "algo/check/checker.h"

#include <stdlib.h>

#define DONE UINT32_MAX

struct schedule {
	struct coll_checker *checker;
	/* How many items each still waits for, or DONE. */
	uint32_t *waits;
	/* How much of the checker's order is filled in. */
	size_t count;
};

static uint32_t *waits_of(const struct schedule *schedule, struct coll_item_id id)
{
	return &schedule->waits[schedule->checker->first[id.rank] + id.item];
}

static void finish(struct schedule *schedule, struct coll_item_id id)
{
	*waits_of(schedule, id) = DONE;
	schedule->checker->order[schedule->count++] = id;
}

/* Finishes an item that waits for nothing, unless it is a message whose other end still does. */
static bool start(struct schedule *schedule, struct coll_item_id id)
{
	struct coll_checker *checker = schedule->checker;
	const struct coll_item *item = coll_item_of(checker, id);
	struct coll_item_id other = { item->peer, 0 }, send, recv;
	bool sends = item->kind == COLL_SEND;

	if (*waits_of(schedule, id))
		return true;
	if (!coll_item_is_message(item)) {
		finish(schedule, id);
		return true;
	}
	other.item =
		coll_plan_find(checker->check->plans[other.rank], !sends, id.rank, item->ordinal);
	if (other.item == COLL_NO_ITEM)
		return coll_check_fail(checker, id, "has no matching %s on rank %u",
				       sends ? "receive" : "send", other.rank);
	if (*waits_of(schedule, other))
		return true;

	send = sends ? id : other;
	recv = sends ? other : id;
	if (!coll_check_same_length(checker, send.rank, coll_item_of(checker, send)->src, recv.rank,
				    coll_item_of(checker, recv)->dst))
		return coll_check_fail(checker, send,
				       "differs in length from its receive on rank %u", recv.rank);
	finish(schedule, send);
	finish(schedule, recv);
	return true;
}

static bool run(struct schedule *schedule)
{
	const struct coll_check *check = schedule->checker->check;

	for (uint32_t rank = 0; rank < check->size; rank++)
		memcpy(&schedule->waits[schedule->checker->first[rank]], check->plans[rank]->waits,
		       check->plans[rank]->item_count * sizeof(uint32_t));
	for (uint32_t rank = 0; rank < check->size; rank++)
		for (uint32_t i = 0; i < check->plans[rank]->root_count; i++)
			if (!start(schedule,
				   (struct coll_item_id){ rank, check->plans[rank]->roots[i] }))
				return false;

	for (size_t done = 0; done < schedule->count; done++) {
		struct coll_item_id id = schedule->checker->order[done];
		const struct coll_item *item = coll_item_of(schedule->checker, id);

		for (uint32_t i = 0; i < item->successor_count; i++) {
			id.item = item->successors[i];
			--*waits_of(schedule, id);
			if (!start(schedule, id))
				return false;
		}
	}
	return true;
}

static bool all_finished(const struct schedule *schedule)
{
	struct coll_checker *checker = schedule->checker;

	for (struct coll_item_id id = { 0 }; id.rank < checker->check->size; id.rank++) {
		const struct coll_plan *plan = checker->check->plans[id.rank];

		for (id.item = 0; id.item < plan->item_count; id.item++)
			if (*waits_of(schedule, id) != DONE)
				return coll_check_fail(checker, id,
						       "deadlocks, waiting for rank %u",
						       plan->items[id.item].peer);
	}
	return true;
}

bool coll_check_schedule(struct coll_checker *checker)
{
	struct schedule schedule = {
		.checker = checker,
		.waits = coll_check_alloc(checker, checker->item_count, sizeof(uint32_t)),
	};
	bool ok = schedule.waits && run(&schedule) && all_finished(&schedule);

	free(schedule.waits);
	return ok;
}
