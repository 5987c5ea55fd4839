/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes a kernel of a user's function, which computes inout = in op inout. */
#include "reduce/reduce.h"

#include <stdalign.h>
#include <string.h>

/* Operands that cannot be used where they lie are staged, this much at a time. */
#define STAGE_BYTES 4096

/* A type's alignment divides its size, and that is all that is known of the user's type. */
static bool is_aligned(const void *buffer, size_t element_size)
{
	size_t alignment = element_size & -element_size;

	if (alignment > alignof(max_align_t))
		alignment = alignof(max_align_t);
	return !((uintptr_t) buffer & (alignment - 1));
}

/*
 * The operands are never swapped, even for a commutative function: it need not commute in its
 * bits, and every member must get the same ones.
 */
static void combine_user(void *dst, const void *left, const void *right, size_t count,
			 const struct coll_reduction *reduction)
{
	size_t size = reduction->element_size, total = count * size;
	bool stage_in = !is_aligned(left, size);
	bool stage_inout = dst == left || !is_aligned(dst, size);
	char *in_stage = reduction->stage, *inout_stage = in_stage + COLL_MAX_ELEMENT_SIZE;
	size_t piece = total;

	if (stage_in || stage_inout)
		piece = size < STAGE_BYTES ? STAGE_BYTES / size * size : size;

	for (size_t at = 0; at < total; at += piece) {
		size_t bytes = total - at < piece ? total - at : piece;
		const void *in = (const char *) left + at;
		void *inout = stage_inout ? inout_stage : (char *) dst + at;

		if (stage_in)
			in = memcpy(in_stage, in, bytes);
		if (stage_inout || dst != right)
			memcpy(inout, (const char *) right + at, bytes);
		reduction->user_fn(in, inout, bytes / size, reduction->user_context);
		if (stage_inout)
			memcpy((char *) dst + at, inout, bytes);
	}
}

void coll_reduction_init_user(struct coll_reduction *reduction, fi_coll_user_fn fn, void *context,
			      size_t element_size, bool commutative)
{
	*reduction = (struct coll_reduction){
		.combine = combine_user,
		.finish = combine_user,
		.element_size = element_size,
		.commutative = commutative,
		.user_fn = fn,
		.user_context = context,
	};
}
