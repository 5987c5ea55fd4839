/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Groups, and the context that holds an endpoint's groups, joins and engine. The front door's lock
 * guards all of it.
 */
#ifndef COLL_GROUP_STATE_H
#define COLL_GROUP_STATE_H

#include "base/settings.h"
#include "engine/state.h"
#include "group/bootstrap.h"
#include "group/roster.h"
#include "group/wire.h"
#include "topo/nics.h"

struct coll_join;
struct coll_ledger;
struct coll_segment;
struct coll_split;

/* Shared by a group that was joined or derived, and all that are shrunk from it. */
struct coll_lineage {
	uint64_t id;
	/* How often this member has shrunk it, and the key of its last attempt. */
	uint32_t shrinks;
	uint64_t last_attempt;
};

/* A split's place: its parent's name in messages, and its own in the parent's order. */
struct coll_split_place {
	uint32_t origin, path, seq;
};

/* Ledgers, oldest first, and the memory that they take. */
struct coll_ledger_cache {
	struct coll_list ledgers;
	size_t bytes;
};

struct coll_membership {
	struct coll_group group;
	struct coll_context *ctx;
	struct coll_list entry;
	struct coll_roster *roster;

	/*
	 * All members share both: the key of its join or split, and a name that no other group has.
	 */
	uint64_t key, id;
	struct coll_lineage lineage;
	struct coll_split_place split_at;
	bool reproducible;
	/* Where its peers on this node are, if it has any. */
	struct coll_segment *segment;
	/* One is set while it is being made. `joined` may be read without the lock. */
	struct coll_join *join;
	struct coll_split *split;
	_Atomic bool joined;
};

struct coll_context {
	struct coll_engine engine;
	/* A group is made; or it is not, and has an error. It must not call the context. */
	void (*join_ended)(struct coll_membership *membership, const struct coll_error *error);
	const struct coll_bootstrap_ops *bootstrap;
	/* The longest message that it carries, at most COLL_JOIN_SLOT_SIZE. */
	size_t message_max;
	/* Borrowed; and this endpoint's name in it. */
	struct coll_directory *directory;
	uint64_t name;
	/* Tells this endpoint from others that have had its name. Never 0. */
	uint32_t incarnation;
	pid_t pid;
	bool may_sleep;
	/* The bootstrap has a way to see whether a member is there. Otherwise sends to it fail. */
	bool can_look;
	/* Why its transport between nodes may be on sockets; NULL once that needs no telling. */
	const char *why_sockets;

	struct coll_list groups, joins, splits;
	/* How many joins and splits; and messages, other than records, that have not left yet. */
	uint32_t pending, unsent;
	uint64_t watched_ms, tended_ms;
	/* When it last let go of peers that have left, and the directory's count of those. */
	uint64_t trimmed_ms;
	uint32_t departures;
	struct coll_ledger *ledgers;
	/* Those that may be forgotten, apart so that successes do not push out news of failures. */
	struct coll_ledger_cache succeeded, given_up;

	struct coll_settings settings;
	struct coll_rules *rules;
	struct coll_process_info process;
	/* Once a join has needed it. */
	bool has_locality;
	struct coll_locality locality;
	char first_nic[COLL_NIC_NAME_SIZE];
};

static inline struct coll_membership *coll_membership_of(struct coll_group *group)
{
	return group ? coll_container(group, struct coll_membership, group) : NULL;
}

#endif
