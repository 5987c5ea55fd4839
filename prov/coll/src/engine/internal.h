/* SPDX-License-Identifier: BSD-2-Clause */
/* What the engine's files share. */
#ifndef COLL_ENGINE_INTERNAL_H
#define COLL_ENGINE_INTERNAL_H

#include "base/cache.h"
#include "engine/engine.h"

/* A message that could not be used when it came. */
struct coll_letter {
	struct coll_letter *next;
	struct coll_hdr hdr;
	struct coll_loan loan; /* unless loan.lender is NULL */
	uint32_t offset, len;
	_Alignas(32) char data[];
};

enum coll_status {
	COLL_IDLE,
	/* A receive, before and after its GO. */
	COLL_POSTED,
	COLL_GRANTED,
	/* A send that waits for a GO, before and after its ASK; and one that the link holds. */
	COLL_UNASKED,
	COLL_ASKED,
	COLL_SENDING,
	/* Withdrawn, but the link still has its buffer. */
	COLL_HELD,
	COLL_FINISHED,
};

/* An item in one run. The fields after `item` are set when it starts, if it needs them. */
struct coll_task {
	uint32_t waits;
	enum coll_status status;
	/* Messages for it that came before it started. */
	struct coll_letter *early;
	struct coll_task *next_ready;
	const struct coll_item *item;

	struct coll_run *run;
	size_t missing;
	/* Of a receive-and-reduce. With `staged_for`, xfer.buf is a buffer from the pool. */
	coll_kernel_fn kernel;
	const char *operand;
	char *staged_for;
	uint64_t started;
	struct coll_xfer xfer;
};

struct coll_grid {
	size_t block, stride, limit;
};

/* A plan at work on one window. Its tasks and then its scratch follow it in memory. */
struct coll_run {
	struct coll_team *team;
	const struct coll_op *op;
	struct coll_task *ready, **ready_end;
	/* A ready one that is left for later. */
	struct coll_task *put_off;
	uint32_t unfinished;
	uint64_t window, content;
	/* The window's start in each buffer. */
	uintptr_t buffers[COLL_SCRATCH + 1];
	struct coll_grid grid;
	size_t size;
	/* Set only once its team has broken. */
	uint32_t task_count;
	struct coll_run *next_orphan;
	struct coll_task tasks[];
};

static inline struct coll_engine *coll_engine_of(struct coll_link_user *user)
{
	return coll_container(user, struct coll_engine, user);
}

static inline struct coll_task *coll_task_of(struct coll_xfer *xfer)
{
	return coll_container(xfer, struct coll_task, xfer);
}

static inline bool coll_team_is_broken(const struct coll_team *team)
{
	return team->state >= COLL_TEAM_BREAKING;
}

static inline void coll_team_schedule(struct coll_team *team)
{
	if (coll_list_empty(&team->runnable))
		coll_list_append(&team->engine->runnable, &team->runnable);
}

/* For data that this member sends to, or receives from, a rank. */
static COLL_HOT uint64_t coll_op_signature(const struct coll_op *op, bool send, uint32_t rank)
{
	enum coll_buffer buffer = send ? COLL_INPUT : COLL_RESULT;

	if (coll_likely(!op->spans) || !op->recipe->pairwise)
		return op->signature;
	return op->signature + op->spans->of[buffer][op->spans->per_rank[buffer] ? rank : 0].len;
}

static COLL_HOT struct coll_hdr
coll_task_header(const struct coll_run *run, const struct coll_item *item, enum coll_msg_kind kind)
{
	const struct coll_team *team = run->team;

	return (struct coll_hdr){
		.handle = team->members[item->peer].handle,
		.from = coll_hdr_from(kind, team->shape.rank),
		.seq = team->seq,
		.label = coll_hdr_label(run->window, item->ordinal),
		.signature = coll_op_signature(run->op, item->kind == COLL_SEND, item->peer),
	};
}

/* trace.c */
void coll_trace_task(const struct coll_task *task);

static COLL_HOT void coll_run_push(struct coll_run *run, struct coll_task *task)
{
	task->next_ready = NULL;
	*run->ready_end = task;
	run->ready_end = &task->next_ready;
}

static COLL_HOT void coll_task_finish(struct coll_run *run, struct coll_task *task)
{
	const struct coll_item *item = task->item;

	task->status = COLL_FINISHED;
	run->unfinished--;
	for (uint32_t i = 0; i < item->successor_count; i++) {
		struct coll_task *next = &run->tasks[item->successors[i]];

		if (!--next->waits)
			coll_run_push(run, next);
	}
	if (coll_unlikely(run->team->engine->trace))
		coll_trace_task(task);
}

/* A result that nothing here reads again, and that the cache may not keep, can go past it. */
static COLL_HOT void coll_task_copy(const struct coll_task *task, char *dst, const char *src,
				    size_t len)
{
	const struct coll_recipe *recipe = task->run->op->recipe;

	if (coll_unlikely(recipe->strains_cache) && !task->item->successor_count &&
	    !task->staged_for)
		coll_stores_copy(&recipe->habit->stores, dst, src, len);
	else
		coll_copy(dst, src, len);
}

/* run.c */
void coll_team_run(struct coll_team *team);
/* Opens the only window of a collective whose first items have been run. */
void coll_team_resume(struct coll_team *team, size_t finished, const void *scratch, size_t size);

/* express.c */
/* NULL if the plan is not for the lane. */
struct coll_script *coll_script_create(struct coll_team *team, const struct coll_recipe *recipe,
				       const struct coll_plan *plan);
void coll_script_free(struct coll_engine *engine, struct coll_script *script);
/* Returns false if the team waits in the lane; otherwise the caller should go on running it. */
bool coll_express_start(struct coll_team *team, struct coll_op *op);
/* Hands engine->express over to the DAG, and schedules it. */
void coll_express_leave(struct coll_team *team);

/* spans.c */
char *coll_span_locate(const struct coll_run *run, const struct coll_range *range, size_t *len);

/* handshake.c */
void coll_task_send(struct coll_task *task, char *buf, size_t len, bool cleared);
void coll_task_ask(struct coll_task *task);
void coll_task_grant(struct coll_task *task, bool asked);
void coll_task_hear(struct coll_task *task, const struct coll_msg *msg);
void coll_engine_returned(struct coll_xfer *xfer, int status);
void coll_engine_lost(struct coll_link_user *user, struct coll_peer *peer,
		      const struct coll_hdr *hdr, int err);

/* match.c */
bool coll_engine_deliver(struct coll_link_user *user, const struct coll_msg *msg);
void coll_engine_received(struct coll_xfer *xfer, size_t offset, const void *data, size_t len);
void coll_team_deliver(struct coll_team *team, const struct coll_msg *msg);

/* stash.c */
void coll_stash_keep(struct coll_team *team, struct coll_letter **list, const struct coll_msg *msg);
void coll_stash_for_later(struct coll_team *team, const struct coll_msg *msg);
/* Delivers a list again; or the messages that were kept for the collective that has begun. */
void coll_stash_replay(struct coll_team *team, struct coll_letter **list);
void coll_stash_replay_current(struct coll_team *team);
void coll_stash_drop(struct coll_team *team, struct coll_letter **list);
void coll_stash_drop_all(struct coll_team *team);

static inline void coll_msg_drop(const struct coll_msg *msg)
{
	if (msg->loan)
		msg->loan->lender->link->ops->discard(msg->loan);
}

/* failure.c */
void coll_team_blame(struct coll_team *team, enum coll_cause cause, uint32_t rank);
void coll_team_fail(struct coll_team *team, int err, uint32_t rank);
void coll_team_hear_break(struct coll_team *team, const struct coll_msg *msg);
void coll_team_take_abort(struct coll_team *team);
/* Runs a broken team: its collectives fail as soon as their buffers are back. */
void coll_team_unwind(struct coll_team *team);
void coll_team_abandon(struct coll_team *team);
/* Frees a run of a broken team, and what its receives were staged in. */
void coll_run_discard(struct coll_engine *engine, struct coll_run *run);
int coll_team_notify(struct coll_team *team, uint32_t rank, enum coll_msg_kind kind,
		     const struct coll_hdr *about, const struct coll_fault *fault);

/* watch.c */
/* Returns whether the team is stalled. */
bool coll_team_note_moves(struct coll_team *team, uint64_t now_ms);
void coll_team_inspect(struct coll_team *team, uint64_t now_ms, bool peers_changed);
/* Steps through the tasks of the running windows, from *cursor = 0. */
struct coll_task *coll_team_next_task(const struct coll_team *team, size_t *cursor);

/* engine.c */
/* For a team on one node: takes what has come, up to a message for each peer, and runs it again. */
void coll_team_glance(struct coll_team *team);
bool coll_engine_tick(struct coll_engine *engine, uint64_t now_ms, bool watch);

/* user_op.c. Returns NULL for any other operation, or if there is no engine. */
#define COLL_FIRST_USER_OP 1024
const struct coll_user_op *coll_user_op_find(const struct coll_engine *engine, uint32_t op);

/* recipe.c */
void coll_recipe_free(struct coll_engine *engine, struct coll_recipe *recipe);
void coll_recipe_flush(struct coll_engine *engine);

static inline void coll_recipe_release(struct coll_engine *engine, struct coll_recipe *recipe)
{
	if (coll_unlikely(!--recipe->refs))
		coll_recipe_free(engine, recipe);
}

#endif
