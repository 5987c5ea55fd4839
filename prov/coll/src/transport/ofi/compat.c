/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the running libfabric's current entry points. */
#include "transport/ofi/compat.h"

#include <dlfcn.h>
#include <strings.h>

/* The latest whose structures are known here. */
#define NEWEST_API FI_VERSION(2, 6)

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
	hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_RAW | FI_MR_VIRT_ADDR |
				      FI_MR_ALLOCATED | FI_MR_PROV_KEY;
	return hints;
}

/* efa, for one, reads between nodes with RDMA only for a caller of 1.18 or later. */
uint32_t coll_api_version(void)
{
	return MIN(fi_version(), NEWEST_API);
}

/* efa and ofi_rxm keep a cache of registrations only for a caller that offers to make none. */
int coll_ofi_getinfo(struct fi_info *hints, struct fi_info **info)
{
	int ret;

	hints->domain_attr->mr_mode &= ~FI_MR_LOCAL;
	ret = coll_lower_getinfo(coll_api_version(), NULL, NULL, 0, hints, info);
	hints->domain_attr->mr_mode |= FI_MR_LOCAL;
	return ret == -FI_ENODATA
		       ? coll_lower_getinfo(coll_api_version(), NULL, NULL, 0, hints, info)
		       : ret;
}

/*
 * Some that match all 64 bits say so with a format whose top bit is 0, or with none. psm2 and psm3
 * have only 60, whatever they say, once any endpoint of the process has asked for CQ data.
 */
unsigned int coll_tag_bits(const struct fi_info *info)
{
	uint64_t format = info->ep_attr->mem_tag_format;
	unsigned int bits = !format || format >> 62 ? 64 : 64 - __builtin_clzll(format);
	uint32_t protocol = info->ep_attr->protocol;

	return protocol == FI_PROTO_PSMX2 || protocol == FI_PROTO_PSMX3 ? MIN(bits, 60) : bits;
}

bool coll_inside_getinfo(void)
{
	return inside_getinfo;
}

bool coll_runs_on(const struct fi_info *info, const char *core)
{
	const char *name = info->fabric_attr->prov_name;

	return name && strcspn(name, ";") == strlen(core) && !strncasecmp(name, core, strlen(core));
}
