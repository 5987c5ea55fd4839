/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens and closes groups, and keeps the table in which messages find them. */
#include "engine/group.h"

#include "engine/credit.h"
#include "engine/duplicate.h"
#include "engine/engine.h"
#include "engine/executor.h"
#include "engine/failure.h"
#include "engine/match.h"
#include "engine/spare.h"
#include "engine/unexpected.h"

#define FAREWELL_MS 10

/* Handles that differ in their low bits still do when one more bit counts. */
static int grow_table(struct coll_engine *engine)
{
	uint32_t mask = 2 * engine->group_mask + 1;
	struct coll_group **groups = calloc((size_t) mask + 1, sizeof(struct coll_group *));

	if (!groups)
		return -FI_ENOMEM;
	for (uint32_t i = 0; i <= engine->group_mask; i++) {
		if (engine->groups[i])
			groups[engine->groups[i]->handle & mask] = engine->groups[i];
	}
	free(engine->groups);
	engine->groups = groups;
	engine->group_mask = mask;
	return 0;
}

static void enter_table(struct coll_group *group, struct coll_engine *engine,
			struct coll_member *members, uint32_t size, uint32_t rank)
{
	*group = (struct coll_group){
		.engine = engine,
		.members = members,
		.chooser.shape = { .size = size, .rank = rank },
		.state = COLL_GROUP_JOINING,
		.credit = coll_credit_for(size),
		.ready_end = &group->ready,
		.moves = 1,
	};
	coll_list_init(&group->queue);
	coll_list_init(&group->busy);
	coll_list_init(&group->runnable);
	coll_chooser_renew(&group->chooser, &engine->schedules);
	do
		group->handle = ++engine->last_handle;
	while (engine->groups[group->handle & engine->group_mask]);
	group->origin = group->handle;
	engine->groups[group->handle & engine->group_mask] = group;
	engine->group_count++;
}

static void leave_table(struct coll_group *group)
{
	struct coll_engine *engine = group->engine;
	struct coll_group *parent = coll_duplicate_parent(group);

	for (uint32_t rank = 0; parent && rank < coll_group_size(group); rank++)
		coll_credit_return_to_parent(group, &group->members[rank], &parent->members[rank]);
	coll_unexpected_drop_all(group);
	coll_spares_free(group);
	coll_list_remove(&group->busy);
	coll_list_remove(&group->runnable);
	coll_duplicate_leave(group);
	engine->groups[group->handle & engine->group_mask] = NULL;
	engine->group_count--;
	coll_shape_cleanup(&group->chooser.shape);
	free(group->members);
}

int coll_group_open(struct coll_group *group, struct coll_engine *engine, uint32_t size,
		    uint32_t rank)
{
	struct coll_member *members;

	if (2 * engine->group_count > engine->group_mask && grow_table(engine))
		return -FI_ENOMEM;
	members = calloc(size, sizeof(*members));
	if (!members)
		return -FI_ENOMEM;
	enter_table(group, engine, members, size, rank);
	return 0;
}

int coll_group_reopen(struct coll_group *group, uint32_t size, uint32_t rank)
{
	struct coll_member *members = calloc(size, sizeof(*members));

	if (!members)
		return -FI_ENOMEM;
	leave_table(group);
	enter_table(group, group->engine, members, size, rank);
	return 0;
}

int coll_group_resize(struct coll_group *group, uint32_t size, uint32_t rank)
{
	struct coll_member *members = calloc(size, sizeof(*members));

	if (!members)
		return -FI_ENOMEM;
	free(group->members);
	group->members = members;
	group->chooser.shape = (struct coll_shape){ .size = size, .rank = rank };
	group->credit = coll_credit_for(size);
	return 0;
}

static void count_in_peers(struct coll_group *group, int change)
{
	for (uint32_t rank = 0; group->remote && rank < coll_group_size(group); rank++) {
		if (group->members[rank].peer)
			group->members[rank].peer->groups += change;
	}
}

void coll_group_start(struct coll_group *group, const struct coll_shape *shape)
{
	const struct coll_transport *remote = group->engine->transports[COLL_TRANSPORT_REMOTE];

	group->chooser.shape = *shape;
	group->chooser.shape.choices = &group->engine->schedules.choices;
	coll_chooser_share(&group->chooser);
	for (uint32_t rank = 0; rank < shape->size; rank++) {
		struct coll_peer *peer = group->members[rank].peer;

		group->remote |= peer && peer->transport == remote;
	}
	count_in_peers(group, 1);
	group->started = true;
	if (group->state == COLL_GROUP_JOINING)
		group->state = COLL_GROUP_READY;
	coll_unexpected_replay(group, &group->early, coll_match_early);
}

int coll_group_make_duplicate(struct coll_group *group, struct coll_group *parent)
{
	group->origin = parent->origin;
	group->path = coll_duplicate_next_path(parent);
	if (coll_duplicate_enter(group))
		return -FI_ENOMEM;
	parent->duplicates++;
	for (uint32_t rank = 0; rank < coll_group_size(group); rank++) {
		group->members[rank] =
			(struct coll_member){ .peer = parent->members[rank].peer,
					      .handle = parent->members[rank].handle,
					      .failed = parent->members[rank].failed };
		coll_credit_inherit(&group->members[rank], &parent->members[rank]);
	}
	/* A broken parent has dropped whatever had come for its duplicates. */
	if (coll_group_is_broken(parent) || (parent->fault.cause == COLL_CAUSE_CLOSED &&
					     parent->duplicates > parent->fault.duplicates))
		coll_group_break(group, &parent->fault, true);
	coll_unexpected_replay(parent, &parent->early, coll_match_early);
	return 0;
}

int coll_group_name(struct coll_group *group, uint64_t name)
{
	struct coll_group *keeper = &group->engine->named_groups->keeper;
	uint32_t origin = COLL_NAMED_HANDLE | (uint32_t) (name >> 32), path = (uint32_t) name ?: 1;

	if (!coll_duplicate_keeper(group->engine, origin, path) ||
	    coll_duplicate_find(group->engine, origin, path))
		return COLL_REFUSE(FI_EINVAL, FI_LOG_EP_CTRL,
				   "these ranks have used this name before");
	group->origin = origin;
	group->path = path;
	for (uint32_t rank = 0; rank < coll_group_size(group); rank++)
		group->members[rank].handle = origin;
	if (coll_duplicate_enter(group))
		return -FI_ENOMEM;
	coll_unexpected_hand_over(&keeper->early, group);
	return 0;
}

void coll_group_skip_duplicate(struct coll_group *parent)
{
	uint32_t own = coll_group_rank(parent), path = coll_duplicate_next_path(parent);
	struct coll_fault fault = coll_fault_about(COLL_CAUSE_MEMORY, own, own);

	parent->duplicates++;
	for (uint32_t rank = 0; rank < coll_group_size(parent); rank++) {
		struct coll_hdr name = { .handle = parent->members[rank].handle, .path = path };

		if (rank != own)
			coll_peer_break(parent->members[rank].peer, name, own, &fault);
	}
	coll_unexpected_replay(parent, &parent->early, coll_match_early);
}

void coll_group_force(struct coll_group *group, enum fi_coll_kind kind,
		      const struct coll_algo *algo)
{
	group->chooser.forced[kind] = algo;
	coll_chooser_renew(&group->chooser, &group->engine->schedules);
}

void coll_group_cancel(struct coll_group *group)
{
	coll_group_take_abort(group);
	coll_executor_run(group);
	if (group->outstanding) {
		coll_group_blame(group, group->seq, COLL_CAUSE_CLOSED, coll_group_rank(group));
		coll_executor_run(group);
		group->held_until_ms = 0;
		coll_executor_run(group);
	}
}

/* Some lower providers send only when polled. The receiver may have left, so the wait is short. */
static void say_farewell(struct coll_group *group)
{
	uint32_t rank = coll_group_rank(group);
	uint64_t deadline_ms;

	if (!coll_group_is_broken(group))
		rank = coll_group_tell_closed(group);
	deadline_ms = group->remote ? coll_now_ms() + FAREWELL_MS : 0;
	while (coll_group_has_unsent(group) && coll_now_ms() < deadline_ms)
		coll_engine_sweep(group->engine);
	if (!coll_group_is_broken(group))
		coll_group_forget_notices(group, rank);
}

void coll_group_close(struct coll_group *group)
{
	/* A named group is meant to be cheap, so its members find out by asking. */
	bool tells = group->started && !group->engine->closing && !coll_is_named(group->origin);

	/* What has arrived is read before anything is sent that a closed socket would refuse. */
	if (tells && group->remote)
		coll_engine_sweep(group->engine);
	coll_group_cancel(group);
	if (tells)
		say_farewell(group);
	count_in_peers(group, -1);
	leave_table(group);
}
