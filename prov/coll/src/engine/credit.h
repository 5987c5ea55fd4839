/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Credit bounds the unexpected messages that one member can leave with another. Data that is sent
 * without a CTS spends it, and the receiver owes it back once it has used the data. Every header
 * returns the whole quarters that are owed. A sender that has run out sends an RTS, and the CTS
 * brings its credit too, so credit needs no messages of its own.
 */
#ifndef COLL_CREDIT_H
#define COLL_CREDIT_H

#include "engine/state.h"

/* Beyond its data. It keeps the unread messages fewer than a header has window numbers. */
#define COLL_CREDIT_PER_MESSAGE 2048
#define COLL_MOST_DUPLICATES_AHEAD 64

/*
 * Members in step have two messages unpaid, and up to a quarter of the credit more. At any size
 * there is enough for that with messages of 64 KiB.
 */
static inline uint32_t coll_credit_for(uint32_t members)
{
	return MIN(MAX(12 * COLL_MIB / members, 176 * COLL_KIB), 3 * COLL_MIB) & -4;
}

static COLL_HOT bool coll_credit_suffices(const struct coll_group *group,
					  const struct coll_member *member, size_t len)
{
	return member->spent + len + COLL_CREDIT_PER_MESSAGE <= group->credit;
}

static COLL_HOT void coll_credit_spend(struct coll_member *member, size_t len)
{
	member->spent += len + COLL_CREDIT_PER_MESSAGE;
}

static COLL_HOT void coll_credit_owe(struct coll_member *member, size_t len)
{
	member->owed += len + COLL_CREDIT_PER_MESSAGE;
}

static COLL_HOT bool coll_credit_is_due(const struct coll_group *group,
					const struct coll_member *member)
{
	return member->owed >= group->credit / 4;
}

/*
 * A duplicate is made and closed with no message, so a run of them would have credit without end.
 * Each therefore starts with what the last left unpaid, until a CTS shows that the peer has got
 * this far.
 */
static inline void coll_credit_inherit(struct coll_member *member, struct coll_member *parents)
{
	member->spent = member->inherited = parents->unpaid;
	parents->unpaid = 0;
}

static inline void coll_credit_return_to_parent(const struct coll_group *group,
						const struct coll_member *member,
						struct coll_member *parents)
{
	uint32_t toll =
		member->spent > member->inherited ? group->credit / COLL_MOST_DUPLICATES_AHEAD : 0;

	parents->unpaid = MIN(parents->unpaid + member->spent + toll, group->credit);
}

static inline void coll_credit_clear_inherited(struct coll_member *member)
{
	member->spent -= MIN(member->inherited, member->spent);
	member->inherited = 0;
}

/* The quarters for a header that is sure to be sent. */
static inline uint32_t coll_credit_repay(const struct coll_group *group, struct coll_member *member)
{
	uint32_t quarter = group->credit / 4;
	uint32_t quarters = coll_credit_is_due(group, member) ? MIN(member->owed / quarter, 4) : 0;

	member->owed -= quarters * quarter;
	return quarters;
}

static COLL_HOT void coll_credit_receive(const struct coll_group *group, struct coll_member *member,
					 const struct coll_hdr *hdr)
{
	if (coll_unlikely(coll_hdr_credit(hdr)))
		member->spent -= MIN(coll_hdr_credit(hdr) * (group->credit / 4), member->spent);
}

#endif
