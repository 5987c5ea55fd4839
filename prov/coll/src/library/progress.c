/* SPDX-License-Identifier: BSD-2-Clause */
/* Drives the core and the host in turn. */
#include "library/progress.h"

#include <sched.h>
#include <stdlib.h>

#include "engine/deferred.h"
#include "engine/engine.h"
#include "engine/executor.h"
#include "engine/failure.h"
#include "group/context.h"
#include "library/error.h"
#include "library/network.h"

/*
 * A peer may be waiting for the host, so even a run of short waits on one node gives it one poll in
 * so many. A wait that has lasted this long gives it every one.
 */
#define POLLS_PER_HOST_TURN 128

/* The host may call back from within one of its own sends. */
static COLL_HOT bool try_enter(struct coll_library *library)
{
	if (coll_unlikely(library->threaded) ? pthread_mutex_trylock(&library->mutex)
					     : library->entered)
		return false;
	library->entered = true;
	return true;
}

int coll_library_unlock_and_call_back(struct coll_library *library)
{
	struct ofi_coll_request *request = library->ended, *next;
	int count = 0;

	library->ended = NULL;
	library->ended_end = &library->ended;
	coll_library_unlock(library);
	for (; request; request = next, count++) {
		next = request->next;
		request->callback(
			request->context,
			request->error ? coll_error_take(request->error, request->error_text) : 0);
		free(request);
	}
	return count;
}

/* A rank that has never opened a dependent cannot tell it that the parent is broken. */
static COLL_COLD void break_dependents(struct coll_library *library)
{
	library->dependents_ms = library->ctx.engine.tick_ms;
	coll_list_foreach_safe (&library->ctx.engine.busy, struct coll_group, group, busy) {
		const struct ofi_coll_comm *comm =
			container_of(group, struct ofi_coll_comm, membership.group);

		if (group->outstanding && comm->parent &&
		    coll_group_is_broken(&comm->parent->membership.group))
			coll_group_blame(group, group->seq, COLL_CAUSE_ABORTED,
					 coll_group_rank(group));
	}
	coll_executor_run_all(&library->ctx.engine);
}

static bool may_run(void *context, bool wants_completion, const void *awaited)
{
	const struct ofi_coll_request *request = context;

	return !wants_completion || !request->blocks || &request->done == awaited;
}

static bool run_user_ops(struct coll_library *library, const int *awaited)
{
	struct coll_deferred deferred;
	bool moved = false;

	for (; coll_deferred_take(&library->ctx.engine, &deferred, may_run, awaited);
	     moved = true) {
		coll_library_unlock(library);
		coll_deferred_run(&deferred);
		coll_library_enter(library);
		coll_deferred_finish(&deferred);
	}
	return moved;
}

/* `awaited` is the flag that this thread waits for, or NULL. */
static COLL_HOT bool drive(struct coll_library *library, const int *awaited)
{
	struct coll_context *ctx = &library->ctx;
	bool moved = coll_engine_progress(&ctx->engine);

	if (coll_unlikely(!coll_list_empty(&ctx->engine.deferred)))
		moved |= run_user_ops(library, awaited);
	if (coll_unlikely(coll_context_busy(ctx))) {
		moved |= !coll_list_empty(&ctx->joins) && coll_network_poll(library);
		moved |= coll_context_progress(ctx);
	}
	if (coll_unlikely(library->dependents_ms != ctx->engine.tick_ms))
		break_dependents(library);
	return moved;
}

static void run_host(const struct coll_library *library)
{
	if (library->config.host)
		library->host.progress(library->config.context);
}

static COLL_HOT bool is_hosts_turn(struct coll_library *library)
{
	uint32_t polls = atomic_load_explicit(&library->polls, memory_order_relaxed) + 1;

	atomic_store_explicit(&library->polls, polls, memory_order_relaxed);
	return !(polls % POLLS_PER_HOST_TURN);
}

/* The host may yield by itself too, so a rank that yields gives it only every other poll. */
void coll_library_wait(struct coll_library *library, const int *flag)
{
	struct coll_context *ctx = &library->ctx;

	for (uint64_t polls = 0;; polls++) {
		bool needs_host = true, yields = polls >= COLL_POLLS_WITH_OWN_CORE;

		if (!polls || try_enter(library)) {
			bool moved =
				__atomic_load_n(flag, __ATOMIC_RELAXED) || drive(library, flag);

			if (moved)
				library->patience.polls = polls = 0;
			yields = !moved && (!coll_list_empty(&ctx->joins) ||
					    coll_patience_is_spent(&library->patience,
								   ctx->engine.oversubscribed));
			needs_host = library->uses_host &&
				     (ctx->engine.remote_outstanding || ctx->pending);
			coll_library_leave(library);
		}
		if (__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {
			if (coll_unlikely(is_hosts_turn(library)))
				run_host(library);
			return;
		}
		if (is_hosts_turn(library) || needs_host ||
		    (yields ? polls % 2 : polls >= POLLS_PER_HOST_TURN))
			run_host(library);
		if (yields)
			sched_yield();
	}
}

bool coll_library_poll(struct coll_library *library)
{
	bool moved = false, yields = false;

	run_host(library);
	if (try_enter(library)) {
		moved = drive(library, NULL);
		if (moved)
			library->patience.polls = 0;
		else
			yields = coll_patience_is_spent(&library->patience,
							library->ctx.engine.oversubscribed);
		coll_library_leave(library);
	}
	if (yields)
		sched_yield();
	return moved;
}

void coll_library_linger(struct coll_library *library, uint64_t most_ms)
{
	for (uint64_t deadline_ms = coll_now_ms() + most_ms;
	     coll_network_has_unsent(library) && coll_now_ms() < deadline_ms;) {
		coll_engine_progress(&library->ctx.engine);
		coll_library_leave(library);
		run_host(library);
		sched_yield();
		coll_library_enter(library);
	}
}

int ofi_coll_progress(struct ofi_coll_comm *comm)
{
	if (!comm || !try_enter(comm->library))
		return 0;
	drive(comm->library, NULL);
	return coll_library_leave(comm->library);
}

int ofi_coll_poll(struct ofi_coll_comm *comm)
{
	return comm && coll_library_poll(comm->library);
}

void ofi_coll_wait_for(struct ofi_coll_comm *comm, const int *flag)
{
	coll_library_enter(comm->library);
	coll_library_wait(comm->library, flag);
}
