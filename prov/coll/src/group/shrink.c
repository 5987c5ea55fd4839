/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Joins a group's survivors. The key is the lineage, how often it has been shrunk, and the list, so
 * only members with one list meet. Each attempt first spreads the names of the failed, and a member
 * that learns of another starts again, so lists only get shorter until they agree. Once a shrink
 * has ended for one member, it turns away the others' later attempts: no two lists can succeed.
 */
#include "group/join.h"

/* With the lineage they are no longer than a fault, which every slot has room for. */
#define NAMES_PER_MESSAGE (sizeof(struct coll_fault) / sizeof(uint64_t) - 1)

struct coll_lineage {
	uint64_t key;
	uint32_t shrinks;
	uint64_t last_attempt;
	UT_hash_handle hh;
};

static int note_excluded(struct coll_join *join, const struct coll_membership *from, uint32_t count)
{
	uint64_t *names =
		realloc(join->excluded, (join->excluded_count + count + 1) * sizeof(*names));

	if (!names)
		return -FI_ENOMEM;
	join->excluded = names;
	for (uint32_t rank = 0; rank < coll_group_size(&from->group); rank++) {
		if (from->group.members[rank].failed)
			names[join->excluded_count++] = from->addresses[rank].name;
	}
	return 0;
}

static void send_excluded(const struct coll_join *join, fi_addr_t addr)
{
	const struct coll_membership *membership = join->membership;
	uint64_t words[1 + NAMES_PER_MESSAGE] = { membership->lineage };

	for (size_t first = 0; first < join->excluded_count; first += NAMES_PER_MESSAGE) {
		size_t count = MIN(NAMES_PER_MESSAGE, join->excluded_count - first);
		struct coll_join_hdr hdr = { .id = membership->id,
					     .kind = COLL_JOIN_FAILED,
					     .round = join->shrink,
					     .len = (1 + count) * sizeof(*words) };

		memcpy(words + 1, join->excluded + first, count * sizeof(*words));
		coll_channel_notify(membership->ctx, addr, hdr, words, false);
	}
}

static void spread_excluded(const struct coll_join *join)
{
	const struct coll_membership *membership = join->membership;
	uint32_t cursor = 0, rank;

	while (coll_fault_next_hearer(coll_group_size(&membership->group),
				      coll_group_rank(&membership->group), false, &cursor, &rank))
		send_excluded(join, membership->addresses[rank].addr);
}

int coll_shrink_attempt(struct coll_membership *membership, struct coll_join *join,
			const struct coll_membership *from)
{
	struct coll_member_address *addresses =
		malloc(coll_group_size(&from->group) * sizeof(*addresses));
	uint32_t size = 0;
	int ret;

	for (uint32_t rank = 0; addresses && rank < coll_group_size(&from->group); rank++) {
		if (!from->group.members[rank].failed)
			addresses[size++] = from->addresses[rank];
	}
	if (!addresses || note_excluded(join, from, coll_group_size(&from->group) - size)) {
		free(addresses);
		return -FI_ENOMEM;
	}
	ret = coll_membership_assign(membership, addresses, size, from->group.timeout_ms);
	if (!ret)
		ret = coll_join_start(
			membership, join,
			coll_membership_key(membership, membership->lineage + join->shrink));
	if (ret)
		return ret;
	join->lineage->last_attempt = membership->id;
	spread_excluded(join);
	return 0;
}

int coll_shrink_start(struct coll_membership *membership, struct coll_join *join,
		      const struct coll_membership *parent)
{
	struct coll_lineage *lineage =
		COLL_HASH_FIND(membership->ctx->lineages, membership->lineage);
	int ret;

	if (!lineage)
		lineage = COLL_HASH_NEW(membership->ctx->lineages, membership->lineage);
	if (!lineage)
		return -FI_ENOMEM;
	join->lineage = lineage;
	join->shrink = lineage->shrinks + 1;
	ret = coll_shrink_attempt(membership, join, parent);
	lineage->shrinks += !ret;
	return ret;
}

void coll_shrink_cleanup(struct coll_context *ctx)
{
	COLL_HASH_FREE(ctx->lineages);
}

static bool is_named(const char *names, size_t len, uint64_t name)
{
	for (size_t at = 0; at + sizeof(name) <= len; at += sizeof(name)) {
		if (!memcmp(names + at, &name, sizeof(name)))
			return true;
	}
	return false;
}

static void hear_names(struct coll_membership *membership, const char *names, size_t len)
{
	struct coll_fault fault = { .cause = COLL_CAUSE_DEAD,
				    .reporter = coll_group_rank(&membership->group) };

	for (uint32_t rank = 0; rank < coll_group_size(&membership->group); rank++) {
		if (is_named(names, len, membership->addresses[rank].name)) {
			membership->group.members[rank].failed = true;
			coll_fault_add(&fault, rank);
		}
	}
	if (fault.count && membership->join)
		coll_join_fail(membership->join, &fault, false);
	else if (fault.count)
		coll_group_break(&membership->group, &fault, false);
}

void coll_shrink_hear(struct coll_context *ctx, const struct coll_join_hdr *hdr,
		      const void *payload)
{
	struct coll_lineage *lineage;
	uint64_t key;
	bool too_late;

	if (hdr->len < sizeof(key))
		return;
	memcpy(&key, payload, sizeof(key));
	lineage = COLL_HASH_FIND(ctx->lineages, key);
	too_late = lineage && hdr->round <= lineage->shrinks && hdr->id != lineage->last_attempt;
	coll_list_foreach (&ctx->groups, struct coll_membership, membership, entry) {
		if (membership->lineage != key)
			continue;
		hear_names(membership, (const char *) payload + sizeof(key),
			   hdr->len - sizeof(key));
		if (membership->id == hdr->id ||
		    (membership->join && membership->join->shrink == hdr->round &&
		     !membership->join->fail_by_ms))
			too_late = false;
	}
	if (too_late)
		coll_channel_reply(ctx, hdr, COLL_JOIN_ABORT,
				   &(struct coll_fault){ .cause = COLL_CAUSE_OVERTAKEN });
}
