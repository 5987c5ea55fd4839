/* SPDX-License-Identifier: BSD-2-Clause */
/* The address of an ofi transport. */
#ifndef COLL_OFI_ADDRESS_H
#define COLL_OFI_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

/* No provider's name is longer. */
#define COLL_MAX_NAME 4096
#define COLL_LEAST_NAME_ROOM 120

/* What members exchange in order to reach one another: the transport's address_size bytes. */
struct coll_ofi_address {
	uint32_t slot_size;
	/* Of the context that it serves, and the digest of that one's name. */
	uint32_t incarnation;
	uint64_t owner;
	/* Zeros follow it, to a length that is the same for all of a provider's names. */
	char name[];
};

union coll_ofi_any_address {
	struct coll_ofi_address address;
	char bytes[sizeof(struct coll_ofi_address) + COLL_MAX_NAME];
};

typedef bool (*coll_ofi_left_fn)(void *arg, const struct coll_ofi_address *address);

#endif
