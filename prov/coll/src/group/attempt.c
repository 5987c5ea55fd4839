/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps an attempt's first fault, and names the attempt in messages. */
#include "group/attempt.h"

void coll_attempt_fail(struct coll_join *join, const struct coll_fault *fault, bool found_here)
{
	for (uint32_t i = 0; coll_fault_blames(fault) && i < fault->count; i++) {
		join->membership->group.members[fault->ranks[i]].failed = true;
		/* The next join gives a new process the time to start there. */
		join->membership->roster->members[fault->ranks[i]].contact->seen = false;
	}
	if (join->fault.cause)
		return;
	join->fault = *fault;
	join->found_here = found_here;
}

void coll_attempt_fail_on(struct coll_join *join, int err, uint32_t rank)
{
	struct coll_fault fault =
		coll_fault_from_error(err, coll_group_rank(&join->membership->group), rank);

	coll_attempt_fail(join, &fault, true);
}

void coll_attempt_hear(struct coll_join *join, const struct coll_fault *fault)
{
	if (coll_fault_valid(fault, coll_group_size(&join->membership->group)))
		coll_attempt_fail(join, fault, false);
	else
		coll_attempt_fail(join, &(struct coll_fault){ .cause = COLL_CAUSE_MALFORMED },
				  true);
}

struct coll_join *coll_attempt_first(const struct coll_ledger *ledger)
{
	return coll_list_empty(&ledger->joins)
		       ? NULL
		       : coll_list_first(&ledger->joins, struct coll_join, queued);
}

struct coll_join_hdr coll_attempt_header(const struct coll_membership *membership,
					 enum coll_join_kind kind, uint32_t to)
{
	struct coll_join_hdr hdr = { .key = membership->key,
				     .kind = kind,
				     .rank = coll_group_rank(&membership->group),
				     .mark.handle = membership->group.handle };

	if (membership->join && membership->join->ledger)
		coll_ledger_stamp(membership->join->ledger, to, &hdr);
	return hdr;
}
