/* SPDX-License-Identifier: BSD-2-Clause */
/* What differs among the libfabric versions that one build runs on, and what is private to it. */
#ifndef COLL_COMPAT_H
#define COLL_COMPAT_H

#include "base/base.h"

/* Keeps FI_PROVIDER from filtering the results of fi_getinfo. Private, but the same since 1.17. */
#define COLL_GETINFO_UNFILTERED (1ULL << 58)
/* Any of these shows that a provider, not a program, called fi_getinfo. */
#define COLL_GETINFO_BY_PROVIDER (0xfULL << 58)

/* struct fi_cq_err_entry as of API 1.20. Earlier versions use a prefix of it. */
struct coll_cq_entry {
	void *op_context;
	uint64_t flags;
	size_t len;
	void *buf;
	uint64_t data;
	uint64_t tag;
	size_t olen;
	int err;
	int prov_errno;
	void *err_data;
	size_t err_data_size;
	fi_addr_t src_addr;
};

/*
 * The running library's own fi_getinfo and kin. The ones that the linker binds are as old as the
 * headers, and drop the newer fields of fi_info.
 */
void coll_compat_init(void);
int coll_lower_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		       const struct fi_info *hints, struct fi_info **info);
struct fi_info *coll_dupinfo(const struct fi_info *info);
void coll_freeinfo(struct fi_info *info);
/* What the transport needs of any provider; or NULL. */
struct fi_info *coll_ofi_hints(void);
uint32_t coll_api_version(void);
/* What meets such hints, on the terms that give the provider's quickest path. */
int coll_ofi_getinfo(struct fi_info *hints, struct fi_info **info);
/* How many of a tag's bits, from the lowest up, the provider matches. */
unsigned int coll_tag_bits(const struct fi_info *info);

/* Whether this is the core provider at the bottom of the stack. */
bool coll_runs_on(const struct fi_info *info, const char *core);

static inline bool coll_runs_on_tcp(const struct fi_info *info)
{
	return coll_runs_on(info, "tcp") || coll_runs_on(info, "net");
}

static inline bool coll_runs_on_sockets(const struct fi_info *info)
{
	return coll_runs_on_tcp(info) || coll_runs_on(info, "sockets") || coll_runs_on(info, "udp");
}

/* True on a thread that is inside coll_lower_getinfo, where the layer must offer nothing. */
bool coll_inside_getinfo(void);

/* psm's wait objects signal only when a call of the provider's has made a completion. */
static inline bool coll_descriptors_wake(const char *provider)
{
	return strncmp(provider, "psm", 3) != 0;
}

#endif
