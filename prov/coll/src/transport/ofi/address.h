/* SPDX-License-Identifier: BSD-2-Clause */
/* The address of an ofi transport. */
#ifndef COLL_OFI_ADDRESS_H
#define COLL_OFI_ADDRESS_H

#include <stdint.h>

#define COLL_MAX_ADDRESS 120

/* What members exchange in order to reach one another. */
struct coll_ofi_address {
	uint32_t slot_size;
	uint32_t len;
	char name[COLL_MAX_ADDRESS];
};

#endif
