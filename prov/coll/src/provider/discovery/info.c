/* SPDX-License-Identifier: BSD-2-Clause */
/* Translates an fi_info between the caller's view and the lower provider's. */
#include "provider/discovery/info.h"

#include <strings.h>

#include "base/settings.h"
#include "engine/fault.h"
#include "provider/collective/bootstrap.h"
#include "provider/objects/object.h"
#include "transport/ofi/compat.h"
#include "transport/ofi/frame.h"

/* FI_BUFFERED_RECV, which libfabric 2 no longer names. Joins' messages allow for neither. */
#define UNUSABLE_MODES (FI_MSG_PREFIX | 1ULL << 51)
#define DIRECTIONS (FI_SEND | FI_RECV)

bool coll_name_strip(char *names, const char *separators)
{
	const size_t own_len = strlen(COLL_NAME);

	for (char *at = names; *at;) {
		size_t len = strcspn(at, separators);

		if (len == own_len && !strncasecmp(at, COLL_NAME, len)) {
			if (at[len])
				memmove(at, at + len + 1, strlen(at + len));
			else
				at[at == names ? 0 : -1] = '\0';
			return true;
		}
		at += len + !!at[len];
	}
	return false;
}

static void lower_caps(uint64_t *caps, bool collective, uint64_t directions)
{
	if (coll_settings_single_node())
		*caps &= ~(FI_LOCAL_COMM | FI_REMOTE_COMM);
	if (*caps && collective)
		*caps |= FI_TAGGED | (*caps & DIRECTIONS ? directions : 0);
	*caps &= ~FI_COLLECTIVE;
}

static void lower_domain(struct fi_domain_attr *attr, bool collective)
{
	struct coll_object *domain = attr->domain ? coll_object_check(&attr->domain->fid, 0) : NULL;

	if (domain)
		attr->domain = (struct fid_domain *) domain->lower;
	lower_caps(&attr->caps, false, 0);
	attr->mr_mode &= ~FI_MR_COLLECTIVE;
	if (!collective)
		return;
	attr->threading = FI_THREAD_SAFE;
	attr->max_err_data = 0;
	if (attr->data_progress != FI_PROGRESS_AUTO)
		attr->data_progress = FI_PROGRESS_MANUAL;
}

static void lower_fabric(struct fi_fabric_attr *attr)
{
	struct coll_object *fabric = attr->fabric ? coll_object_check(&attr->fabric->fid, 0) : NULL;

	if (fabric)
		attr->fabric = (struct fid_fabric *) fabric->lower;
	attr->prov_version = 0;
	if (attr->prov_name && coll_name_strip(attr->prov_name, ";") && !*attr->prov_name) {
		free(attr->prov_name);
		attr->prov_name = NULL;
	}
}

struct fi_info *coll_info_lower(const struct fi_info *upper, bool collective)
{
	struct fi_info *info = coll_dupinfo(upper);

	if (!info)
		return NULL;
	lower_caps(&info->caps, collective, DIRECTIONS);
	if (collective)
		info->mode &= ~UNUSABLE_MODES;
	if (info->tx_attr)
		lower_caps(&info->tx_attr->caps, collective, FI_SEND);
	if (info->rx_attr)
		lower_caps(&info->rx_attr->caps, collective, FI_RECV);
	if (info->ep_attr && !info->ep_attr->type)
		info->ep_attr->type = FI_EP_RDM;
	if (info->domain_attr)
		lower_domain(info->domain_attr, collective);
	if (info->fabric_attr)
		lower_fabric(info->fabric_attr);
	return info;
}

void coll_info_make_manual(struct fi_info *lower)
{
	lower->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	lower->domain_attr->control_progress = FI_PROGRESS_MANUAL;
}

static void raise_caps(uint64_t *caps, const struct fi_info *hints, bool collective)
{
	*caps &= ~FI_COLLECTIVE;
	if (!collective)
		return;
	*caps = (*caps | FI_COLLECTIVE) & ~FI_HMEM;
	if (hints && hints->caps && !(hints->caps & FI_TAGGED))
		*caps &= ~FI_TAGGED;
}

static void raise_for_collectives(struct fi_info *info, const struct fi_info *hints)
{
	const struct fi_domain_attr *asked = hints ? hints->domain_attr : NULL;
	size_t receives = hints && hints->rx_attr ? hints->rx_attr->size : 0;
	struct fi_domain_attr *attr = info->domain_attr;

	info->mode &= ~UNUSABLE_MODES;
	attr->threading = asked && asked->threading ? asked->threading : FI_THREAD_SAFE;
	attr->data_progress =
		asked && asked->data_progress ? asked->data_progress : FI_PROGRESS_MANUAL;
	attr->control_progress =
		asked && asked->control_progress ? asked->control_progress : attr->data_progress;
	attr->max_err_data = MAX(attr->max_err_data, COLL_FAULT_TEXT);
	if (info->rx_attr->size > receives + COLL_JOIN_MAILBOXES)
		info->rx_attr->size -= COLL_JOIN_MAILBOXES;
}

static const char *why_unusable(const struct fi_info *info, bool collective)
{
	if (info->ep_attr->type != FI_EP_RDM)
		return "its endpoints are not FI_EP_RDM";
	if (!collective)
		return NULL;
	if (!(info->caps & FI_TAGGED))
		return "it has no tagged messages";
	if (coll_tag_bits(info) < COLL_TAG_BITS)
		return "its tags are shorter than 48 bits";
	if (info->mode & FI_MSG_PREFIX)
		return "it needs FI_MSG_PREFIX";
	return info->domain_attr->threading == FI_THREAD_SAFE ? NULL : "it is not FI_THREAD_SAFE";
}

static uint64_t join_tag_of(const struct fi_info *lower, bool collective)
{
	return 1ULL << (collective ? coll_tag_bits(lower) - 1 : 63);
}

/* Only a format that is as wide as can be tells how wide the lower provider's is. */
int coll_info_join_tag(const struct fi_info *info, bool collective, uint64_t *tag)
{
	struct fi_info *hints, *found;
	int ret;

	*tag = 1ULL << 63;
	if (!collective || !info->ep_attr || info->ep_attr->mem_tag_format >> 62)
		return 0;
	hints = coll_dupinfo(info);
	if (!hints)
		return -FI_ENOMEM;
	hints->ep_attr->mem_tag_format = 0;
	ret = coll_lower_getinfo(info->fabric_attr->api_version ?: fi_version(), NULL, NULL, 0,
				 hints, &found);
	coll_freeinfo(hints);
	if (ret)
		return ret;
	*tag = join_tag_of(found, true);
	coll_freeinfo(found);
	return 0;
}

bool coll_info_raise(struct fi_info *info, const struct fi_info *hints, bool collective)
{
	const char *reason = why_unusable(info, collective);
	uint64_t *format = &info->ep_attr->mem_tag_format, join_tag = join_tag_of(info, collective);
	uint64_t asked = hints && hints->ep_attr ? hints->ep_attr->mem_tag_format : 0;

	if (!reason && asked >= join_tag)
		reason = "the hints leave no bit of its tags for joins";
	if (reason) {
		COLL_INFO(FI_LOG_CORE, "not stacking on %s: %s", info->fabric_attr->prov_name,
			  reason);
		return false;
	}
	if (asked)
		*format = asked;
	else if (!*format && info->caps & FI_TAGGED)
		*format = join_tag - 1;
	while (*format >= join_tag)
		*format >>= 1;
	raise_caps(&info->caps, hints, collective);
	raise_caps(&info->tx_attr->caps, hints, collective);
	raise_caps(&info->rx_attr->caps, hints, collective);
	if (collective)
		raise_for_collectives(info, hints);
	if (coll_settings_single_node()) {
		info->caps |= FI_LOCAL_COMM | FI_REMOTE_COMM;
		info->domain_attr->caps |= FI_LOCAL_COMM | FI_REMOTE_COMM;
	}
	/* The lower provider's open objects are not the caller's to see. */
	info->fabric_attr->fabric = hints && hints->fabric_attr ? hints->fabric_attr->fabric : NULL;
	info->domain_attr->domain = hints && hints->domain_attr ? hints->domain_attr->domain : NULL;
	return true;
}
