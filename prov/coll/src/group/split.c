/* SPDX-License-Identifier: BSD-2-Clause */
/* Splits. One may fail for some members only, who then tell the rest. */
#include "group/split.h"

#include "engine/duplicate.h"
#include "engine/executor.h"
#include "engine/failure.h"
#include "engine/group.h"
#include "engine/post.h"
#include "group/derive.h"
#include "group/membership.h"

struct coll_split {
	struct coll_list entry;
	/* NULL once the split has ended; and once the child is closed, too. */
	struct coll_membership *parent, *child;
	struct coll_split_place place;
	/* The engine is done with the records. */
	bool gathered;
	struct coll_fault fault;
	struct coll_split_record own, records[];
};

static void gathered(struct coll_engine *engine, void *context, bool wants_completion,
		     const struct coll_error *error)
{
	struct coll_split *split = context;

	split->gathered = true;
	if (error)
		split->fault = error->fault;
}

static int open_alone(struct coll_membership *membership, const struct coll_membership *parent)
{
	uint32_t rank = coll_group_rank(&parent->group);
	struct coll_roster *roster = coll_roster_create(1);

	if (roster)
		coll_roster_inherit(roster, parent->roster, rank);
	return coll_derive_open(membership, parent, roster);
}

static int post(struct coll_split *split, int32_t color, int32_t key)
{
	struct coll_group *group = &split->parent->group;
	struct coll_desc desc = { .what = { FI_COLL_ALLGATHER, FI_UINT8, 0, 0 },
				  .input = &split->own,
				  .result = split->records,
				  .count = sizeof(split->own),
				  .context = split };

	split->own = (struct coll_split_record){ color, key, coll_group_rank(group),
						 split->child->group.handle,
						 group->engine->oversubscribed };
	split->place = (struct coll_split_place){ group->origin, group->path,
						  group->seq + group->outstanding };
	return coll_post_hidden(group, &desc, gathered);
}

int coll_split(struct coll_membership *membership, struct coll_membership *parent, int32_t color,
	       int32_t key)
{
	struct coll_group *group = &parent->group;
	struct coll_split *split;

	if (group->outstanding >= COLL_MAX_OUTSTANDING)
		return -FI_EAGAIN;
	split = calloc(1, sizeof(*split) + coll_group_size(group) * sizeof(*split->records));
	if (split && membership && !open_alone(membership, parent)) {
		split->parent = parent;
		split->child = membership;
		if (!post(split, color, key)) {
			membership->split = split;
			membership->split_at = split->place;
			membership->key =
				coll_hash(&split->place.seq, sizeof(uint32_t), parent->id);
			coll_list_append(&parent->ctx->splits, &split->entry);
			parent->ctx->pending++;
			return 0;
		}
		coll_membership_release(membership);
	}
	free(split);
	coll_group_fail(group, group->seq + group->outstanding, -FI_ENOMEM, coll_group_rank(group));
	coll_executor_run_all(group->engine);
	return -FI_ENOMEM;
}

int coll_duplicate(struct coll_membership *membership, struct coll_membership *parent)
{
	return coll_duplicate_next_path(&parent->group) ? coll_derive_duplicate(membership, parent)
							: coll_split(membership, parent, 0, 0);
}

static int by_key(const void *left, const void *right)
{
	const struct coll_split_record *a = left, *b = right;

	return (a->key > b->key) - (a->key < b->key) ?: (a->rank > b->rank) - (a->rank < b->rank);
}

/* Leaves only the child's records, in its order. Returns how many. */
static uint32_t select_members(struct coll_split *split)
{
	uint32_t size = 0;

	for (uint32_t rank = 0; rank < coll_group_size(&split->parent->group); rank++) {
		if (split->own.color < 0 ? rank != split->own.rank
					 : split->records[rank].color != split->own.color)
			continue;
		split->records[size] = split->records[rank];
		split->records[size++].rank = rank;
	}
	qsort(split->records, size, sizeof(*split->records), by_key);
	return size;
}

static int make_child(struct coll_split *split, uint32_t size)
{
	struct coll_membership *parent = split->parent, *child = split->child;
	const struct coll_split_record *records = split->records;
	struct coll_roster *roster = coll_roster_create(size);
	bool oversubscribed = false;

	for (uint32_t rank = 0; roster && rank < size; rank++)
		coll_roster_inherit(roster, parent->roster, records[rank].rank);
	if (coll_membership_assign(child, roster))
		return -FI_ENOMEM;
	for (uint32_t rank = 0; rank < size; rank++) {
		const struct coll_member *old = &parent->group.members[records[rank].rank];

		child->group.members[rank] = (struct coll_member){ .peer = old->peer,
								   .handle = records[rank].handle,
								   .failed = old->failed };
		oversubscribed |= records[rank].oversubscribed;
	}
	/* Above any path, and different for each split and each of its children. */
	return coll_derive_start(child, parent,
				 1ULL << 63 | (uint64_t) records[0].rank << 32 | split->place.seq,
				 oversubscribed && parent->group.chooser.shape.oversubscribed);
}

/* This member knows the others' children, so it can break those and spare the parent. */
static void withdraw(struct coll_split *split, uint32_t size, enum coll_cause cause)
{
	struct coll_fault fault;
	uint32_t own = 0;

	while (own < size && split->records[own].rank != split->own.rank)
		own++;
	fault = coll_fault_about(cause, own, own);
	for (uint32_t rank = 0; rank < size; rank++) {
		if (rank != own)
			coll_peer_break(
				split->parent->group.members[split->records[rank].rank].peer,
				(struct coll_hdr){ .handle = split->records[rank].handle }, own,
				&fault);
	}
	split->fault = coll_fault_about(cause, split->own.rank, split->own.rank);
}

/* Any member may have finished the allgather, and made a child that has this one. */
static void tell_parents_members(struct coll_split *split)
{
	struct coll_group *group = &split->parent->group;
	struct coll_hdr about = { .seq = split->place.seq, .label = COLL_LABEL_SPLIT };

	for (uint32_t rank = 0; rank < coll_group_size(group); rank++) {
		if (rank != coll_group_rank(group) && !group->members[rank].failed)
			coll_group_notify(group, rank, COLL_MSG_BREAK, about, &split->fault,
					  sizeof(split->fault));
	}
}

static void conclude(struct coll_split *split)
{
	struct coll_membership *child = split->child, *parent = split->parent;
	uint32_t size = split->fault.cause ? 0 : select_members(split);

	if (split->fault.cause)
		tell_parents_members(split);
	else if (!child)
		withdraw(split, size, COLL_CAUSE_GIVEN_UP);
	else if (make_child(split, size))
		withdraw(split, size, COLL_CAUSE_MEMORY);
	split->parent = split->child = NULL;
	if (!child)
		return;
	child->split = NULL;
	coll_membership_report(child, split->fault.cause ? &split->fault : NULL, parent);
	coll_executor_run_all(&child->ctx->engine);
}

bool coll_splits_progress(struct coll_context *ctx)
{
	bool moved = false;

	coll_list_foreach_safe (&ctx->splits, struct coll_split, split, entry) {
		if (!split->gathered)
			continue;
		if (split->parent)
			conclude(split);
		coll_list_remove(&split->entry);
		ctx->pending--;
		free(split);
		moved = true;
	}
	return moved;
}

void coll_splits_close(struct coll_membership *membership)
{
	struct coll_context *ctx = membership->ctx;
	struct coll_group *group = &membership->group;

	if (membership->split)
		membership->split->child = NULL;
	membership->split = NULL;
	coll_list_foreach_safe (&ctx->splits, struct coll_split, split, entry) {
		if (split->place.origin != group->origin || split->place.path != group->path)
			continue;
		coll_group_cancel(group);

		if (split->parent)
			conclude(split);
	}
}

void coll_splits_cleanup(struct coll_context *ctx)
{
	coll_list_foreach_safe (&ctx->splits, struct coll_split, split, entry)
		free(split);
}

static bool is_at(const struct coll_split_place *place, const struct coll_hdr *hdr)
{
	return place->origin == hdr->handle && place->path == hdr->path && place->seq == hdr->seq;
}

/* A split that has not gathered yet fails with its parent, which the same message breaks. */
void coll_split_hear_failure(struct coll_engine *engine, const struct coll_hdr *hdr)
{
	struct coll_context *ctx = coll_container(engine, struct coll_context, engine);
	uint32_t sender = coll_hdr_sender(hdr);

	coll_list_foreach (&ctx->splits, struct coll_split, split, entry) {
		if (is_at(&split->place, hdr) && split->parent && !split->fault.cause &&
		    sender < coll_group_size(&split->parent->group))
			split->fault = coll_fault_about(COLL_CAUSE_GIVEN_UP, sender, sender);
	}
	coll_list_foreach (&ctx->groups, struct coll_membership, child, entry) {
		if (!child->joined || !is_at(&child->split_at, hdr))
			continue;
		/* Its duplicates have its place and its roster. */
		for (uint32_t rank = 0; rank < child->roster->size; rank++) {
			if (child->roster->members[rank].parent_rank == sender)
				coll_group_blame(&child->group, child->group.seq,
						 COLL_CAUSE_GIVEN_UP, rank);
		}
	}
}
