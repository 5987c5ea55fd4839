/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the running libfabric's current entry points. */
#include "transport/ofi/compat.h"

#include <dlfcn.h>
#include <strings.h>

static typeof(fi_getinfo) *current_getinfo = fi_getinfo;
static typeof(fi_dupinfo) *current_dupinfo = fi_dupinfo;
static typeof(fi_freeinfo) *current_freeinfo = fi_freeinfo;

static _Thread_local bool inside_getinfo;

void coll_compat_init(void)
{
	void *getinfo = dlsym(RTLD_DEFAULT, "fi_getinfo");
	void *dupinfo = dlsym(RTLD_DEFAULT, "fi_dupinfo");
	void *freeinfo = dlsym(RTLD_DEFAULT, "fi_freeinfo");

	if (getinfo && dupinfo && freeinfo) {
		current_getinfo = getinfo;
		current_dupinfo = dupinfo;
		current_freeinfo = freeinfo;
	}
}

int coll_lower_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		       const struct fi_info *hints, struct fi_info **info)
{
	int ret;

	inside_getinfo = true;
	ret = current_getinfo(version, node, service, flags | COLL_GETINFO_UNFILTERED, hints, info);
	inside_getinfo = false;
	return ret;
}

struct fi_info *coll_dupinfo(const struct fi_info *info)
{
	return current_dupinfo(info);
}

void coll_freeinfo(struct fi_info *info)
{
	current_freeinfo(info);
}

struct fi_info *coll_ofi_hints(void)
{
	struct fi_info *hints = coll_dupinfo(NULL);

	if (!hints)
		return NULL;
	hints->caps = FI_TAGGED;
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	return hints;
}

bool coll_inside_getinfo(void)
{
	return inside_getinfo;
}

bool coll_runs_on(const struct fi_info *info, const char *core)
{
	const char *name = info->fabric_attr->prov_name;

	return strcspn(name, ";") == strlen(core) && !strncasecmp(name, core, strlen(core));
}
