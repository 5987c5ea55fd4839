/* SPDX-License-Identifier: BSD-2-Clause */
/* A group's roster and segment, and the report of its making. */
#include "group/membership.h"

#include "engine/failure.h"
#include "engine/group.h"
#include "transport/shm/segment.h"

static int open_group(struct coll_membership *membership, const struct coll_roster *roster)
{
	struct coll_group *group = &membership->group;
	int ret;

	if (membership->roster)
		return membership->split ? coll_group_resize(group, roster->size, roster->own_rank)
					 : coll_group_reopen(group, roster->size, roster->own_rank);
	ret = coll_group_open(group, &membership->ctx->engine, roster->size, roster->own_rank);
	if (!ret)
		coll_list_append(&membership->ctx->groups, &membership->entry);
	return ret;
}

int coll_membership_assign(struct coll_membership *membership, struct coll_roster *roster)
{
	int ret = roster ? 0 : -FI_ENOMEM;

	if (!ret && roster->own_rank == COLL_NO_RANK)
		ret = coll_roster_seal(roster, membership->ctx->name);
	if (!ret)
		ret = open_group(membership, roster);
	coll_roster_release(ret ? roster : membership->roster);
	if (!ret)
		membership->roster = roster;
	return ret;
}

void coll_membership_report(struct coll_membership *membership, const struct coll_fault *fault)
{
	char text[COLL_FAULT_TEXT];

	membership->joined = !fault;
	if (fault) {
		coll_fault_text(fault, text);
		COLL_WARN(FI_LOG_EP_CTRL, "rank %u: a join failed: %s",
			  coll_group_rank(&membership->group), text);
		if (fault->cause == COLL_CAUSE_SETTINGS || fault->cause == COLL_CAUSE_VERSION)
			coll_alert("a join failed: %s", text);
		/* A split's fault names the parent's ranks, and a duplicate is broken already. */
		if (!membership->split_at.origin)
			coll_group_break(&membership->group, fault, false);
	}
	membership->ctx->join_ended(membership, fault);
}

void coll_membership_release(struct coll_membership *membership)
{
	if (!membership->roster)
		return;
	coll_group_close(&membership->group);
	coll_roster_release(membership->roster);
	coll_list_remove(&membership->entry);
	if (membership->segment)
		coll_segment_release(membership->segment);
}
