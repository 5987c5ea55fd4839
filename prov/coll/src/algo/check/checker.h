/* SPDX-License-Identifier: BSD-2-Clause */
/* What the checker's passes share. Each returns false once it has set the checker's status. */
#ifndef COLL_CHECKER_H
#define COLL_CHECKER_H

#include "algo/check/check.h"
#include "algo/kinds.h"
#include "base/text.h"

/* An item of some member's plan. */
struct coll_item_id {
	uint32_t rank, item;
};

struct coll_checker {
	const struct coll_check *check;
	uint32_t input_blocks, result_blocks;
	/* All members' items are numbered in one series, a member's from first[rank] on. */
	size_t *first, item_count;
	/* Every item, in an order that can happen; a send just before its receive. */
	struct coll_item_id *order;
	struct coll_text error;
	int status;
};

/* The item may be COLL_NO_ITEM. */
bool coll_check_fail(struct coll_checker *checker, struct coll_item_id id, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Zeroed memory, or NULL with the status set. */
void *coll_check_alloc(struct coll_checker *checker, size_t count, size_t size);

/* memory.c. A member's blocks are numbered as cells; blocks in the same place get the same one. */
bool coll_check_reads_input(const struct coll_checker *checker, uint32_t rank);
bool coll_check_gets_result(const struct coll_checker *checker, uint32_t rank);
size_t coll_check_cell_count(const struct coll_checker *checker, uint32_t rank);
size_t coll_check_cell(const struct coll_checker *checker, uint32_t rank, struct coll_range range);
/* Whether two ranges have the same length, block by block, for any count. */
bool coll_check_same_length(const struct coll_checker *checker, uint32_t rank_a,
			    struct coll_range a, uint32_t rank_b, struct coll_range b);

/* The passes, in the order in which they run. Each relies on those before. */
bool coll_check_form(struct coll_checker *checker, uint32_t rank);
bool coll_check_hazards(struct coll_checker *checker, uint32_t rank);
/* Fills in the checker's order. */
bool coll_check_schedule(struct coll_checker *checker);
bool coll_check_in_order(struct coll_checker *checker);
/* One or the other. */
bool coll_check_values(struct coll_checker *checker);
bool coll_check_barrier(struct coll_checker *checker);

static inline const struct coll_item *coll_item_of(const struct coll_checker *checker,
						   struct coll_item_id id)
{
	return &checker->check->plans[id.rank]->items[id.item];
}

#endif
