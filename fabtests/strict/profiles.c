/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The terms that FI_STRICT_PROFILE picks. All but the first are those of a cluster's provider, as
 * the source and the manual of libfabric 2.6 have them.
 */
#include "strict.h"

#define GENERIC_TAGS 0xaaaaaaaaaaaaaaaaULL
#define BASIC_MAP (FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

static const struct strict_profile profiles[] = {
	{ "strict", .tag_format = GENERIC_TAGS, .tag_bits = 64, .mode = FI_CONTEXT2,
	  .mr_mode = FI_MR_LOCAL | FI_MR_ENDPOINT, .inject_size = 128, .max_msg_size = 4096,
	  .depth = 32, .name_len = 16, .av_type = FI_AV_MAP },
	{ "cxi", .tag_format = GENERIC_TAGS >> 16, .tag_bits = 48, .protocol = FI_PROTO_CXI,
	  .mr_mode = FI_MR_PROV_KEY | FI_MR_ALLOCATED | FI_MR_ENDPOINT, .cq_data_size = 8,
	  .inject_size = 192, .max_msg_size = UINT32_MAX, .depth = 1024, .name_len = 16,
	  .addr_format = FI_ADDR_CXI, .av_type = FI_AV_TABLE, .unregistered_max = 192,
	  .extension = "dom_ops_v" },
	{ "efa", .tag_format = GENERIC_TAGS, .tag_bits = 64, .protocol = FI_PROTO_EFA,
	  .mr_mode = BASIC_MAP, .accepts_local = true, .cq_data_size = 4, .inject_size = 4096,
	  .max_msg_size = SIZE_MAX, .depth = 4096, .name_len = 32, .addr_format = FI_ADDR_EFA,
	  .av_type = FI_AV_TABLE, .unregistered_max = 4096, .quick_api = FI_VERSION(1, 18),
	  .extension = "efa domain ops" },
	{ "verbs", .tag_format = GENERIC_TAGS, .tag_bits = 64, .protocol = FI_PROTO_RXM,
	  .mr_mode = BASIC_MAP, .accepts_local = true, .cq_data_size = 4, .inject_size = 16384,
	  .max_msg_size = 1 << 30, .depth = 2048, .name_len = 48, .addr_format = FI_SOCKADDR_IB,
	  .av_type = FI_AV_TABLE, .unregistered_max = 16384 },
	/* As it is once Open MPI has opened an endpoint: it still says that it has 64 bits. */
	{ "psm3", .tag_format = GENERIC_TAGS, .tag_bits = 60, .protocol = FI_PROTO_PSMX3,
	  .mode = FI_CONTEXT, .inject_size = 64, .max_msg_size = UINT32_MAX & -4096, .depth = 4096,
	  .name_len = 48, .addr_format = FI_ADDR_STR, .av_type = FI_AV_MAP,
	  .unregistered_max = 64000 },
	{ "opx", .tag_format = GENERIC_TAGS, .tag_bits = 64, .protocol = FI_PROTO_OPX,
	  .mode = FI_CONTEXT2 | FI_ASYNC_IOV, .cq_data_size = 4, .inject_size = 16,
	  .max_msg_size = UINT32_MAX, .depth = 4096, .name_len = 16, .addr_format = FI_ADDR_OPX,
	  .av_type = FI_AV_MAP, .unregistered_max = 16384 },
	{ "ucx", .tag_format = GENERIC_TAGS, .tag_bits = 64, .inject_size = 1024,
	  .max_msg_size = SIZE_MAX, .depth = 1024, .name_len = 1024, .av_type = FI_AV_MAP,
	  .unregistered_max = 8192, .refuses_eq = true },
};

const struct strict_profile *strict_profile(void)
{
	const char *name = getenv("FI_STRICT_PROFILE") ?: "strict";

	for (size_t i = 0; i < sizeof(profiles) / sizeof(*profiles); i++) {
		if (!strcmp(name, profiles[i].name))
			return &profiles[i];
	}
	strict_breach("there is no profile '%s'", name);
}
