/* SPDX-License-Identifier: BSD-2-Clause */
/* The address of an ofi transport. */
#ifndef COLL_OFI_ADDRESS_H
#define COLL_OFI_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

#define COLL_MAX_ADDRESS 120

/* What members exchange in order to reach one another. */
struct coll_ofi_address {
	uint32_t slot_size;
	/* Of the context that it serves, and the digest of that one's name. */
	uint32_t incarnation;
	uint64_t owner;
	_Alignas(uint64_t) char name[COLL_MAX_ADDRESS];
};

typedef bool (*coll_ofi_left_fn)(void *arg, const struct coll_ofi_address *address);

#endif
