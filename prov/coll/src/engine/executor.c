/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Requests start in the group's order and complete in it. One starts beside earlier ones unless it
 * shares memory with them that either writes, or is a barrier. The oldest always runs, on every
 * member, so members need not agree on how many others do.
 */
#include "engine/executor.h"

#include "engine/match.h"
#include "engine/rendezvous.h"
#include "engine/report.h"
#include "engine/spare.h"
#include "engine/task.h"
#include "engine/unexpected.h"
#include "engine/unwind.h"

/* Beyond this, more requests at once only push one another out of the cache. */
#define ACTIVE_BYTES (512 * COLL_KIB)

/* With what credit allows to be unread, this is fewer windows than a header can tell apart. */
#define LONGEST_LEAD 256

#define LONG_COPY (128 * COLL_KIB)
/* Two readings of the clock would be much of a small call's work, so most stand for others. */
#define ALWAYS_TIMED_CALLS 256
#define ALWAYS_TIMED_BYTES (16 * COLL_KIB)
#define TIME_SAMPLING_BITS 4

/* A header with credit to repay is left to coll_task_send. */
static COLL_HOT void start_send(struct coll_run *run, struct coll_task *task)
{
	struct coll_peer *peer = task->xfer.peer;
	struct coll_transport *transport = peer->transport;
	char *buf = coll_run_locate(run, task->data);

	if (coll_likely(task->len <= transport->put_max && !coll_is_packed(buf) &&
			coll_credit_suffices(run->group, task->member, task->len) &&
			!coll_credit_is_due(run->group, task->member) &&
			transport->ops->put(peer, &task->hdr, buf, task->len))) {
		coll_credit_spend(task->member, task->len);
		coll_task_finish(task);
	} else {
		task->xfer.buf = buf;
		coll_task_send(task);
	}
}

/* If all else that the copy waits for is done, the receive can fill the copy's target itself. */
static COLL_HOT void skip_final_copy(struct coll_run *run, struct coll_task *task)
{
	struct coll_task *copy = task->final_copy;

	if (copy->waits != 1 || coll_run_locate(run, copy->data) != task->operand || run->traced)
		return;
	task->xfer.buf = (char *) task->operand;
	copy->waits++;
	run->unfinished--;
}

static COLL_HOT void start_receive(struct coll_run *run, struct coll_task *task)
{
	task->xfer.buf = coll_run_locate(run, task->data);
	task->xfer.peer->expected_len = task->missing = task->len;
	task->operand = coll_run_locate(run, task->left);
	if (task->final_copy)
		skip_final_copy(run, task);
	coll_task_begin_waiting(task, COLL_POSTED);
	if (coll_unlikely(task->len > task->xfer.peer->transport->eager_max) && !task->early)
		coll_task_grant(task, false);
}

/*
 * A lower provider moves nothing during a long copy. One that falls within a rendezvous lets one
 * direction's data get ahead of the other's RTS, and the two then take turns.
 */
static COLL_HOT bool postpone_copy(struct coll_run *run, struct coll_task *task)
{
	if (coll_likely(task->len < LONG_COPY || !run->group->remote) || task->has_successors ||
	    run->postponed_copy || run->unfinished == 1)
		return false;
	run->postponed_copy = task;
	run->unfinished--;
	return true;
}

static COLL_HOT void run_locally(struct coll_run *run, struct coll_task *task)
{
	const struct coll_reduction *reduction = run->request->reduction;
	char *to = coll_run_locate(run, task->data), *from = coll_run_locate(run, task->left);

	if (!task->kernel && to != from)
		coll_task_copy(task, to, from, task->len);
	else if (task->kernel && task->len && !run->is_deferred)
		task->kernel(to, from, coll_run_locate(run, task->right),
			     task->len / reduction->element_size, reduction);
	coll_task_finish(task);
}

static COLL_HOT void start_task(struct coll_run *run, struct coll_task *task)
{
	coll_hdr_set_call(&task->hdr, run->request->seq,
			  run->request->signature + task->own_signature);
	if (coll_unlikely(run->traced))
		task->started = coll_now_ns();
	/* An empty message is sent once, for its signature. */
	if (coll_unlikely(run->window) && !task->len)
		coll_task_finish(task);
	else if (task->kind == COLL_SEND)
		start_send(run, task);
	else if (task->kind <= COLL_RECV_REDUCE)
		start_receive(run, task);
	else if (!postpone_copy(run, task))
		run_locally(run, task);
	if (coll_unlikely(task->early))
		coll_unexpected_replay(run->group, &task->early, coll_match_again);
}

static __attribute__((noinline)) void start_ready_tasks(struct coll_group *group)
{
	struct coll_task *task;

	while ((task = group->ready) && coll_likely(!coll_group_is_broken(group))) {
		group->ready = task->next_ready;
		if (!group->ready)
			group->ready_end = &group->ready;
		start_task(task->run, task);
	}
}

/* The run is laid out. */
static COLL_HOT void start_window(struct coll_run *run)
{
	struct coll_task *task, *end = run->tasks + run->task_count;

	run->content = 0;
	run->unfinished = run->task_count + 1;
	for (task = run->tasks; task < end; task++) {
		task->waits = task->predecessors;
		task->status = COLL_IDLE;
	}
	for (task = run->first_root; task; task = task->next_root)
		start_task(run, task);
	coll_run_count_down(run);
}

static bool leads_too_far(const struct coll_run *run)
{
	const struct coll_request *request = run->request;

	for (uint32_t i = 0; i < request->started_runs; i++) {
		if (run->window > request->runs[i]->window + LONGEST_LEAD)
			return true;
	}
	return false;
}

static void release_leaders(const struct coll_request *request)
{
	for (uint32_t i = 0; i < request->started_runs; i++) {
		struct coll_run *run = request->runs[i];

		if (run->held_back && !leads_too_far(run)) {
			run->held_back = false;
			coll_run_pause(run);
		}
	}
}

/* For a run whose window is done but for a postponed copy or its narrowing, or that has more
 * windows. */
static __attribute__((noinline)) void continue_run(struct coll_group *group)
{
	struct coll_run *run = group->paused;

	group->paused = run->next;
	if (run->postponed_copy) {
		run->unfinished = 1;
		coll_task_make_ready(group, run->postponed_copy);
		run->postponed_copy = NULL;
		return;
	}
	if (run->is_wide && coll_run_narrow(run)) {
		run->request->running--;
		return;
	}
	run->held_back = leads_too_far(run);
	if (run->held_back)
		return;
	coll_run_lay_out(run, run->window + run->request->depth);
	start_window(run);
	release_leaders(run->request);
	start_ready_tasks(group);
	coll_unexpected_replay(group, &run->early, coll_match_again);
}

static COLL_HOT bool start_run(struct coll_group *group, struct coll_request *request,
			       uint32_t index)
{
	struct coll_run *run = request->runs[index];

	if (!run || run->laid_out_for != request->bytes) {
		if (coll_unlikely(!coll_run_prepare(group, request, index))) {
			request->started_runs = index;
			coll_group_fail(group, group->seq, -FI_ENOMEM, coll_group_rank(group));
			return false;
		}
		run = request->runs[index];
	}
	run->buffers[COLL_INPUT] = request->buffers[COLL_INPUT];
	run->buffers[COLL_RESULT] = request->buffers[COLL_RESULT];
	request->started_runs = index + 1;
	start_window(run);
	return true;
}

static __attribute__((noinline)) void start_other_runs(struct coll_group *group,
						       struct coll_request *request)
{
	for (uint32_t index = 1; index < request->depth && start_run(group, request, index);)
		index++;
}

static COLL_HOT uint8_t time_weight_of(const struct coll_group *group,
				       const struct coll_request *request)
{
	if (coll_unlikely(request->bytes > ALWAYS_TIMED_BYTES || group->remote ||
			  request->stats->calls < ALWAYS_TIMED_CALLS || group->engine->report))
		return 1;
	return request->seq * 0x9e3779b9U >> (32 - TIME_SAMPLING_BITS) ? 0
								       : 1 << TIME_SAMPLING_BITS;
}

/* Messages that came early are matched after the first sends, which peers are waiting for. */
static COLL_HOT void start_request(struct coll_group *group, struct coll_request *request)
{
	uint32_t seq = group->seq + group->active_count++;

	request->seq = seq;
	group->active[seq % COLL_MAX_ACTIVE] = request;
	request->time_weight = time_weight_of(group, request);
	if (coll_unlikely(request->time_weight))
		request->started = coll_cycles();
	request->running = request->depth;
	if (start_run(group, request, 0) && coll_unlikely(request->depth > 1))
		start_other_runs(group, request);
	if (group->ready)
		start_ready_tasks(group);
	group->active_bytes += request->weight;
	if (coll_unlikely(*coll_unexpected_bucket(group, request->seq)))
		coll_unexpected_replay_seq(group, request->seq, coll_match_again);
}

static COLL_HOT bool overlap(struct coll_extent a, struct coll_extent b)
{
	return MAX(a.start, b.start) < MIN(a.end, b.end);
}

static COLL_HOT bool conflicts(const struct coll_request *request, struct coll_extent reads,
			       struct coll_extent writes)
{
	return overlap(request->writes, writes) || overlap(request->writes, reads) ||
	       overlap(request->reads, writes);
}

static COLL_HOT struct coll_extent hull(struct coll_extent a, struct coll_extent b)
{
	return (struct coll_extent){ MIN(a.start, b.start), MAX(a.end, b.end) };
}

/* Calls on buffers that follow one another fall outside the bounds, and need no search. */
static __attribute__((noinline)) bool admit_beside(struct coll_group *group,
						   const struct coll_request *request)
{
	/* A barrier's message says that its sender has finished all earlier collectives. */
	if (request->schedule->call.kind == FI_COLL_BARRIER ||
	    group->active_count == COLL_MAX_ACTIVE ||
	    group->active_bytes + request->weight > ACTIVE_BYTES)
		return false;
	if (group->active_count == 1) {
		group->reads = coll_group_request(group, group->seq)->reads;
		group->writes = coll_group_request(group, group->seq)->writes;
	}
	for (uint32_t i = conflicts(request, group->reads, group->writes) ? group->active_count : 0;
	     i--;) {
		const struct coll_request *other = coll_group_request(group, group->seq + i);

		if (other->running && conflicts(request, other->reads, other->writes))
			return false;
	}
	group->reads = hull(group->reads, request->reads);
	group->writes = hull(group->writes, request->writes);
	return true;
}

/* Whether the collective at this place in the order is still to be run and to succeed. */
static COLL_HOT bool is_viable(const struct coll_group *group, uint32_t seq)
{
	return coll_likely(group->state == COLL_GROUP_READY) ||
	       (group->state == COLL_GROUP_DOOMED && coll_seq_before(seq, group->fault_seq));
}

static COLL_HOT bool admit(struct coll_group *group, const struct coll_request *request)
{
	return is_viable(group, group->seq + group->active_count) &&
	       (!group->active_count || admit_beside(group, request));
}

static void note_time(const struct coll_group *group, const struct coll_request *request)
{
	uint64_t cycles = coll_cycles() - request->started;

	request->stats->cycles += cycles * request->time_weight;
	if (group->engine->report)
		coll_report_call(group, request, cycles);
}

static COLL_HOT void complete_oldest(struct coll_group *group, struct coll_request *request)
{
	struct coll_stats *stats = request->stats;

	stats->calls++;
	stats->bytes += request->bytes;
	stats->algo_calls[request->schedule->choice.index]++;
	if (coll_unlikely(request->time_weight))
		note_time(group, request);
	group->active_count--;
	group->active_bytes -= request->weight;
	coll_request_report(group, request, NULL);
	coll_spare_keep(group, request);
}

static __attribute__((noinline)) bool start_queued(struct coll_group *group)
{
	struct coll_request *request = coll_list_first(&group->queue, struct coll_request, queued);

	if (!admit(group, request))
		return false;
	coll_list_remove(&request->queued);
	start_request(group, request);
	return true;
}

static COLL_COLD void run_unviable(struct coll_group *group)
{
	if (group->state == COLL_GROUP_DOOMED && (group->outstanding || group->found_here))
		group->state = COLL_GROUP_BREAKING;
	if (coll_group_is_broken(group))
		coll_group_unwind(group);
}

void coll_executor_run(struct coll_group *group)
{
	while (is_viable(group, group->seq)) {
		struct coll_request *oldest = coll_group_request(group, group->seq);

		if (group->ready) {
			start_ready_tasks(group);
		} else if (coll_unlikely(group->paused)) {
			continue_run(group);
		} else if (group->active_count && !oldest->running) {
			complete_oldest(group, oldest);
			if (!group->outstanding && group->state == COLL_GROUP_READY)
				return;
		} else if (coll_likely(coll_list_empty(&group->queue)) || !start_queued(group)) {
			return;
		}
	}
	run_unviable(group);
}

static COLL_HOT void record(const struct coll_group *group, struct coll_request *request)
{
	struct coll_flight_log *log = group->engine->recorder.log;

	request->flight = log->count++;
	log->ring[request->flight % FI_COLL_RECORDED_CALLS] = (struct coll_flight){
		.call = coll_request_summary(request),
		.group = group->label,
		.seq = group->seq + group->outstanding,
		.rank = coll_group_rank(group),
		.size = coll_group_size(group),
	};
}

bool coll_executor_submit(struct coll_group *group, struct coll_request *request)
{
	struct coll_engine *engine = group->engine;

	if (coll_unlikely(atomic_load_explicit(&group->abort_requested, memory_order_relaxed)))
		coll_group_take_abort(group);
	if (coll_likely(group->outstanding == group->active_count && admit(group, request))) {
		start_request(group, request);
	} else {
		request->running = 1;
		coll_list_append(&group->queue, &request->queued);
	}
	record(group, request);
	group->moves += !group->outstanding++;
	engine->outstanding++;
	engine->remote_outstanding += group->remote;
	if (coll_unlikely(coll_list_empty(&group->busy)))
		coll_list_append(&engine->busy, &group->busy);
	return !request->running || group->paused || group->state != COLL_GROUP_READY;
}
