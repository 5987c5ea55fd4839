/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A group's members by rank, and the one way from an address or a name to a rank. Once joined
 * it never changes, so duplicates share their parent's.
 */
#ifndef COLL_GROUP_ROSTER_H
#define COLL_GROUP_ROSTER_H

#include "group/directory.h"

#define COLL_NO_RANK UINT32_MAX

struct coll_member_address {
	fi_addr_t addr;
	struct coll_contact *contact;
	/* The process that is the member, once it has joined. A later one may have its address. */
	uint32_t incarnation, pid;
	/* In a group that a split made, its rank in the parent. */
	uint32_t parent_rank;
	/* Read down the roster, these are the ranks in the order of their addresses. */
	uint32_t sorted;
};

struct coll_roster {
	uint32_t refs, size, own_rank;
	struct coll_member_address members[];
};

/* Empty, with room for so many members; or NULL. */
struct coll_roster *coll_roster_create(size_t room);
void coll_roster_append(struct coll_roster *roster, struct coll_contact *contact);
/* Appends the member that has this rank in another. */
void coll_roster_inherit(struct coll_roster *roster, const struct coll_roster *parent,
			 uint32_t rank);
/* After the last member. Refuses one that lacks this endpoint, or has any endpoint twice. */
int coll_roster_seal(struct coll_roster *roster, uint64_t own_name);
/* It may be NULL. */
void coll_roster_release(struct coll_roster *roster);
uint64_t coll_roster_digest(const struct coll_roster *roster, uint64_t seed);
/* Slow, for failures: one name may have several addresses. COLL_NO_RANK if it is no member. */
uint32_t coll_roster_rank_of_name(const struct coll_roster *roster, uint64_t name);
uint32_t coll_roster_search(const struct coll_roster *roster, fi_addr_t addr);

/* COLL_NO_RANK if it is no member. */
static inline uint32_t coll_roster_rank(const struct coll_roster *roster, fi_addr_t addr)
{
	if (coll_likely(addr < roster->size && roster->members[addr].addr == addr))
		return addr;
	return coll_roster_search(roster, addr);
}

#endif
