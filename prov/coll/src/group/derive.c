/* SPDX-License-Identifier: BSD-2-Clause */
/* What a child inherits; and duplicates, which need nothing more. */
#include "group/derive.h"

#include "engine/executor.h"
#include "engine/failure.h"
#include "engine/group.h"
#include "group/membership.h"
#include "transport/shm/segment.h"

int coll_derive_open(struct coll_membership *membership, const struct coll_membership *parent,
		     struct coll_roster *roster)
{
	int ret;

	membership->ctx = parent->ctx;
	membership->reproducible = parent->reproducible;
	ret = coll_membership_assign(membership, roster);
	if (!ret)
		membership->group.timeout_ms = parent->group.timeout_ms;
	return ret;
}

static uint32_t parent_rank_in(const void *roster, uint32_t rank)
{
	return ((const struct coll_roster *) roster)->members[rank].parent_rank;
}

int coll_derive_start(struct coll_membership *membership, const struct coll_membership *parent,
		      uint64_t serial, bool oversubscribed)
{
	struct coll_group *group = &membership->group;
	struct coll_shape shape;
	int ret = coll_shape_derive(&shape, &parent->group.chooser.shape, coll_group_size(group),
				    coll_group_rank(group),
				    membership->roster == parent->roster ? NULL : parent_rank_in,
				    membership->roster);

	shape.oversubscribed = oversubscribed;
	if (!ret)
		coll_group_start(group, &shape);
	membership->id = membership->lineage.id = coll_hash(&serial, sizeof(serial), parent->id);
	membership->group.label = (uint32_t) membership->id;
	membership->segment = parent->segment;
	if (membership->segment)
		coll_segment_hold(membership->segment);
	return ret;
}

static struct coll_roster *select_members(struct coll_roster *parent, const int *ranks,
					  uint32_t count)
{
	struct coll_roster *roster = ranks ? coll_roster_create(count) : parent;

	parent->refs += !ranks;
	for (uint32_t i = 0; ranks && roster && i < count; i++)
		coll_roster_inherit(roster, parent, ranks[i]);
	return roster;
}

int coll_derive_subset(struct coll_membership *membership, struct coll_membership *parent,
		       const int *ranks, uint32_t count, uint64_t name)
{
	struct coll_group *group = &membership->group;
	int ret =
		coll_derive_open(membership, parent, select_members(parent->roster, ranks, count));

	if (ret)
		return ret;
	for (uint32_t rank = 0; rank < coll_group_size(group); rank++) {
		const struct coll_member *old =
			&parent->group.members[ranks ? (uint32_t) ranks[rank] : rank];

		group->members[rank] =
			(struct coll_member){ .peer = old->peer, .failed = old->failed };
	}
	name = coll_hash(ranks ? (const void *) ranks : "", ranks ? count * sizeof(*ranks) : 0,
			 name);
	membership->key = coll_hash(&name, sizeof(name), parent->id);
	ret = coll_group_name(group, membership->key)
		      ?: coll_derive_start(membership, parent, name,
					   parent->group.chooser.shape.oversubscribed);
	if (ret)
		coll_membership_release(membership);
	membership->joined = !ret;
	coll_executor_run_all(&parent->ctx->engine);
	return ret;
}

static int make_duplicate(struct coll_membership *membership, struct coll_membership *parent)
{
	int ret;

	parent->roster->refs++;
	ret = coll_derive_open(membership, parent, parent->roster);
	if (ret) {
		coll_group_skip_duplicate(&parent->group);
		return ret;
	}
	/* Members that are still making the parent may yet fail to, and so to make this one. */
	membership->key = parent->key;
	membership->split_at = parent->split_at;
	ret = coll_group_make_duplicate(&membership->group, &parent->group);
	if (ret) {
		coll_group_skip_duplicate(&parent->group);
		coll_membership_release(membership);
	}
	return ret;
}

int coll_derive_duplicate(struct coll_membership *membership, struct coll_membership *parent)
{
	struct coll_group *group;
	int ret;

	coll_group_take_abort(&parent->group);
	if (!membership) {
		coll_group_skip_duplicate(&parent->group);
		return -FI_ENOMEM;
	}
	ret = make_duplicate(membership, parent);
	if (ret)
		return ret;
	group = &membership->group;
	ret = coll_derive_start(membership, parent, group->path,
				parent->group.chooser.shape.oversubscribed);
	if (ret)
		coll_group_fail(group, group->seq, ret, coll_group_rank(group));
	coll_membership_report(membership,
			       ret || coll_group_is_broken(&parent->group) ? &group->fault : NULL,
			       NULL);
	coll_executor_run_all(group->engine);
	return 0;
}
