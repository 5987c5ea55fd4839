/* SPDX-License-Identifier: BSD-2-Clause */
/* The context's life. */
#include <rdma/fi_cm.h>

#include "engine/trace.h"
#include "group/join.h"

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

int coll_context_init(struct coll_context *ctx, const struct fi_info *info)
{
	int ret;

	ctx->info = info;
	coll_list_init(&ctx->groups);
	coll_list_init(&ctx->joins);
	coll_list_init(&ctx->given_up);
	ctx->port.slot_size =
		MIN(COLL_JOIN_SLOT_SIZE, info->ep_attr->max_msg_size ?: COLL_JOIN_SLOT_SIZE);
	ctx->port.mailbox_tag = COLL_JOIN_TAG;
	ctx->port.failed = coll_channel_post_failed;
	coll_port_init(&ctx->port, info);
	ret = coll_engine_init(&ctx->engine);
	if (!ret)
		ret = coll_settings_read(&ctx->settings);
	if (!ret && ctx->settings.rules)
		ret = load_rules(ctx);
	if (!ret && ctx->settings.trace)
		ret = coll_trace_open(ctx->settings.trace, &ctx->engine.trace);
	if (ret)
		return ret;
	if (ctx->port.slot_size < JOIN_SLOT_MIN)
		return COLL_REFUSE(FI_EMSGSIZE, FI_LOG_EP_CTRL,
				   "max_msg_size is too small to join");
	ctx->engine.probe_joiners = coll_join_probe_pending;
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

int coll_context_enable(struct coll_context *ctx, struct fid_domain *domain, struct fid_ep *ep)
{
	char name[FI_PATH_MAX + 1] = "";
	size_t len = sizeof(name) - 1;
	int ret = fi_getname(&ep->fid, name, &len);

	if (ret)
		return ret;
	if (!ctx->directory->name_len)
		ctx->directory->name_len = len;
	ctx->name = coll_name_digest(ctx->directory, name);
	ctx->port.domain = domain;
	ctx->port.ep = ep;
	return coll_port_open_mailboxes(&ctx->port, COLL_JOIN_MAILBOXES);
}

void coll_context_quiesce(struct coll_context *ctx)
{
	coll_port_quiesce(&ctx->port);
}

void coll_context_cleanup(struct coll_context *ctx)
{
	coll_engine_cleanup(&ctx->engine);
	coll_port_cleanup(&ctx->port);
	coll_pending_cleanup(ctx);
	coll_steps_cleanup(ctx);
	coll_shrink_cleanup(ctx);
	if (ctx->rules)
		coll_rules_free(ctx->rules);
}
