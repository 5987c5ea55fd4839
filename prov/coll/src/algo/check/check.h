/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The plan checker runs all members' plans on symbols. It shows that they are well formed, that
 * their edges cover every hazard, that messages pair up with equal lengths, that nothing deadlocks
 * without buffering or stalls in program order, and that every result is the right expression.
 * Expressions and sets of inputs are compared by 64-bit hashes. Time and memory follow the blocks
 * and items of all members, which for many algorithms is the square of the group's size.
 */
#ifndef COLL_CHECK_H
#define COLL_CHECK_H

#include "algo/algo.h"

/* One collective, as all of its members see it. */
struct coll_check {
	enum fi_coll_kind kind;
	uint32_t size, root;
	bool commutative, reproducible, split;
	/* By rank. in_place may be NULL if no member is. */
	const bool *in_place;
	struct coll_plan **plans;
};

/*
 * Builds every member's plan for a choice. The shape's rank and the call's in_place are ignored.
 * Fails only for memory. Whatever the outcome, call coll_check_cleanup().
 */
int coll_check_init(struct coll_check *check, const struct coll_shape *shape,
		    const struct coll_call *call, const struct coll_choice *choice,
		    const bool *in_place);
void coll_check_cleanup(struct coll_check *check);

/* Returns 0, -FI_ENOMEM, or -FI_EINVAL with "rank N, item I: reason" or "rank N: reason". */
int coll_check_run(const struct coll_check *check, char *error, size_t error_size);

#endif
