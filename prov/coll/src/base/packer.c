/* SPDX-License-Identifier: BSD-2-Clause */
/* Copies through a call's packers. */
#include "base/packer.h"

#define BOUNCE_SIZE 2048

static const struct ofi_coll_packer *locate(const struct ofi_coll_packer *packers,
					    const void *address, size_t *offset)
{
	unsigned int index = (uint64_t) (uintptr_t) address >> COLL_PACKED_SHIFT & 1;

	*offset = (uintptr_t) address - (uintptr_t) coll_packed_buffer(index);
	return &packers[index];
}

void coll_packed_copy(const struct ofi_coll_packer *packers, void *to, const void *from, size_t len)
{
	size_t to_offset, from_offset;
	const struct ofi_coll_packer *target = locate(packers, to, &to_offset);
	const struct ofi_coll_packer *source = locate(packers, from, &from_offset);
	char bounce[BOUNCE_SIZE];

	if (!len)
		return;
	if (!coll_is_packed(from) && !coll_is_packed(to)) {
		memcpy(to, from, len);
	} else if (!coll_is_packed(from)) {
		target->unpack(target->context, to_offset, from, len);
	} else if (!coll_is_packed(to)) {
		source->pack(source->context, from_offset, to, len);
	} else {
		for (size_t at = 0; at < len; at += sizeof(bounce)) {
			size_t step = MIN(len - at, sizeof(bounce));

			source->pack(source->context, from_offset + at, bounce, step);
			target->unpack(target->context, to_offset + at, bounce, step);
		}
	}
}
