/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Checks that wherever two items touch a block and one of them writes it, a path of edges leads
 * from the earlier to the later. Then every order of running gives what program order gives.
 * It shares no code with the inference of edges, and goes block by block in both directions: each
 * access must follow the write before it, and precede the write after it.
 */
#include "algo/check/checker.h"

#include <stdlib.h>

/* Items are stored plus one, so that zeroed memory means none. */
struct sweep {
	struct coll_checker *checker;
	const struct coll_plan *plan;
	uint32_t rank;
	bool backwards;
	/* For each cell, the nearest write on the side already swept. */
	uint32_t *writers;
	/* For each item, the last search that reached it; and the search's stack. */
	uint32_t *visited, *stack;
	uint32_t search;
};

static int compare_items(const void *a, const void *b)
{
	return (int) (*(const uint32_t *) a - *(const uint32_t *) b);
}

static bool has_path(struct sweep *sweep, uint32_t from, uint32_t to)
{
	uint32_t depth = 0;

	sweep->search++;
	sweep->stack[depth++] = from;
	while (depth) {
		const struct coll_item *item = &sweep->plan->items[sweep->stack[--depth]];

		if (bsearch(&to, item->successors, item->successor_count, sizeof(to),
			    compare_items))
			return true;
		for (uint32_t i = 0; i < item->successor_count && item->successors[i] < to; i++) {
			if (sweep->visited[item->successors[i]] != sweep->search)
				sweep->stack[depth++] = item->successors[i];
			sweep->visited[item->successors[i]] = sweep->search;
		}
	}
	return false;
}

static bool check_access(struct sweep *sweep, uint32_t at, struct coll_range range)
{
	const struct coll_item *item = &sweep->plan->items[at];
	size_t first = coll_check_cell(sweep->checker, sweep->rank, range);
	struct coll_item_id id = { sweep->rank, at };

	for (size_t cell = first; cell < first + range.count; cell++) {
		uint32_t writer = sweep->writers[cell] - 1;

		if (!sweep->writers[cell] ||
		    (cell > first && sweep->writers[cell] == sweep->writers[cell - 1]))
			continue;
		if (!(sweep->backwards ? has_path(sweep, at, writer) : has_path(sweep, writer, at)))
			return coll_check_fail(sweep->checker, id,
					       "races with item %u: no edge orders them", writer);
		if (!sweep->backwards && item->kind == COLL_SEND && writer > item->first_twin)
			return coll_check_fail(sweep->checker, id,
					       "has a twin that sends other data");
	}
	return true;
}

static bool run_sweep(struct sweep *sweep, bool backwards)
{
	uint32_t count = sweep->plan->item_count;

	sweep->backwards = backwards;
	memset(sweep->writers, 0,
	       coll_check_cell_count(sweep->checker, sweep->rank) * sizeof(*sweep->writers));
	for (uint32_t i = 0; i < count; i++) {
		uint32_t at = backwards ? count - 1 - i : i;
		const struct coll_item *item = &sweep->plan->items[at];
		size_t first = coll_check_cell(sweep->checker, sweep->rank, item->dst);

		if (!check_access(sweep, at, item->src) || !check_access(sweep, at, item->right) ||
		    (!backwards && !check_access(sweep, at, item->dst)))
			return false;
		for (size_t cell = first; cell < first + item->dst.count; cell++)
			sweep->writers[cell] = at + 1;
	}
	return true;
}

bool coll_check_hazards(struct coll_checker *checker, uint32_t rank)
{
	const struct coll_plan *plan = checker->check->plans[rank];
	size_t cells = coll_check_cell_count(checker, rank);
	uint32_t *room = coll_check_alloc(checker, cells + 2 * plan->item_count, sizeof(*room));
	struct sweep sweep = { .checker = checker, .plan = plan, .rank = rank, .writers = room };
	bool ok;

	if (!room)
		return false;
	sweep.visited = room + cells;
	sweep.stack = sweep.visited + plan->item_count;
	ok = run_sweep(&sweep, false) && run_sweep(&sweep, true);
	free(room);
	return ok;
}
