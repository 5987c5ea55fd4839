/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A buffer that only a packer can reach has an address that no memory has: the packer's index in
 * the top byte, and below it an offset. So all but the final copy treats it like any other.
 */
#ifndef COLL_PACKER_H
#define COLL_PACKER_H

#include <ofi_coll.h>

#include "base/base.h"

#define COLL_PACKED_SHIFT 56
#define COLL_FIRST_PACKER 0xfeULL

/* A call has two packers: 0 for its input, and 1 for its result. */
static inline void *coll_packed_buffer(unsigned int index)
{
	return (void *) (uintptr_t) ((COLL_FIRST_PACKER + index) << COLL_PACKED_SHIFT);
}

static COLL_HOT bool coll_is_packed(const void *address)
{
	return (uint64_t) (uintptr_t) address >> COLL_PACKED_SHIFT >= COLL_FIRST_PACKER;
}

/* Either address, or both, may be packed. */
void coll_packed_copy(const struct ofi_coll_packer *packers, void *to, const void *from,
		      size_t len);

#endif
