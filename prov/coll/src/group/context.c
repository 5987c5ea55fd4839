/* SPDX-License-Identifier: BSD-2-Clause */
/* Sets a context up, drives its joins and splits, and takes it down. */
#include "group/context.h"

#include <sys/random.h>
#include <unistd.h>

#include "engine/engine.h"
#include "engine/report.h"
#include "engine/trace.h"
#include "group/join.h"
#include "group/membership.h"
#include "group/shrink.h"
#include "group/split.h"
#include "group/watch.h"

/* How long a failed join waits for its last words to leave. */
#define FAREWELL_MS 300
#define JOIN_SLOT_MIN (sizeof(struct coll_join_hdr) + sizeof(struct coll_join_news) + 1)
#define TEND_MS 50
#define TRIM_MS 1000
/* Half of the handles that fit the short form of a header. */
#define FIRST_HANDLES (1 << 19)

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

/* A pending join may be about to use what looks unused. */
static void trim(struct coll_context *ctx, uint64_t now_ms)
{
	struct coll_transport *local = ctx->engine.transports[COLL_TRANSPORT_LOCAL];
	struct coll_transport *remote = ctx->engine.transports[COLL_TRANSPORT_REMOTE];
	bool departed = ctx->departures != ctx->directory->departures;

	if (!coll_list_empty(&ctx->joins))
		return;
	if (local)
		coll_segments_trim(local);
	if (departed)
		coll_ledgers_trim(ctx);
	ctx->departures = ctx->directory->departures;
	if (!departed && now_ms - ctx->trimmed_ms < TRIM_MS)
		return;
	ctx->trimmed_ms = now_ms;
	if (remote && ctx->bootstrap->trim_remote)
		ctx->bootstrap->trim_remote(ctx, remote);
}

static void tend(struct coll_engine *engine, uint64_t now_ms)
{
	struct coll_context *ctx = coll_container(engine, struct coll_context, engine);

	if ((now_ms - ctx->tended_ms < TEND_MS && !ctx->unsent) || !ctx->directory ||
	    engine->closing)
		return;
	ctx->tended_ms = now_ms;
	if (ctx->bootstrap->poll)
		ctx->bootstrap->poll(ctx);
	trim(ctx, now_ms);
}

static bool has_unsent(struct coll_engine *engine)
{
	return coll_container(engine, struct coll_context, engine)->unsent;
}

static const struct coll_engine_hooks hooks = {
	.identify = coll_membership_identify,
	.tell_aside = coll_membership_tell_aside,
	.has_unsent = has_unsent,
	.tend = tend,
	.split_failed = coll_split_hear_failure,
};

/*
 * Its handles must not be those of an earlier process at its address, whose peers may still send.
 */
static int draw_identity(struct coll_context *ctx)
{
	uint32_t random[2];

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return COLL_REFUSE(errno, FI_LOG_EP_CTRL, "getrandom: %s", strerror(errno));
	ctx->incarnation = random[0] | 1;
	ctx->pid = getpid();
	ctx->engine.last_handle = random[1] % FIRST_HANDLES;
	gethostname(ctx->process.host, sizeof(ctx->process.host));
	return 0;
}

int coll_context_init(struct coll_context *ctx)
{
	int ret;

	coll_list_init(&ctx->groups);
	coll_list_init(&ctx->joins);
	coll_list_init(&ctx->splits);

	coll_list_init(&ctx->succeeded.ledgers);
	coll_list_init(&ctx->given_up.ledgers);
	ctx->engine.hooks = &hooks;
	ret = coll_engine_init(&ctx->engine) ?: draw_identity(ctx);
	if (!ret)
		ret = coll_settings_read(&ctx->settings);
	if (!ret && ctx->settings.rules)
		ret = load_rules(ctx);
	if (!ret && ctx->settings.trace)
		ret = coll_trace_open(ctx->settings.trace, &ctx->engine.trace);
	if (!ret && ctx->settings.report)
		ret = coll_report_open(ctx->settings.report, &ctx->engine.report);
	if (ret)
		return ret;
	if (ctx->message_max < JOIN_SLOT_MIN)
		return COLL_REFUSE(FI_EMSGSIZE, FI_LOG_EP_CTRL,
				   "max_msg_size is too small to join");
	ctx->engine.schedules.rules = ctx->rules;
	ctx->engine.stall_ms = ctx->settings.stall_ms;
	ctx->engine.protocol = coll_protocol_rule(ctx->settings.protocol);
	coll_protocol_override(&ctx->engine.protocol, ctx->rules);
	coll_place_read(&ctx->process.place, ctx->settings.node);
	coll_cpus_read_limit(&ctx->process.cpus, "/proc/self/cgroup", "/sys/fs/cgroup");
	ctx->process.nics = coll_nics_count("/sys", ctx->first_nic);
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
	if (!join->fail_by_ms) {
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
		coll_membership_report(membership, fault.cause ? &fault : NULL, NULL);
		moved = true;
	}
	return moved;
}

void coll_context_check_owner(struct coll_context *ctx)
{
	if (getpid() != ctx->pid)
		ctx->engine.forked = ctx->engine.closing = true;
}

void coll_context_close_group(struct coll_membership *membership)
{
	struct coll_context *ctx = membership->ctx;
	uint32_t rank = coll_group_rank(&membership->group);

	coll_context_check_owner(ctx);
	if (membership->join) {
		struct coll_fault fault = coll_fault_about(COLL_CAUSE_GIVEN_UP, rank, rank);

		coll_attempt_fail(membership->join, &fault, true);
		coll_join_free(membership->join);
	}
	coll_splits_close(membership);
	coll_membership_release(membership);
	if (!ctx->engine.forked)
		trim(ctx, coll_now_ms());
}
