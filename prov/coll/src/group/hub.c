/* SPDX-License-Identifier: BSD-2-Clause */
/* The hub's life. */
#include <rdma/fi_cm.h>

#include "base/cache.h"
#include "engine/trace.h"
#include "group/join.h"
#include "group/place.h"

#define JOIN_SLOT_MIN (sizeof(struct coll_join_hdr) + sizeof(struct coll_fault) + 1)

static int load_rules(struct coll_hub *hub)
{
	char error[PATH_MAX + 256] = "";
	int ret = coll_rules_load(hub->settings.rules, &hub->rules, error, sizeof(error));

	if (!ret)
		return 0;
	coll_alert("%s", error);
	return ret == -FI_ENOMEM ? ret : -FI_EINVAL;
}

int coll_hub_init(struct coll_hub *hub, const struct fi_info *info)
{
	int ret;

	hub->info = info;
	coll_list_init(&hub->groups);
	coll_list_init(&hub->joins);
	coll_list_init(&hub->given_up);
	hub->port.slot_size =
		MIN(COLL_JOIN_SLOT_SIZE, info->ep_attr->max_msg_size ?: COLL_JOIN_SLOT_SIZE);
	hub->port.mailbox_tag = COLL_JOIN_TAG;
	hub->port.failed = coll_channel_post_failed;
	coll_port_init(&hub->port, info);
	ret = coll_engine_init(&hub->engine);
	if (!ret)
		ret = coll_settings_read(&hub->settings);
	if (!ret && hub->settings.rules)
		ret = load_rules(hub);
	if (!ret && hub->settings.trace)
		ret = coll_trace_open(hub->settings.trace, &hub->engine.trace);
	if (ret)
		return ret;
	if (hub->port.slot_size < JOIN_SLOT_MIN)
		return COLL_REFUSE(FI_EMSGSIZE, FI_LOG_EP_CTRL,
				   "max_msg_size is too small to join");
	hub->engine.probe_joiners = coll_join_probe_pending;
	hub->engine.rules = hub->rules;
	hub->engine.stall_ms = hub->settings.stall_ms;
	hub->engine.cache_size = coll_streaming_can_pay() ? coll_cache_size() : 0;
	coll_place_identify(&hub->card, hub->settings.node);
	COLL_INFO(FI_LOG_EP_CTRL, "reduction kernels: %s", coll_reduce_isa());
	return 0;
}

int coll_hub_enable(struct coll_hub *hub, struct fid_domain *domain, struct fid_ep *ep)
{
	char name[FI_PATH_MAX + 1] = "";
	size_t len = sizeof(name) - 1;
	int ret = fi_getname(&ep->fid, name, &len);

	if (ret)
		return ret;
	if (!hub->directory->name_len)
		hub->directory->name_len = len;
	hub->name = coll_name_digest(hub->directory, name);
	hub->port.domain = domain;
	hub->port.ep = ep;
	return coll_port_open_mailboxes(&hub->port, COLL_JOIN_MAILBOXES);
}

void coll_hub_quiesce(struct coll_hub *hub)
{
	coll_port_quiesce(&hub->port);
}

void coll_hub_cleanup(struct coll_hub *hub)
{
	coll_engine_cleanup(&hub->engine);
	coll_port_cleanup(&hub->port);
	coll_meetings_cleanup(hub);
	coll_steps_cleanup(hub);
	coll_shrink_cleanup(hub);
	if (hub->rules)
		coll_rules_free(hub->rules);
}
