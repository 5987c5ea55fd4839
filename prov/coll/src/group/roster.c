/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes, checks and searches rosters. */
#include "group/roster.h"

struct coll_roster *coll_roster_create(size_t room)
{
	struct coll_roster *roster = malloc(sizeof(*roster) + room * sizeof(*roster->members));

	if (roster)
		*roster = (struct coll_roster){ .refs = 1, .own_rank = COLL_NO_RANK };
	return roster;
}

void coll_roster_append(struct coll_roster *roster, struct coll_contact *contact)
{
	roster->members[roster->size++] =
		(struct coll_member_address){ .addr = contact->key, .contact = contact };
	contact->rosters++;
}

void coll_roster_inherit(struct coll_roster *roster, const struct coll_roster *parent,
			 uint32_t rank)
{
	roster->members[roster->size] = parent->members[rank];
	roster->members[roster->size++].parent_rank = rank;
	parent->members[rank].contact->rosters++;
}

struct sort_item {
	uint64_t value;
	uint32_t rank;
};

static int by_value(const void *left, const void *right)
{
	const struct sort_item *a = left, *b = right;

	return (a->value > b->value) - (a->value < b->value);
}

static int check_names(struct coll_roster *roster, struct sort_item *items, uint64_t own_name)
{
	for (uint32_t rank = 0; rank < roster->size; rank++) {
		items[rank] = (struct sort_item){ roster->members[rank].contact->name, rank };
		if (items[rank].value == own_name)
			roster->own_rank = rank;
	}
	if (roster->own_rank == COLL_NO_RANK)
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL, "only a member of a set may join it");
	qsort(items, roster->size, sizeof(*items), by_value);
	for (uint32_t i = 1; i < roster->size; i++) {
		if (items[i - 1].value == items[i].value)
			return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL,
					   "ranks %u and %u are the same endpoint",
					   items[i - 1].rank, items[i].rank);
	}
	return 0;
}

int coll_roster_seal(struct coll_roster *roster, uint64_t own_name)
{
	struct sort_item *items = malloc((roster->size + 1) * sizeof(*items));
	int ret = items ? check_names(roster, items, own_name) : -FI_ENOMEM;

	if (!ret) {
		for (uint32_t rank = 0; rank < roster->size; rank++)
			items[rank] = (struct sort_item){ roster->members[rank].addr, rank };
		qsort(items, roster->size, sizeof(*items), by_value);
		for (uint32_t i = 0; i < roster->size; i++)
			roster->members[i].sorted = items[i].rank;
	}
	free(items);
	return ret;
}

void coll_roster_release(struct coll_roster *roster)
{
	if (!roster || --roster->refs)
		return;
	for (uint32_t rank = 0; rank < roster->size; rank++)
		roster->members[rank].contact->rosters--;
	free(roster);
}

uint64_t coll_roster_digest(const struct coll_roster *roster, uint64_t seed)
{
	for (uint32_t rank = 0; rank < roster->size; rank++)
		seed = coll_hash(&roster->members[rank].contact->name, sizeof(uint64_t), seed);
	return seed;
}

uint32_t coll_roster_rank_of_name(const struct coll_roster *roster, uint64_t name)
{
	for (uint32_t rank = 0; rank < roster->size; rank++) {
		if (roster->members[rank].contact->name == name)
			return rank;
	}
	return COLL_NO_RANK;
}

uint32_t coll_roster_search(const struct coll_roster *roster, fi_addr_t addr)
{
	uint32_t low = 0, high = roster->size;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2, rank = roster->members[middle].sorted;

		if (roster->members[rank].addr == addr)
			return rank;
		if (roster->members[rank].addr < addr)
			low = middle + 1;
		else
			high = middle;
	}
	return COLL_NO_RANK;
}
