/* SPDX-License-Identifier: BSD-2-Clause */
/* Sets a context up, drives its joins and splits, and takes it down. */
#include "group/context.h"

#include "engine/engine.h"
#include "engine/trace.h"
#include "group/join.h"
#include "group/membership.h"
#include "group/shrink.h"
#include "group/split.h"
#include "group/watch.h"

/* How long a failed join waits for its last words to leave. */
#define FAREWELL_MS 300
#define JOIN_SLOT_MIN (sizeof(struct coll_join_hdr) + sizeof(struct coll_fault) + 1)

static int load_rules(struct coll_context *ctx)
{
	char error[PATH_MAX + 256] = "";
	int ret = coll_rules_load(ctx->settings.rules, &ctx->rules, error, sizeof(error));

	if (!ret)
		return 0;
	coll_alert("%s", error);
	return ret == -FI_ENOMEM ? ret : -FI_EINVAL;
}

static void log_settings(const struct coll_settings *settings)
{
	if (!settings->shm)
		COLL_INFO(FI_LOG_EP_CTRL,
			  "shared memory is not used: FI_OFI_COLL_SHM turns it off");
	else if (settings->protocol != COLL_PROTOCOL_AUTO &&
		 settings->protocol != COLL_PROTOCOL_PULL)
		COLL_INFO(FI_LOG_EP_CTRL,
			  "single copy is not used: FI_OFI_COLL_SHM_MOVER rules it out");
}

int coll_context_init(struct coll_context *ctx)
{
	int ret;

	coll_list_init(&ctx->groups);
	coll_list_init(&ctx->joins);
	coll_list_init(&ctx->splits);
	
	coll_list_init(&ctx->succeeded.ledgers);
	coll_list_init(&ctx->given_up.ledgers);
	ret = coll_engine_init(&ctx->engine);
	if (!ret)
		ret = coll_settings_read(&ctx->settings);
	if (!ret && ctx->settings.rules)
		ret = load_rules(ctx);
	if (!ret && ctx->settings.trace)
		ret = coll_trace_open(ctx->settings.trace, &ctx->engine.trace);
	if (ret)
		return ret;
	if (ctx->message_max < JOIN_SLOT_MIN)
		return COLL_REFUSE(FI_EMSGSIZE, FI_LOG_EP_CTRL,
				   "max_msg_size is too small to join");
	ctx->engine.probe_joiners = coll_join_probe_pending;
	ctx->engine.split_failed = coll_split_hear_failure;
	ctx->engine.schedules.rules = ctx->rules;
	ctx->engine.stall_ms = ctx->settings.stall_ms;
	ctx->engine.protocol = coll_protocol_rule(ctx->settings.protocol);
	coll_protocol_override(&ctx->engine.protocol, ctx->rules);
	coll_place_read(&ctx->process.place, ctx->settings.node);
	coll_cpus_read_limit(&ctx->process.cpus, "/proc/self/cgroup", "/sys/fs/cgroup");
	log_settings(&ctx->settings);
	COLL_INFO(FI_LOG_EP_CTRL, "reduction kernels: %s", coll_reduce_isa());
	return 0;
}

void coll_context_cleanup(struct coll_context *ctx)
{
	coll_engine_cleanup(&ctx->engine);
	coll_splits_cleanup(ctx);
	coll_ledgers_cleanup(ctx);
	if (ctx->rules)
		coll_rules_free(ctx->rules);
}

/* Returns whether the join has ended. */
static bool advance(struct coll_join *join, uint64_t now_ms, bool due)
{
	if (coll_join_advance(join))
		return true;
	if (join->running && !join->fault.cause && due)
		coll_join_watch(join, now_ms);
	if (!join->fault.cause)
		return false;
	if (join->ledger) {
		coll_join_leave(join);
		if (coll_shrink_retry(join))
			return false;
		join->fail_by_ms = now_ms + FAREWELL_MS;
	}
	return !join->membership->ctx->unsent || now_ms >= join->fail_by_ms;
}

bool coll_context_progress(struct coll_context *ctx)
{
	bool moved = coll_splits_progress(ctx);
	uint64_t now_ms = coll_now_ms();
	bool due = now_ms - ctx->watched_ms >= COLL_JOIN_WATCH_MS;

	if (due)
		ctx->watched_ms = now_ms;
	coll_list_foreach_safe (&ctx->joins, struct coll_join, join, entry) {
		struct coll_membership *membership = join->membership;
		struct coll_fault fault;

		if (!advance(join, now_ms, due))
			continue;
		fault = join->fault;
		coll_join_free(join);
		coll_membership_report(membership, fault.cause ? &fault : NULL);
		moved = true;
	}
	return moved;
}

void coll_context_close_group(struct coll_membership *membership)
{
	struct coll_context *ctx = membership->ctx;
	struct coll_transport *local = ctx->engine.transports[COLL_TRANSPORT_LOCAL];
	uint32_t rank = coll_group_rank(&membership->group);

	if (membership->join) {
		struct coll_fault fault = coll_fault_about(COLL_CAUSE_GIVEN_UP, rank, rank);

		coll_attempt_fail(membership->join, &fault, true);
		coll_join_free(membership->join);
	}
	coll_splits_close(membership);
	coll_membership_release(membership);
	if (local && coll_list_empty(&ctx->joins))
		coll_segments_trim(local);
}
