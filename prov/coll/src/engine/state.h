/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The engine, which runs the collectives of one context's groups over its transports, and a group
 * as it sees one: ranks, and a peer for each. The context's lock guards all of it, except where a
 * function says otherwise.
 */
#ifndef COLL_ENGINE_STATE_H
#define COLL_ENGINE_STATE_H

#include <stdatomic.h>

#include "base/clock.h"
#include "base/hash.h"
#include "engine/fault.h"
#include "engine/protocol.h"
#include "engine/recorder.h"
#include "engine/schedule.h"
#include "transport/transport.h"

#define COLL_MAX_OUTSTANDING 1024
/* How many of a group's requests may run at once. A power of two. */
#define COLL_MAX_ACTIVE 64
#define COLL_UNEXPECTED_BUCKETS 64

enum coll_transport_kind {
	COLL_TRANSPORT_LOCAL,
	COLL_TRANSPORT_REMOTE,
	COLL_TRANSPORT_KINDS,
};

struct coll_engine;
struct coll_group;
struct coll_report;
struct coll_request;
struct coll_run;
struct coll_task;
struct coll_trace;
struct coll_unexpected;

/* A collective has ended; error is NULL if it went well. It must not call the engine. */
typedef void (*coll_complete_fn)(struct coll_engine *engine, void *context, bool wants_completion,
				 const struct coll_error *error);

struct coll_member {
	struct coll_peer *peer;
	uint32_t handle;
	/* Credit that we have used with it; and what it has used with us, and is due back. */
	uint32_t spent, owed;
	/* What closed duplicates have left unpaid; and the part of `spent` that came from such. */
	uint32_t unpaid, inherited;
	bool failed, closed;
	/* It owes an answer to a probe; and has given one since the timeout's probe. */
	bool asked, answered;
};

/* What a group keeps for each kind of collective. */
struct coll_stats {
	/* Finished requests, for the next calls to reuse. */
	struct coll_request *spares;
	uint64_t calls, bytes, cycles;
	uint64_t algo_calls[COLL_MAX_ALGOS];
};

enum coll_group_state {
	COLL_GROUP_READY,
	COLL_GROUP_JOINING,
	/* Collective `fault_seq` has failed, but earlier ones may still finish. */
	COLL_GROUP_DOOMED,
	/* Broken, with transfers still to withdraw and members to tell. */
	COLL_GROUP_BREAKING,
	COLL_GROUP_BROKEN,
};

/* Addresses from `start` up to `end`. */
struct coll_extent {
	uintptr_t start, end;
};

/* Where a member stands with a collective or a join that another waits in. */
enum coll_standing {
	/* It is waiting too, or is not known to be doing anything else. */
	COLL_WAITING,
	COLL_SILENT,
	COLL_NOT_CALLED,
	/* It has sent all that it is going to. */
	COLL_PAST,
	COLL_CLOSED,
	COLL_STANDINGS,
};

struct coll_holdup {
	uint32_t rank, standing;
};

/* How long a group, or its join, has made no progress, and what it has found out since. */
struct coll_watchdog {
	uint32_t moves_seen;
	uint64_t moved_ms, probed_ms;
	bool warned;
	/* Rounds of probes: how many, when the last began, and when all were last asked anew. */
	uint32_t rounds, hops;
	uint64_t round_ms, renewed_ms;
	/* Who holds it up, as far as this round has got; and as the last found. */
	struct coll_holdup chased, found;
	/* An awaited member that says that nothing more will come from it, and since when. */
	struct coll_holdup finished;
	uint64_t finished_ms;
};

struct coll_group {
	struct coll_engine *engine;
	struct coll_member *members;
	struct coll_chooser chooser;
	/* Its own name in the engine; and its name in messages, which for a duplicate differs. */
	uint32_t handle, origin, path;
	/* Its name for people, which all members share. */
	uint32_t label;
	enum coll_group_state state;
	_Atomic bool abort_requested;
	bool started, remote;
	/* Its broadcasts are a front door's sends and receives. */
	bool is_pair;
	/* What one member may have sent another without a CTS, and not yet had back. */
	uint32_t credit;
	uint32_t timeout_ms;

	/* From `seq` on in the group's order: the requests that run, and then those that wait. */
	uint32_t seq, active_count, outstanding;
	struct coll_list queue;
	/* The memory that the running ones take, and bounds of what they read and write. */
	size_t active_bytes;
	struct coll_extent reads, writes;
	/* Tasks to start, and runs that have more to do after the tasks that they had. */
	struct coll_task *ready, **ready_end;
	struct coll_run *paused;
	/* Entries of the engine's lists. */
	struct coll_list busy, runnable;
	/* A thread is running a user's operation for it, without the lock. */
	bool is_computing;
	/* Counts progress. */
	uint32_t moves;
	size_t spare_bytes;
	struct coll_request *active[COLL_MAX_ACTIVE];

	/* Messages for requests that have not started; and for a join or duplicate not yet made. */
	struct coll_unexpected *unexpected[COLL_UNEXPECTED_BUCKETS];
	struct coll_unexpected *early;

	struct coll_watchdog watchdog;
	struct coll_fault fault;
	uint32_t fault_seq;
	bool found_here, told;
	/* Until then, its requests wait for the news to leave, and for both sides of a mismatch. */
	uint64_t held_until_ms;

	/* How many duplicates it has had; and if it is one, its entry in their table. */
	uint32_t duplicates;
	uint64_t key;
	UT_hash_handle hh;

	/* The last is for the collectives that the caller does not see. */
	struct coll_stats stats[COLL_KIND_COUNT + 1];
};

#define COLL_CLOSED_NAMES 1024

/* For named groups that are not open (duplicate.h). */
struct coll_named_groups {
	/* It never starts, and keeps the messages of those that have yet to be made. */
	struct coll_group keeper;
	/* Some that were closed, each in the place that its low bits give. */
	uint64_t closed[COLL_CLOSED_NAMES];
};

/* What the engine needs of the layer that knows the members' addresses. */
struct coll_engine_hooks {
	/* As coll_explain_rank. */
	void (*identify)(struct coll_text *text, const struct coll_group *group, uint32_t rank);
	/* Sends a BREAK the way that joins go, to a member with which no transport is connected. */
	void (*tell_aside)(struct coll_group *group, uint32_t rank, const struct coll_hdr *hdr,
			   const struct coll_fault *fault);
	/* Whether such a message has yet to leave. */
	bool (*has_unsent)(struct coll_engine *engine);
	/* In each sweep: delivers such news, and lets go of peers that have left. */
	void (*tend)(struct coll_engine *engine, uint64_t now_ms);
	/* A BREAK with COLL_LABEL_SPLIT has come, for a group that may be closed. */
	void (*split_failed)(struct coll_engine *engine, const struct coll_hdr *hdr);
};

struct coll_engine {
	struct coll_transport_user user;
	/* The engine closes the transports that it is given. */
	struct coll_transport *transports[COLL_TRANSPORT_KINDS];
	coll_complete_fn complete;
	const struct coll_engine_hooks *hooks;
	struct coll_recorder recorder;

	/* By the low bits of their handles, which are never used twice. */
	struct coll_group **groups;
	uint32_t group_mask, group_count, last_handle;
	struct coll_group *duplicates;
	/* Only a front door that makes named groups sets these two. */
	struct coll_named_groups *named_groups;
	void (*deliver_aside)(struct coll_engine *engine, const struct coll_msg *msg);
	/* Groups that have, or lately had, requests; and those with work to do now. */
	struct coll_list busy, runnable;
	/* Tasks whose user's operation is due. */
	struct coll_list deferred;
	/* All requests, and those of groups that reach other nodes. */
	uint32_t outstanding, remote_outstanding;
	uint32_t polls;
	/*
	 * When the deadlines were last checked, all peers last looked at, and anything last moved.
	 */
	uint64_t tick_ms, sweep_ms, last_move_ms;
	uint64_t last_content;
	_Atomic bool abort_requested;
	/* This process has to share its cores with other members. */
	bool oversubscribed;
	/* Its transports are about to close, which tells its peers all that they need. */
	bool closing;
	/* This is the copy in a child of fork, which must not speak for its parent. */
	bool forked;

	struct coll_trace *trace;
	struct coll_report *report;
	struct coll_protocol_rule protocol;
	uint32_t stall_ms;
	struct coll_epoch epoch;

	struct coll_pool pool;
	struct coll_schedules schedules;
};

static inline struct coll_engine *coll_engine_of(struct coll_transport_user *user)
{
	return coll_container(user, struct coll_engine, user);
}

static inline bool coll_engine_busy(const struct coll_engine *engine)
{
	return engine->outstanding;
}

static inline struct coll_group *coll_engine_group(const struct coll_engine *engine,
						   uint32_t handle)
{
	struct coll_group *group = engine->groups[handle & engine->group_mask];

	return coll_likely(group && group->handle == handle) ? group : NULL;
}

static inline uint32_t coll_group_size(const struct coll_group *group)
{
	return group->chooser.shape.size;
}

static inline uint32_t coll_group_rank(const struct coll_group *group)
{
	return group->chooser.shape.rank;
}

static inline bool coll_group_is_broken(const struct coll_group *group)
{
	return group->state >= COLL_GROUP_BREAKING;
}

static inline void coll_group_make_runnable(struct coll_group *group)
{
	if (coll_list_empty(&group->runnable))
		coll_list_append(&group->engine->runnable, &group->runnable);
}

/* Sequence numbers wrap. */
static inline bool coll_seq_before(uint32_t seq, uint32_t other)
{
	return (int32_t) (seq - other) < 0;
}

#endif
