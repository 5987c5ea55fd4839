/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A request is one call, and holds all of its own state. Its data is cut into windows; a run takes
 * the plan through one window after another, and has a task for each of the plan's items.
 */
#ifndef COLL_REQUEST_H
#define COLL_REQUEST_H

#include "engine/state.h"

/* A block of a collective whose blocks vary, in bytes. */
struct coll_span {
	size_t offset, len;
};

struct coll_request {
	/* What a later call may reuse. It holds a reference to the schedule. */
	struct coll_schedule *schedule;
	const struct coll_plan *plan;
	const struct coll_reduction *reduction;
	struct coll_stats *stats;
	coll_complete_fn complete;
	/* Of this allocation, from the engine's pool; and of that with one run. */
	size_t size, memory;
	/* Run i takes windows i, i + depth and so on. Each is made when it is first needed. */
	struct coll_run *runs[COLL_MAX_DEPTH];

	uintptr_t buffers[COLL_SCRATCH];
	const struct ofi_coll_packer *packers;
	struct coll_extent reads, writes;
	/* Of the vector, or of the longest block; and its share of the group's active_bytes. */
	size_t bytes, weight;
	uint64_t windows;
	uint32_t seq, signature, timeout_ms;
	uint8_t depth, started_runs, running;
	/* How many calls its duration stands for. */
	uint8_t time_weight;
	bool wants_completion, must_arrive, streams_result;
	uint64_t started;
	/* Its number in the flight recorder. */
	uint64_t flight;
	void *context;
	union {
		struct coll_list queued;
		struct coll_request *next_spare;
	};

	/* Where blocks vary: each buffer's, and those of the one that has a block for each rank. */
	struct coll_span *spans[COLL_SCRATCH], *rank_spans;
	struct coll_reduction user_reduction;
	struct coll_span span_storage[];
};

enum coll_status {
	COLL_IDLE,
	COLL_FINISHED,
	/* In all that follow it waits for its peer. A receive, before and after its CTS. */
	COLL_POSTED,
	COLL_GRANTED,
	/* A send that needs a CTS, before and after its RTS; and one whose RTS had an offer. */
	COLL_NEEDS_RTS,
	COLL_RTS_SENT,
	COLL_OFFERED,
	/* The transport has its send, or a receive's word that it has pulled. */
	COLL_SENDING,
};

/* In the input, the result or scratch. */
struct coll_location {
	size_t buffer, offset;
};

struct coll_task {
	uint32_t waits;
	enum coll_status status;
	uint32_t predecessors;
	uint8_t kind;
	bool message_left, has_successors, offered_heap;
	/* What its own length adds to the request's signature. */
	uint32_t own_signature;
	/* What it sends or fills, and its operands. */
	size_t len;
	struct coll_location data, left, right;
	/* NULL where it only copies. */
	coll_kernel_fn kernel;
	struct coll_member *member;
	/* Of its data: as it is sent, or as it is expected. */
	struct coll_hdr hdr;
	const struct coll_item *item;
	struct coll_run *run;
	/* The next task that waits for none; and a copy that only takes this one's outcome home. */
	struct coll_task *next_root, *final_copy;

	struct coll_task *next_ready;
	/* Its entry among its peer's waiters. */
	struct coll_list waiter;
	/* Messages for it that came before it started. */
	struct coll_unexpected *early;
	/* Of a receive. Pieces that cut elements in two are gathered in `staging`. */
	size_t missing;
	const char *operand;
	char *staging;
	struct coll_xfer xfer;
	uint64_t started;
};

struct coll_run {
	struct coll_group *group;
	struct coll_request *request;
	struct coll_task *first_root;
	uint32_t unfinished, task_count;
	bool is_last, traced, is_deferred;
	/* It waits for the request's other runs to catch up. */
	bool held_back;
	/* Its window of short floats has yet to be narrowed. */
	bool is_wide;
	uint64_t window, content;
	/* The request's bytes, if its tasks lie as they would in any first window of that many. */
	size_t laid_out_for;
	uintptr_t buffers[COLL_SCRATCH + 1];
	size_t scratch_size;
	/* Messages for its later windows. */
	struct coll_unexpected *early;
	/* A copy that is left until the rest is done. */
	struct coll_task *postponed_copy;
	struct coll_run *next;
	struct coll_task tasks[];
};

static COLL_HOT char *coll_run_locate(const struct coll_run *run, struct coll_location location)
{
	return (char *) (run->buffers[location.buffer] + location.offset);
}

static inline struct coll_task *coll_task_of(struct coll_xfer *xfer)
{
	return coll_container(xfer, struct coll_task, xfer);
}

static inline bool coll_task_awaits_peer(const struct coll_task *task)
{
	return task->status >= COLL_POSTED;
}

/* What a count or a length adds to a signature. It differs for any two below 2^32. */
static COLL_HOT uint32_t coll_sign(size_t count)
{
	return (uint32_t) count * 0x9e3779b1U + (uint32_t) (count >> 32) * 0x85ebca6bU;
}

/* The length below 2^32 that adds so much. */
static inline uint32_t coll_unsign(uint32_t added)
{
	return added * 0x0e8b2f51U;
}

/* For data that this member sends to, or receives from, a rank. */
static COLL_HOT uint32_t coll_request_signature(const struct coll_request *request, bool send,
						uint32_t rank)
{
	const struct coll_schedule *schedule = request->schedule;
	uint32_t blocks = send ? schedule->input_blocks : schedule->result_blocks;

	if (coll_likely(!schedule->pairwise))
		return request->signature;
	return request->signature +
	       coll_sign(
		       request->spans[send ? COLL_INPUT : COLL_RESULT][blocks > 1 ? rank : 0].len);
}

static COLL_HOT struct coll_request *coll_group_request(const struct coll_group *group,
							uint32_t seq)
{
	return group->active[seq % COLL_MAX_ACTIVE];
}

static COLL_HOT struct coll_summary coll_request_summary(const struct coll_request *request)
{
	return (struct coll_summary){ request->schedule->call_key, request->bytes };
}

/* A zeroed one is at the first task. */
struct coll_task_cursor {
	uint32_t request, run, task;
};

/* Steps through the tasks of a group's running requests. */
static inline struct coll_task *coll_group_next_task(const struct coll_group *group,
						     struct coll_task_cursor *at)
{
	for (; at->request < group->active_count; at->request++, at->run = 0) {
		struct coll_request *request = coll_group_request(group, group->seq + at->request);

		for (; at->run < request->started_runs; at->run++, at->task = 0) {
			struct coll_run *run = request->runs[at->run];

			if (at->task < run->task_count)
				return &run->tasks[at->task++];
		}
	}
	return NULL;
}

#define coll_group_foreach_task(group, task, at) \
	for (struct coll_task_cursor at = { 0 }; ((task) = coll_group_next_task(group, &(at)));)

/* Reports the group's oldest request, which the caller then frees or keeps. */
static COLL_HOT void coll_request_report(struct coll_group *group,
					 const struct coll_request *request,
					 const struct coll_error *error)
{
	struct coll_engine *engine = group->engine;
	struct coll_flight *flight = coll_flight_at(engine->recorder.log, request->flight);

	if (flight)
		flight->state = error ? FI_COLL_FAILED : FI_COLL_COMPLETED;

	group->seq++;
	group->moves++;
	group->outstanding--;
	engine->outstanding--;
	engine->remote_outstanding -= group->remote;
	request->complete(engine, request->context, request->wants_completion, error);
}

#endif
