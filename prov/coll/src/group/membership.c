/* SPDX-License-Identifier: BSD-2-Clause */
/* A group's roster and segment, and the report of its making. */
#include "group/membership.h"

#include "engine/explain.h"
#include "engine/failure.h"
#include "engine/group.h"
#include "engine/report.h"
#include "group/channel.h"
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

void coll_membership_report(struct coll_membership *membership, const struct coll_fault *fault,
			    const struct coll_membership *parent)
{
	struct coll_error error;

	membership->joined = !fault;
	if (fault) {
		coll_explain(&error, &(parent ?: membership)->group, fault);
		COLL_WARN(FI_LOG_EP_CTRL, "rank %u: a join failed: %s",
			  coll_group_rank(&membership->group), error.text);
		if (fault->cause == COLL_CAUSE_SETTINGS || fault->cause == COLL_CAUSE_VERSION)
			coll_alert("a join failed: %s", error.text);
		if (!parent)
			coll_group_break(&membership->group, fault, false);
	} else {
		coll_report_name(membership->ctx->engine.report, membership->id,
				 &membership->group);
	}
	membership->ctx->join_ended(membership, fault ? &error : NULL);
}

void coll_membership_identify(struct coll_text *text, const struct coll_group *group, uint32_t rank)
{
	const struct coll_membership *membership =
		coll_container(group, struct coll_membership, group);
	const struct coll_member_address *member = &membership->roster->members[rank];
	char address[128];

	coll_name_text((struct coll_text[]){ coll_text_in(address, sizeof(address)) },
		       membership->ctx->directory, member->contact->address);
	if (member->pid)
		coll_text_add(text, "; rank %u is pid %u on %s", rank, member->pid,
			      member->contact->host);
	else if (*address)
		coll_text_add(text, "; rank %u is at %s", rank, address);
}

void coll_membership_tell_aside(struct coll_group *group, uint32_t rank, const struct coll_hdr *hdr,
				const struct coll_fault *fault)
{
	struct coll_membership *membership = coll_membership_of(group);
	const struct coll_member_address *member = &membership->roster->members[rank];
	struct coll_join_news news = { *hdr, *fault };

	coll_channel_notify(membership->ctx, member->addr,
			    (struct coll_join_hdr){ .key = member->incarnation,
						    .kind = COLL_JOIN_NEWS,
						    .len = sizeof(news) },
			    &news, true);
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
	membership->roster = NULL;
}
