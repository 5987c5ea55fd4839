/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Joins a group's survivors. The key is the lineage, how often it has been shrunk, and the list, so
 * only members with one list match. Each attempt first spreads the names of the failed, and a
 * member that learns of another starts again, so lists only get shorter until they agree. Once a
 * shrink has ended for one member, it turns away the others' later attempts: no two lists can
 * succeed.
 */
#include "group/shrink.h"

#include "engine/failure.h"
#include "group/channel.h"
#include "group/join.h"

/* With the lineage they are no longer than a fault, which every slot has room for. */
#define NAMES_PER_MESSAGE (sizeof(struct coll_fault) / sizeof(uint64_t) - 1)

static int note_excluded(struct coll_join *join, const struct coll_membership *from, uint32_t count)
{
	uint64_t *names =
		realloc(join->excluded, (join->excluded_count + count + 1) * sizeof(*names));

	if (!names)
		return -FI_ENOMEM;
	join->excluded = names;
	join->excludes_silent |= from->group.fault.cause == COLL_CAUSE_SILENT ||
				 join->fault.cause == COLL_CAUSE_SILENT;
	for (uint32_t rank = 0; rank < coll_group_size(&from->group); rank++) {
		if (from->group.members[rank].failed)
			names[join->excluded_count++] = from->roster->members[rank].contact->name;
	}
	return 0;
}

static void send_excluded(const struct coll_join *join, uint32_t to)
{
	const struct coll_membership *membership = join->membership;
	uint64_t words[1 + NAMES_PER_MESSAGE] = { membership->lineage.id };

	for (size_t first = 0; first < join->excluded_count; first += NAMES_PER_MESSAGE) {
		size_t count = MIN(NAMES_PER_MESSAGE, join->excluded_count - first);
		struct coll_join_hdr hdr = coll_attempt_header(membership, COLL_JOIN_FAILED, to);

		hdr.round = join->shrink;
		hdr.offset = join->excludes_silent;
		hdr.len = (1 + count) * sizeof(*words);
		memcpy(words + 1, join->excluded + first, count * sizeof(*words));
		coll_channel_notify(membership->ctx, membership->roster->members[to].addr, hdr,
				    words, false);
	}
}

static void spread_excluded(const struct coll_join *join)
{
	const struct coll_membership *membership = join->membership;
	uint32_t cursor = 0, rank;

	while (coll_fault_next_hearer(coll_group_size(&membership->group),
				      coll_group_rank(&membership->group), false, &cursor, &rank))
		send_excluded(join, rank);
}

/* Starts an attempt without the members of `from` that have failed. `from` may be the group. */
static int attempt(struct coll_join *join, const struct coll_membership *from)
{
	struct coll_membership *membership = join->membership;
	uint32_t size = coll_group_size(&from->group), timeout_ms = from->group.timeout_ms;
	struct coll_roster *roster = coll_roster_create(size);
	struct coll_lineage lineage = from->lineage;
	int ret;

	for (uint32_t rank = 0; roster && rank < size; rank++) {
		if (!from->group.members[rank].failed)
			coll_roster_inherit(roster, from->roster, rank);
	}
	if (!roster || note_excluded(join, from, size - roster->size)) {
		coll_roster_release(roster);
		return -FI_ENOMEM;
	}
	ret = coll_join_start(join, roster, lineage.id + join->shrink);
	if (ret)
		return ret;
	membership->group.timeout_ms = timeout_ms;
	lineage.shrinks = MAX(lineage.shrinks, join->shrink);
	lineage.last_attempt = membership->key;
	coll_list_foreach (&membership->ctx->groups, struct coll_membership, kin, entry) {
		if (kin == membership || kin->lineage.id == lineage.id)
			kin->lineage = lineage;
	}
	spread_excluded(join);
	return 0;
}

int coll_shrink(struct coll_membership *membership, const struct coll_membership *parent)
{
	int ret;

	if (parent->group.members[coll_group_rank(&parent->group)].failed)
		return COLL_REFUSE(FI_ETIMEDOUT, FI_LOG_EP_CTRL,
				   "the other members have taken this one for failed");
	membership->ctx = parent->ctx;
	membership->reproducible = parent->reproducible;
	if (!coll_join_create(membership))
		return -FI_ENOMEM;
	membership->join->shrink = parent->lineage.shrinks + 1;
	if (parent->group.fault.cause == COLL_CAUSE_CLOSED && parent->group.fault.count)
		membership->join->closer =
			parent->roster->members[*parent->group.fault.ranks].contact->name;
	ret = attempt(membership->join, parent);
	if (ret)
		coll_join_free(membership->join);
	return ret;
}

bool coll_shrink_retry(struct coll_join *join)
{
	struct coll_group *group = &join->membership->group;
	uint32_t rank = coll_group_rank(group);
	int ret;

	if (!join->shrink || !coll_fault_blames(&join->fault) || !join->fault.count)
		return false;
	if (group->members[rank].failed) {
		join->fault = coll_fault_about(COLL_CAUSE_EXCLUDED, rank, rank);
		return false;
	}
	ret = attempt(join, join->membership);
	if (ret)
		join->fault = coll_fault_from_error(ret, rank, rank);
	return !ret;
}

static void hear_names(struct coll_membership *membership, const char *names, size_t len,
		       enum coll_cause cause)
{
	struct coll_fault fault = { .cause = cause,
				    .reporter = coll_group_rank(&membership->group) };
	uint64_t name;

	for (size_t at = 0; at + sizeof(name) <= len; at += sizeof(name)) {
		uint32_t rank;

		memcpy(&name, names + at, sizeof(name));
		rank = coll_roster_rank_of_name(membership->roster, name);
		if (rank != COLL_NO_RANK) {
			membership->group.members[rank].failed = true;
			coll_fault_add(&fault, rank);
		}
	}
	if (fault.count && membership->join)
		coll_attempt_fail(membership->join, &fault, false);
	else if (fault.count)
		coll_group_break(&membership->group, &fault, false);
}

bool coll_shrink_is_out(const struct coll_context *ctx, const struct coll_join_hdr *probe,
			const void *payload)
{
	uint64_t id;

	memcpy(&id, payload, sizeof(id));
	coll_list_foreach (&ctx->groups, struct coll_membership, membership, entry) {
		if (membership->lineage.id == id)
			return false;
	}
	return probe->len == sizeof(id);
}

void coll_shrink_hear(struct coll_context *ctx, const struct coll_join_hdr *hdr,
		      const void *payload)
{
	bool ended = false, open = false;
	uint64_t id;

	if (hdr->len < sizeof(id))
		return;
	memcpy(&id, payload, sizeof(id));
	coll_list_foreach (&ctx->groups, struct coll_membership, membership, entry) {
		const struct coll_join *join = membership->join;

		if (membership->lineage.id != id)
			continue;
		hear_names(membership, (const char *) payload + sizeof(id), hdr->len - sizeof(id),
			   hdr->offset ? COLL_CAUSE_SILENT : COLL_CAUSE_DEAD);
		ended = hdr->round <= membership->lineage.shrinks &&
			hdr->key != membership->lineage.last_attempt;
		open |= membership->key == hdr->key ||
			(join && join->shrink == hdr->round && !join->fail_by_ms);
	}
	if (ended && !open)
		coll_channel_refuse(ctx, hdr,
				    &(struct coll_fault){ .cause = COLL_CAUSE_OVERTAKEN });
}
