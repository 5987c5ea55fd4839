/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks that one member's plan keeps the promises of plan.h, item by item. */
#include "algo/check/checker.h"

#include <stdlib.h>

/* How many blocks of a buffer the member may name. */
static uint32_t blocks_of(const struct coll_checker *checker, uint32_t rank, uint32_t buffer)
{
	const struct coll_check *check = checker->check;
	const struct coll_plan *plan = check->plans[rank];

	if (buffer == COLL_INPUT)
		return coll_check_reads_input(checker, rank) ? checker->input_blocks : 0;
	if (buffer >= COLL_SCRATCH)
		return buffer - COLL_SCRATCH < plan->scratch_lanes ? plan->scratch_width : 0;
	/* A broadcast's root, and rank 0 of an exclusive scan in place, read it but get nothing. */
	if (coll_check_gets_result(checker, rank) || check->kind == FI_COLL_BROADCAST ||
	    (check->kind == FI_COLL_EXSCAN && check->in_place && check->in_place[rank]))
		return checker->result_blocks;
	return 0;
}

static bool check_range(struct coll_checker *checker, struct coll_item_id id,
			struct coll_range range, bool used)
{
	if (!used || checker->check->kind == FI_COLL_BARRIER)
		return !range.count || coll_check_fail(checker, id, "has a range too many");
	if (!range.count)
		return coll_check_fail(checker, id, "has an empty range");
	if ((uint64_t) range.first + range.count > blocks_of(checker, id.rank, range.buffer))
		return coll_check_fail(checker, id, "names blocks that this member does not have");
	if (checker->check->split && range.count > 1)
		return coll_check_fail(checker, id, "names several blocks in a split plan");
	return true;
}

static bool check_operand(struct coll_checker *checker, struct coll_item_id id,
			  struct coll_range operand)
{
	const struct coll_item *item = coll_item_of(checker, id);
	size_t to = coll_check_cell(checker, id.rank, item->dst);
	size_t from = coll_check_cell(checker, id.rank, operand);

	if (!operand.count || !item->dst.count)
		return true;
	if (!coll_check_same_length(checker, id.rank, item->dst, id.rank, operand))
		return coll_check_fail(checker, id, "has operands of different lengths");
	if (to != from && to < from + operand.count && from < to + operand.count)
		return coll_check_fail(checker, id, "has operands that partly overlap");
	if (to == from && item->kind == COLL_COPY && !(item->flags & COLL_FINAL))
		return coll_check_fail(checker, id, "copies a range onto itself");
	return true;
}

static bool check_item(struct coll_checker *checker, struct coll_item_id id)
{
	const struct coll_item *item = coll_item_of(checker, id);
	bool reduces = item->kind == COLL_RECV_REDUCE || item->kind == COLL_REDUCE;

	if (!check_range(checker, id, item->dst, item->kind != COLL_SEND) ||
	    !check_range(checker, id, item->src, item->kind != COLL_RECV) ||
	    !check_range(checker, id, item->right, item->kind == COLL_REDUCE) ||
	    !check_operand(checker, id, item->src) || !check_operand(checker, id, item->right))
		return false;
	if (item->dst.count && item->dst.buffer < COLL_SCRATCH &&
	    (item->dst.buffer == COLL_INPUT || !coll_check_gets_result(checker, id.rank)))
		return coll_check_fail(checker, id, "writes to the input");
	if ((reduces || item->flags) && !coll_kind_is(checker->check->kind, COLL_KIND_REDUCES))
		return coll_check_fail(checker, id, "reduces in a collective with no operation");
	if ((item->flags & COLL_MESSAGE_LEFT && item->kind != COLL_RECV_REDUCE) ||
	    (item->flags & COLL_FINAL && !reduces && item->kind != COLL_COPY))
		return coll_check_fail(checker, id, "has a flag that its kind does not take");
	return true;
}

static bool check_message(struct coll_checker *checker, struct coll_item_id id)
{
	const struct coll_plan *plan = checker->check->plans[id.rank];
	const struct coll_item *item = coll_item_of(checker, id);
	bool send = item->kind == COLL_SEND;

	if (item->peer >= checker->check->size || item->peer == id.rank)
		return coll_check_fail(checker, id, "has a peer that is no other member");
	if (coll_plan_find(plan, send, item->peer, item->ordinal) != id.item)
		return coll_check_fail(checker, id, "is not where the index says");
	if (item->ordinal >= COLL_MAX_ORDINALS ||
	    (item->ordinal && coll_plan_find(plan, send, item->peer, item->ordinal - 1) > id.item))
		return coll_check_fail(checker, id, "has an ordinal out of program order");
	if (item->ordinal && coll_kind_is(checker->check->kind, COLL_KIND_UNSIZED) &&
	    coll_kind_is(checker->check->kind, COLL_KIND_RAGGED))
		return coll_check_fail(checker, id, "is a second message in a direct plan");
	return true;
}

/* What the other items say of an item. */
struct tally {
	uint32_t waits, twins;
};

static bool count_references(struct coll_checker *checker, struct coll_item_id id,
			     struct tally *tallies)
{
	const struct coll_plan *plan = checker->check->plans[id.rank];
	const struct coll_item *item = coll_item_of(checker, id);
	uint32_t previous = id.item;

	for (uint32_t i = 0; i < item->successor_count; previous = item->successors[i++]) {
		if (item->successors[i] <= previous || item->successors[i] >= plan->item_count)
			return coll_check_fail(checker, id, "has edges out of program order");
		tallies[item->successors[i]].waits++;
	}
	if (item->kind != COLL_SEND)
		return true;
	if (item->first_twin > id.item || plan->items[item->first_twin].kind != COLL_SEND ||
	    plan->items[item->first_twin].first_twin != item->first_twin ||
	    memcmp(&plan->items[item->first_twin].src, &item->src, sizeof(item->src)) != 0)
		return coll_check_fail(checker, id, "has a twin that sends other data");
	tallies[item->first_twin].twins++;
	return true;
}

static bool check_tallies(struct coll_checker *checker, uint32_t rank, const struct tally *tallies)
{
	const struct coll_plan *plan = checker->check->plans[rank];
	struct coll_item_id id = { rank, 0 }, whole = { rank, COLL_NO_ITEM };
	uint32_t roots = 0, sends = 0;

	for (; id.item < plan->item_count; id.item++) {
		const struct coll_item *item = &plan->items[id.item];

		if (plan->waits[id.item] != tallies[id.item].waits)
			return coll_check_fail(checker, id, "miscounts what it waits for");
		if (!plan->waits[id.item] &&
		    (roots == plan->root_count || plan->roots[roots++] != id.item))
			return coll_check_fail(checker, id, "is missing from the roots");
		if (item->kind == COLL_SEND && item->fanout != tallies[item->first_twin].twins)
			return coll_check_fail(checker, id, "miscounts its twins");
		sends += item->kind == COLL_SEND;
	}
	if (roots != plan->root_count)
		return coll_check_fail(checker, whole, "has too many roots");
	if (plan->only_sends != (sends && sends == plan->item_count))
		return coll_check_fail(checker, whole, "is wrong about whether it only sends");
	return true;
}

static bool check_sizes(struct coll_checker *checker, uint32_t rank)
{
	const struct coll_check *check = checker->check;
	struct coll_item_id whole = { rank, COLL_NO_ITEM };

	if (!check->plans[rank]->parts || check->plans[rank]->parts != check->plans[0]->parts)
		return coll_check_fail(checker, whole, "cuts the vector differently");
	if (check->plans[rank]->parts > 1 && !coll_kind_is(check->kind, COLL_KIND_VECTOR))
		return coll_check_fail(checker, whole, "is cut into parts, but has no vector");
	if (coll_kind_is(check->kind, COLL_KIND_UNSIZED) && check->plans[rank]->scratch_lanes)
		return coll_check_fail(checker, whole, "has scratch, but no length for its blocks");
	if (coll_kind_is(check->kind, COLL_KIND_RAGGED) && !check->split)
		return coll_check_fail(checker, whole,
				       "must be split, as its blocks may lie apart");
	return true;
}

bool coll_check_form(struct coll_checker *checker, uint32_t rank)
{
	const struct coll_plan *plan = checker->check->plans[rank];
	struct tally *tallies = coll_check_alloc(checker, plan->item_count, sizeof(*tallies));
	bool ok = tallies && check_sizes(checker, rank);

	for (struct coll_item_id id = { rank, 0 }; ok && id.item < plan->item_count; id.item++)
		ok = check_item(checker, id) &&
		     (!coll_item_is_message(&plan->items[id.item]) || check_message(checker, id)) &&
		     count_references(checker, id, tallies);
	ok = ok && check_tallies(checker, rank, tallies);
	free(tallies);
	return ok;
}
