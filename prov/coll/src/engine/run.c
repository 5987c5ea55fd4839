/* SPDX-License-Identifier: BSD-2-Clause */
/* What a task can know before it starts: its peer, its kernel, and where its blocks lie. */
#include "engine/run.h"

#include "plan/builder.h"

/* How a window's blocks lie: their length, their distance in a caller's buffer, and their end. */
struct grid {
	size_t start, block, stride, limit;
};

/* NULL where the item only copies. */
static coll_kernel_fn kernel_of(const struct coll_item *item,
				const struct coll_reduction *reduction)
{
	bool final = item->flags & COLL_FINAL;

	if (item->kind == COLL_RECV_REDUCE || item->kind == COLL_REDUCE)
		return final ? reduction->finish : reduction->combine;
	return final ? reduction->single : NULL;
}

static const struct coll_range *data_of(const struct coll_item *item)
{
	return item->kind == COLL_SEND ? &item->src : &item->dst;
}

static const struct coll_range *right_of(const struct coll_item *item)
{
	return item->kind == COLL_REDUCE ? &item->right : &item->src;
}

/* Plans reduce into scratch where the result may still be being sent, and then copy it over. */
static struct coll_task *final_copy_of(struct coll_run *run, const struct coll_item *item)
{
	const struct coll_item *next;

	if (item->kind != COLL_RECV_REDUCE || item->dst.buffer < COLL_SCRATCH ||
	    item->successor_count != 1)
		return NULL;
	next = &run->request->plan->items[*item->successors];
	return next->kind == COLL_COPY && !next->flags && !next->successor_count &&
			       coll_range_equal(next->src, item->dst)
		       ? &run->tasks[*item->successors]
		       : NULL;
}

static size_t buffer_of(const struct coll_run *run, const struct coll_range *range)
{
	return run->request->schedule->widening ? COLL_SCRATCH : MIN(range->buffer, COLL_SCRATCH);
}

static void bind_task(struct coll_run *run, struct coll_task *task, const struct coll_item *item)
{
	struct coll_group *group = run->group;
	bool send = item->kind == COLL_SEND;

	task->kind = item->kind;
	task->item = item;
	task->run = run;
	task->early = NULL;
	task->staging = NULL;
	task->kernel = kernel_of(item, run->request->reduction);
	task->message_left = item->flags & COLL_MESSAGE_LEFT;
	task->has_successors = item->successor_count;
	task->data.buffer = buffer_of(run, data_of(item));
	task->left.buffer = buffer_of(run, &item->src);
	task->right.buffer = buffer_of(run, right_of(item));
	task->own_signature = 0;
	task->final_copy = final_copy_of(run, item);
	if (!coll_item_is_message(item))
		return;
	task->member = &group->members[item->peer];
	task->xfer.peer = task->member->peer;
	task->hdr.handle = send ? task->member->handle : group->origin;
	task->hdr.path = group->path;
	task->hdr.from =
		coll_hdr_from(COLL_MSG_DATA, 0, send ? coll_group_rank(group) : item->peer);
}

static struct coll_run *create(struct coll_group *group, struct coll_request *request)
{
	const struct coll_plan *plan = request->plan;
	struct coll_run *run = coll_pool_get(&group->engine->pool, coll_run_size(plan->item_count));

	if (!run)
		return NULL;
	*run = (struct coll_run){ .group = group,
				  .request = request,
				  .task_count = plan->item_count,
				  .traced = group->engine->trace,
				  .is_deferred = request->schedule->is_deferred,
				  .laid_out_for = SIZE_MAX };
	for (uint32_t i = plan->item_count; i--;) {
		struct coll_task *task = &run->tasks[i];

		bind_task(run, task, &plan->items[i]);
		task->predecessors = plan->waits[i];
		task->next_root = run->first_root;
		if (!task->predecessors)
			run->first_root = task;
	}
	return run;
}

static COLL_HOT struct grid grid_of(const struct coll_request *request, uint64_t window)
{
	const struct coll_schedule *schedule = request->schedule;
	size_t start = window * schedule->window,
	       block = MIN(request->bytes - start, schedule->window);
	size_t limit = block, parts = request->plan->parts;
	size_t element_size = schedule->element_size;

	if (!schedule->vector)
		return (struct grid){ start, block, request->bytes, SIZE_MAX };
	if (parts > 1)
		block = howmany(limit, parts * element_size) * element_size;
	return (struct grid){ start, block, block, limit };
}

static uint32_t blocks_in(const struct coll_request *request, enum coll_buffer buffer)
{
	const struct coll_schedule *schedule = request->schedule;
	uint32_t blocks = buffer == COLL_INPUT ? schedule->input_blocks : schedule->result_blocks;

	return schedule->vector ? blocks * request->plan->parts : blocks;
}

/* Scratch has the plan's lanes, and then a window's widened input and result. */
static size_t first_block_of(const struct coll_request *request, uint32_t buffer)
{
	size_t lanes = buffer < COLL_SCRATCH ? request->plan->scratch_lanes : buffer - COLL_SCRATCH;

	return lanes * request->plan->scratch_width +
	       (buffer == COLL_RESULT ? blocks_in(request, COLL_INPUT) : 0);
}

/* For the first window, which is the largest. */
static size_t scratch_size(const struct coll_request *request)
{
	uint8_t widening = request->schedule->widening;
	size_t blocks =
		widening ? first_block_of(request, COLL_RESULT) + blocks_in(request, COLL_RESULT)
			 : first_block_of(request, COLL_INPUT);

	return blocks ? grid_of(request, 0).block * blocks << widening : 0;
}

/* Plans for blocks that vary name one at a time. */
static COLL_HOT const struct coll_span *span_of(const struct coll_request *request,
						const struct coll_range *range)
{
	return (range->buffer < COLL_SCRATCH ? request->spans[range->buffer]
					     : request->rank_spans) +
	       range->first;
}

static COLL_HOT size_t length_of(const struct coll_request *request, const struct grid *grid,
				 const struct coll_range *range, bool varies)
{
	size_t len = varies ? span_of(request, range)->len : 0;

	if (varies)
		return MIN(len - MIN(grid->start, len), grid->block);
	return MIN(range->count * grid->block,
		   grid->limit - MIN(range->first * grid->block, grid->limit));
}

static COLL_HOT size_t offset_of(const struct coll_request *request, const struct grid *grid,
				 const struct coll_range *range, bool varies)
{
	if (coll_unlikely(range->buffer >= COLL_SCRATCH))
		return (first_block_of(request, range->buffer) + range->first) * grid->block;
	return grid->start +
	       (varies ? span_of(request, range)->offset : range->first * grid->stride);
}

static COLL_HOT void lay_out(struct coll_run *run, uint64_t window, bool varies)
{
	const struct coll_request *request = run->request;
	struct grid grid = grid_of(request, window);

	for (struct coll_task *task = run->tasks; task < run->tasks + run->task_count; task++) {
		const struct coll_item *item = task->item;

		task->len = length_of(request, &grid, data_of(item), varies);
		task->data.offset = offset_of(request, &grid, data_of(item), varies);
		task->hdr.label = coll_hdr_label(window, item->ordinal);
		if (item->kind >= COLL_RECV_REDUCE)
			task->left.offset = task->right.offset =
				offset_of(request, &grid, &item->src, varies);
		else if (varies && request->schedule->pairwise)
			task->own_signature = coll_sign(span_of(request, data_of(item))->len);
		if (coll_unlikely(item->kind == COLL_REDUCE))
			task->right.offset = offset_of(request, &grid, &item->right, varies);
	}
	run->window = window;
	run->is_last = window + request->depth >= request->windows;
	run->laid_out_for = window || varies ? SIZE_MAX : request->bytes;
}

static size_t wide_offset_of(const struct coll_request *request, const struct grid *grid,
			     const struct coll_range *range)
{
	return (first_block_of(request, range->buffer) + range->first) * grid->block
	       << request->schedule->widening;
}

/* Widens the window's input, or narrows its result. */
static void convert(const struct coll_run *run, enum coll_buffer buffer)
{
	const struct coll_request *request = run->request;
	const struct coll_schedule *schedule = request->schedule;
	struct grid grid = grid_of(request, run->window);
	bool varies = request->rank_spans;

	for (uint32_t block = 0; block < blocks_in(request, buffer); block++) {
		struct coll_range range = { buffer, block, 1 };
		size_t count = length_of(request, &grid, &range, varies) / schedule->element_size;
		void *own = (void *) (request->buffers[buffer] +
				      offset_of(request, &grid, &range, varies));
		void *wide = (void *) (run->buffers[COLL_SCRATCH] +
				       wide_offset_of(request, &grid, &range));

		if (count && buffer == COLL_INPUT)
			schedule->conversion.widen(wide, own, NULL, count, NULL);
		else if (count)
			schedule->conversion.narrow(own, wide, NULL, count, NULL);
	}
}

/* Every such window pauses at its end, where it is narrowed. */
static COLL_COLD void widen_window(struct coll_run *run)
{
	const struct coll_request *request = run->request;
	struct grid grid = grid_of(request, run->window);

	for (struct coll_task *task = run->tasks; task < run->tasks + run->task_count; task++) {
		task->len <<= request->schedule->widening;
		task->data.offset = wide_offset_of(request, &grid, data_of(task->item));
		task->left.offset = wide_offset_of(request, &grid, &task->item->src);
		task->right.offset = wide_offset_of(request, &grid, right_of(task->item));
	}
	run->is_wide = true;
	run->is_last = false;
	run->laid_out_for = SIZE_MAX;
	convert(run, COLL_INPUT);
}

bool coll_run_narrow(struct coll_run *run)
{
	convert(run, COLL_RESULT);
	run->is_wide = false;
	return run->window + run->request->depth >= run->request->windows;
}

void coll_run_lay_out(struct coll_run *run, uint64_t window)
{
	if (run->request->rank_spans)
		lay_out(run, window, true);
	else
		lay_out(run, window, false);
	if (coll_unlikely(run->request->schedule->widening))
		widen_window(run);
}

void coll_run_release_scratch(struct coll_pool *pool, struct coll_run *run)
{
	if (!run->scratch_size)
		return;
	coll_pool_put(pool, (void *) run->buffers[COLL_SCRATCH], run->scratch_size);
	run->scratch_size = 0;
	run->laid_out_for = SIZE_MAX;
}

bool coll_run_prepare(struct coll_group *group, struct coll_request *request, uint32_t index)
{
	struct coll_run *run = request->runs[index] ?: create(group, request);
	size_t size = scratch_size(request);

	request->runs[index] = run;
	if (!run)
		return false;
	if (size > run->scratch_size) {
		coll_run_release_scratch(&group->engine->pool, run);
		run->buffers[COLL_SCRATCH] = (uintptr_t) coll_pool_get(&group->engine->pool, size);
		if (!run->buffers[COLL_SCRATCH])
			return false;
		run->scratch_size = size;
	}
	coll_run_lay_out(run, index);
	return true;
}

void coll_run_free(struct coll_pool *pool, struct coll_run *run)
{
	coll_run_release_scratch(pool, run);
	coll_pool_put(pool, run, coll_run_size(run->task_count));
}

void coll_request_free(struct coll_engine *engine, struct coll_request *request)
{
	for (size_t i = 0; i < COLL_MAX_DEPTH; i++) {
		if (request->runs[i])
			coll_run_free(&engine->pool, request->runs[i]);
	}
	coll_schedule_release(&engine->schedules, request->schedule);
	coll_pool_put(&engine->pool, request, request->size);
}
