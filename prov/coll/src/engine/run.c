/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs a team's collectives in order: each window's plan, and each item as it becomes ready. */
#include "engine/op.h"

/* A member that only posts, and never waits, still looks for dead peers this often. */
#define POST_WATCH_MS 100
#define LONG_COPY (128 * COLL_KIB)
/* Before a shorter copy, a look at the rings costs more than it gains. */
#define WORTH_A_GLANCE (16 * COLL_KIB)

static COLL_HOT char *locate(const struct coll_run *run, const struct coll_range *range,
			     size_t *len)
{
	if (coll_unlikely(run->op->spans))
		return coll_span_locate(run, range, len);
	*len = coll_range_len(&run->grid, range);
	return (char *) (run->buffers[MIN(range->buffer, COLL_SCRATCH)] +
			 coll_range_offset(&run->grid, run->op->plan, range));
}

static COLL_HOT void start_send(struct coll_run *run, struct coll_task *task, char *buf, size_t len)
{
	struct coll_team *team = run->team;
	struct coll_member *member = &team->members[task->item->peer];
	struct coll_link *link = member->peer->link;
	bool cleared = len <= link->eager_max && coll_take_credit(team, member, len);

	task->xfer.hdr = coll_task_header(run, task->item, COLL_MSG_DATA);
	task->xfer.lag = coll_member_lag(team, member);
	if (coll_likely(cleared && len <= link->put_max &&
			link->ops->put(member->peer, &task->xfer.hdr, buf, len, task->xfer.lag)))
		coll_task_finish(run, task);
	else
		coll_task_send(task, buf, len, cleared);
}

/* Elements that a piece could cut in two are gathered first, and combined at the end. */
static COLL_COLD bool stage(struct coll_run *run, struct coll_task *task)
{
	char *staging = coll_pool_get(&run->team->engine->pool, task->xfer.len);

	if (!staging) {
		coll_team_fail(run->team, -FI_ENOMEM, task->item->peer);
		return false;
	}
	task->staged_for = task->xfer.buf;
	task->xfer.buf = staging;
	task->xfer.occupied = false;
	return true;
}

static COLL_HOT void start_receive(struct coll_run *run, struct coll_task *task, char *buf,
				   size_t len)
{
	const struct coll_item *item = task->item;
	struct coll_peer *peer = run->team->members[item->peer].peer;
	size_t same_len;

	task->xfer.buf = buf;
	task->xfer.len = task->missing = len;
	task->xfer.peer = peer;
	task->xfer.occupied = false;
	task->kernel = NULL;
	if (item->kind == COLL_RECV_REDUCE) {
		task->kernel = coll_item_kernel(item, &run->op->recipe->reduction);
		task->operand = locate(run, &item->src, &same_len);
		task->xfer.occupied = task->operand == buf;
		if (coll_unlikely(!run->op->recipe->streams) && len && !stage(run, task))
			return;
	}
	task->status = COLL_POSTED;
	if (coll_unlikely(len > peer->link->eager_max) && peer->link->grants_unasked &&
	    !task->early)
		coll_task_grant(task, false);
}

static COLL_HOT void run_locally(struct coll_run *run, struct coll_task *task, char *dst,
				 size_t len)
{
	const struct coll_reduction *reduction = &run->op->recipe->reduction;
	const struct coll_item *item = task->item;
	coll_kernel_fn kernel = coll_item_kernel(item, reduction);
	const char *src = locate(run, &item->src, &len);

	if (kernel && len)
		kernel(dst, src, item->kind == COLL_REDUCE ? locate(run, &item->right, &len) : src,
		       len / reduction->element_size, reduction);
	else if (dst != src)
		coll_task_copy(task, dst, src, len);
	coll_task_finish(run, task);
}

/*
 * A lower provider moves nothing during a long copy. One that falls within a handshake lets one
 * direction's data get ahead of the other's request, and the two then take turns. On a node, a
 * peer may already be waiting to have its buffer read, so a new collective looks for that first.
 */
static COLL_HOT bool should_put_off(const struct coll_run *run, const struct coll_task *task,
				    size_t len)
{
	const struct coll_team *team = run->team;

	return (team->remote ? len >= LONG_COPY : len >= WORTH_A_GLANCE && team->posting) &&
	       !task->item->successor_count && !run->put_off && run->unfinished > 1;
}

static COLL_HOT void start_task(struct coll_run *run, struct coll_task *task)
{
	const struct coll_item *item = task->item;
	size_t len;
	char *buf = locate(run, item->kind == COLL_SEND ? &item->src : &item->dst, &len);

	task->run = run;
	task->staged_for = NULL;
	if (coll_unlikely(run->team->engine->trace))
		task->started = coll_now_ns();
	/* An empty message is sent once, for its signature. */
	if (coll_unlikely(!len && run->window))
		coll_task_finish(run, task);
	else if (item->kind == COLL_SEND)
		start_send(run, task, buf, len);
	else if (coll_item_receives(item))
		start_receive(run, task, buf, len);
	else if (coll_unlikely(should_put_off(run, task, len)))
		run->put_off = task;
	else
		run_locally(run, task, buf, len);
	if (coll_unlikely(task->early))
		coll_stash_replay(run->team, &task->early);
}

static COLL_HOT void consider_caches(const struct coll_op *op)
{
	const struct coll_recipe *recipe = op->recipe;

	if (recipe->watched_bytes)
		coll_reuse_observe(&recipe->habit->reuse,
				   (const char *) op->buffers[recipe->watched_buffer],
				   recipe->watched_bytes);
	if (coll_unlikely(recipe->strains_cache))
		coll_stores_begin(&recipe->habit->stores, recipe->result_bytes,
				  !recipe->outgrows_cache);
}

static COLL_HOT bool open_window(struct coll_team *team, const struct coll_op *op)
{
	const struct coll_plan *plan = op->plan;
	uint64_t window = team->next_window;
	struct coll_grid grid = coll_grid_of(op->recipe, window, window + 1 == op->windows);
	size_t scratch_at = (sizeof(struct coll_run) + plan->item_count * sizeof(struct coll_task) +
			     COLL_CACHE_LINE - 1) &
			    -COLL_CACHE_LINE;
	size_t size = scratch_at + coll_scratch_size(&grid, plan);
	struct coll_run *run = coll_pool_get(&team->engine->pool, size);

	if (coll_unlikely(!run))
		return false;
	if (!window)
		consider_caches(op);
	run->team = team;
	run->op = op;
	run->ready = NULL;
	run->ready_end = &run->ready;
	run->unfinished = plan->item_count;
	run->window = window;
	run->content = 0;
	run->put_off = NULL;
	run->size = size;
	run->buffers[COLL_SCRATCH] = (uintptr_t) run + scratch_at;
	run->buffers[COLL_INPUT] = op->buffers[COLL_INPUT] + window * op->recipe->window;
	run->buffers[COLL_RESULT] = op->buffers[COLL_RESULT] + window * op->recipe->window;
	run->grid = grid;
	for (uint32_t i = 0; i < plan->item_count; i++) {
		struct coll_task *task = &run->tasks[i];

		task->waits = plan->waits[i];
		task->status = COLL_IDLE;
		task->early = NULL;
		task->item = &plan->items[i];
		if (!task->waits)
			coll_run_push(run, task);
	}
	team->runs[window % COLL_MAX_DEPTH] = run;
	team->next_window++;
	return true;
}

void coll_team_resume(struct coll_team *team, size_t finished, const void *scratch, size_t size)
{
	struct coll_op *op = team->op;
	struct coll_run *run;

	if (!op->time_weight)
		op->started = coll_cycles();
	op->time_weight = 1;
	if (!open_window(team, op)) {
		coll_team_fail(team, -FI_ENOMEM, team->shape.rank);
		return;
	}
	run = team->runs[0];
	coll_copy((void *) run->buffers[COLL_SCRATCH], scratch, size);
	for (size_t i = 0; i < finished; i++) {
		run->tasks[i].run = run;
		run->tasks[i].staged_for = NULL;
		coll_task_finish(run, &run->tasks[i]);
	}
	run->ready = NULL;
	run->ready_end = &run->ready;
	for (size_t i = finished; i < op->plan->item_count; i++) {
		if (!run->tasks[i].waits)
			coll_run_push(run, &run->tasks[i]);
	}
}

static COLL_HOT void take_up_put_off(struct coll_team *team, struct coll_run *run)
{
	struct coll_task *task = run->put_off;

	if (run->unfinished == 1 || !(team->remote || team->posting)) {
		run->put_off = NULL;
		start_task(run, task);
	} else {
		team->copy_waits = !team->remote;
	}
}

/* Starts what is ready. Returns false if the team broke. */
static COLL_HOT bool run_window(struct coll_team *team, struct coll_run *run)
{
	struct coll_task *task;

	while ((task = run->ready)) {
		run->ready = task->next_ready;
		if (!run->ready)
			run->ready_end = &run->ready;
		start_task(run, task);
		if (coll_unlikely(coll_team_is_broken(team)))
			return false;
	}
	if (coll_unlikely(run->put_off))
		take_up_put_off(team, run);
	return true;
}

/* Runs the open windows, and closes those that are finished. */
static COLL_HOT bool run_windows(struct coll_team *team)
{
	for (uint64_t window = team->oldest; window < team->next_window; window++) {
		struct coll_run **slot = &team->runs[window % COLL_MAX_DEPTH], *run = *slot;

		if (run && !run_window(team, run))
			return false;
		if (run && !run->unfinished) {
			coll_pool_put(&team->engine->pool, run, run->size);
			*slot = NULL;
		}
		if (!*slot && window == team->oldest)
			team->oldest++;
	}
	return true;
}

/* Messages that came early are matched after the first sends, which peers are waiting for. */
static COLL_HOT bool catch_up(struct coll_team *team, struct coll_op *op)
{
	if (team->next_window == 1) {
		op->started = coll_cycles();
		op->time_weight = 1;
		if (coll_likely(!team->stashed))
			return false;
		coll_stash_replay_current(team);
		return true;
	}
	coll_stash_replay(team, &team->early);
	return true;
}

/* Returns whether the collective has finished. */
static __attribute__((noinline)) bool run_op(struct coll_team *team, struct coll_op *op)
{
	bool opened = false;

	for (;;) {
		if (!run_windows(team))
			return false;
		if (opened && catch_up(team, op)) {
			opened = false;
			if (coll_team_is_broken(team))
				return false;
			continue;
		}
		if (team->next_window == op->windows ||
		    team->next_window - team->oldest == op->recipe->choice.depth)
			return team->oldest == op->windows;
		opened = open_window(team, op);
		if (coll_unlikely(!opened)) {
			coll_team_fail(team, -FI_ENOMEM, team->shape.rank);
			return false;
		}
	}
}

/* Returns whether the team is fit to run its current collective. */
static COLL_COLD bool handle_irregular(struct coll_team *team)
{
	coll_team_take_abort(team);
	if (team->state == COLL_TEAM_DOOMED && (int32_t) (team->seq - team->fault_seq) >= 0)
		team->state = COLL_TEAM_BREAKING;
	return !coll_team_is_broken(team);
}

static COLL_HOT bool is_regular(struct coll_team *team)
{
	return team->state == COLL_TEAM_READY &&
	       !atomic_load_explicit(&team->abort_requested, memory_order_relaxed);
}

/* The lane takes one team, and only if none of the collective's messages has been read. */
static COLL_HOT bool may_go_express(const struct coll_team *team, const struct coll_op *op)
{
	return op->script && !team->engine->express && !team->stash[team->seq % COLL_STASH_BUCKETS];
}

void coll_team_run(struct coll_team *team)
{
	struct coll_op *op;

	if (team->engine->express == team)
		coll_express_leave(team);
	while ((op = team->op)) {
		if (coll_unlikely(!is_regular(team)) && !handle_irregular(team))
			break;
		if (may_go_express(team, op)) {
			if (!coll_express_start(team, op))
				return;
			continue;
		}
		op->script = NULL;
		if (!run_op(team, op))
			break;
		team->oldest = team->next_window = 0;
		coll_op_end(team, op, NULL);
	}
	if (coll_unlikely(coll_team_is_broken(team)))
		coll_team_unwind(team);
}

static void run_posted(struct coll_team *team)
{
	team->posting = true;
	coll_team_run(team);
	team->posting = false;
	if (team->copy_waits) {
		team->copy_waits = false;
		coll_team_glance(team);
	}
}

void coll_team_post(struct coll_team *team, struct coll_op *op)
{
	struct coll_engine *engine = team->engine;
	uint64_t now_ms = coll_now_ms();

	if (coll_unlikely(now_ms - engine->watch_ms >= POST_WATCH_MS))
		coll_engine_tick(engine, now_ms, true);
	if (team->outstanding++) {
		coll_list_append(&team->queue, &op->entry);
		return;
	}
	team->op = op;
	team->moves++;
	coll_list_append(&engine->busy, &team->busy);
	engine->remote_busy += team->remote;
	if (!is_regular(team) || !may_go_express(team, op) ||
	    (coll_express_start(team, op) && team->op))
		run_posted(team);
}
