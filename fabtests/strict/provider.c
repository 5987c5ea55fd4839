/* SPDX-License-Identifier: BSD-2-Clause */
/* The strict provider's entry point, settings, discovery and fabric. */
#include <rdma/providers/fi_prov.h>

#include "strict.h"

#define PRIMARY_CAPS (FI_MSG | FI_TAGGED | FI_DIRECTED_RECV)
#define IMPLIED_CAPS (FI_SEND | FI_RECV | FI_LOCAL_COMM)

static struct fi_provider provider;
static atomic_int open_fabrics;

static size_t setting(const char *name, size_t value)
{
	fi_param_get_size_t(&provider, name, &value);
	return value;
}

struct strict_settings strict_read_settings(void)
{
	const struct strict_profile *profile = strict_profile();

	return (struct strict_settings){
		.profile = profile,
		.seed = setting("seed", 1),
		.max_msg_size = setting("max_msg_size", profile->max_msg_size),
		.depth = setting("depth", profile->depth),
		.fail_one_in = setting("fail_one_in", 0),
	};
}

static bool accepts_queues(const struct fi_info *hints, const struct strict_settings *settings)
{
	size_t depth = settings->depth;
	const struct fi_tx_attr *tx = hints->tx_attr;
	const struct fi_rx_attr *rx = hints->rx_attr;

	if (tx && (tx->msg_order || tx->inject_size > settings->profile->inject_size ||
		   tx->size > depth || tx->iov_limit > 1))
		return false;
	return !rx || !(rx->msg_order || rx->size > depth || rx->iov_limit > 1);
}

static bool accepts(const struct fi_info *hints, const struct strict_settings *settings)
{
	const struct fi_domain_attr *domain = hints->domain_attr;
	const struct fi_ep_attr *ep = hints->ep_attr;
	const struct strict_profile *profile = settings->profile;

	if ((hints->caps & ~(PRIMARY_CAPS | IMPLIED_CAPS)) || profile->mode & ~hints->mode)
		return false;
	if (hints->addr_format && hints->addr_format != profile->addr_format)
		return false;
	if (!domain || profile->mr_mode & ~domain->mr_mode ||
	    domain->cq_data_size > profile->cq_data_size)
		return false;
	if (ep && ep->type != FI_EP_UNSPEC && ep->type != FI_EP_RDM)
		return false;
	if (ep && ep->max_msg_size > settings->max_msg_size)
		return false;
	return accepts_queues(hints, settings);
}

static void describe(struct fi_info *info, const struct strict_settings *settings)
{
	struct fi_domain_attr *domain = info->domain_attr;
	const struct strict_profile *profile = settings->profile;

	info->caps = PRIMARY_CAPS | IMPLIED_CAPS;
	info->mode = info->tx_attr->mode = info->rx_attr->mode = profile->mode;
	info->addr_format = profile->addr_format;
	info->ep_attr->protocol = profile->protocol;
	domain->cq_data_size = profile->cq_data_size;
	info->tx_attr->size = info->rx_attr->size = settings->depth;
	info->tx_attr->iov_limit = info->rx_attr->iov_limit = 1;
	info->tx_attr->inject_size = settings->profile->inject_size;
	info->ep_attr->type = FI_EP_RDM;
	info->ep_attr->max_msg_size = settings->max_msg_size;
	info->ep_attr->mem_tag_format = profile->tag_format;
	info->ep_attr->tx_ctx_cnt = info->ep_attr->rx_ctx_cnt = 1;
	domain->threading = FI_THREAD_SAFE;
	domain->control_progress = FI_PROGRESS_AUTO;
	domain->data_progress = FI_PROGRESS_MANUAL;
	domain->resource_mgmt = FI_RM_ENABLED;
	domain->av_type = profile->av_type;
	domain->mr_mode = profile->mr_mode;
	domain->mr_key_size = sizeof(uint64_t);
	domain->mr_iov_limit = domain->max_ep_tx_ctx = domain->max_ep_rx_ctx = 1;
	domain->cq_cnt = domain->ep_cnt = domain->cntr_cnt = domain->mr_cnt = 1024;
	domain->tx_ctx_cnt = domain->rx_ctx_cnt = 1024;
	domain->caps = FI_LOCAL_COMM;
	domain->name = strdup("strict");
	info->fabric_attr->name = strdup("strict");
}

static void follow(struct fi_info *info, const struct fi_info *hints)
{
	const struct fi_domain_attr *wanted = hints->domain_attr;

	if (hints->caps & PRIMARY_CAPS)
		info->caps = hints->caps | IMPLIED_CAPS;
	if (hints->tx_attr)
		info->tx_attr->op_flags = hints->tx_attr->op_flags;
	if (hints->rx_attr)
		info->rx_attr->op_flags = hints->rx_attr->op_flags;
	if (strict_profile()->accepts_local)
		info->domain_attr->mr_mode |= wanted->mr_mode & FI_MR_LOCAL;
	if (wanted->threading)
		info->domain_attr->threading = wanted->threading;
	if (wanted->data_progress)
		info->domain_attr->data_progress = wanted->data_progress;
	if (wanted->av_type)
		info->domain_attr->av_type = wanted->av_type;
}

static int get_info(uint32_t version, const char *node, const char *service, uint64_t flags,
		    const struct fi_info *hints, struct fi_info **out)
{
	struct strict_settings settings = strict_read_settings();
	struct fi_info *info;

	if (hints && !accepts(hints, &settings))
		return -FI_ENODATA;
	info = strict_fails(NULL) ? NULL : fi_allocinfo();
	if (!info)
		return -FI_ENOMEM;
	describe(info, &settings);
	if (hints)
		follow(info, hints);
	info->tx_attr->caps = info->caps & (FI_MSG | FI_TAGGED | FI_SEND);
	info->rx_attr->caps = info->caps & (PRIMARY_CAPS | FI_RECV);
	*out = info;
	return 0;
}

static int fabric_close(struct fid *fid)
{
	struct strict_fabric *fabric = (struct strict_fabric *) fid;

	strict_require(!fabric->users, "a fabric was closed while in use");
	open_fabrics--;
	free(fabric);
	return 0;
}

static struct fi_ops fabric_fi_ops = STRICT_FI_OPS(fabric_close, STRICT_NOSYS, STRICT_NOSYS);

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(fabric_ops),
	.domain = strict_domain_open,
	.passive_ep = STRICT_NOSYS,
	.eq_open = strict_eq_open,
	.wait_open = STRICT_NOSYS,
	.trywait = STRICT_NOSYS,
	.domain2 = STRICT_NOSYS,
};

static int fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **out, void *context)
{
	struct strict_fabric *fabric = strict_fails(NULL) ? NULL : calloc(1, sizeof(*fabric));

	if (!fabric)
		return -FI_ENOMEM;
	fabric->fid.fid = (struct fid){ FI_CLASS_FABRIC, context, &fabric_fi_ops };
	fabric->fid.ops = &fabric_ops;
	open_fabrics++;
	*out = &fabric->fid;
	return 0;
}

/* Anything else that is left open keeps its fabric from closing. */
static void check_for_leaks(void)
{
	strict_require(!open_fabrics, "a fabric was still open at exit");
}

__attribute__((visibility("default"))) struct fi_provider *fi_prov_ini(void);

struct fi_provider *fi_prov_ini(void)
{
	provider.name = "strict";
	provider.version = FI_VERSION(1, 0);
	provider.fi_version = fi_version();
	provider.getinfo = get_info;
	provider.fabric = fabric_open;
	provider.cleanup = check_for_leaks;
	fi_param_define(&provider, "profile", FI_PARAM_STRING,
			"Takes the terms of cxi, efa, verbs, psm3, opx or ucx");
	fi_param_define(&provider, "seed", FI_PARAM_SIZE_T, "Seeds the schedule (default: 1)");
	fi_param_define(&provider, "max_msg_size", FI_PARAM_SIZE_T,
			"The largest message (default: the profile's)");
	fi_param_define(
		&provider, "depth", FI_PARAM_SIZE_T,
		"Operations that may be pending in each direction (default: the profile's)");
	fi_param_define(&provider, "fail_one_in", FI_PARAM_SIZE_T,
			"Fails one in this many calls and transfers on a domain (default: none)");
	return &provider;
}
