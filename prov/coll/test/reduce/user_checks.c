/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks the adapter of user-defined operations. */
#include "checks.h"

#include <stdalign.h>
#include <string.h>

#include "samples.h"

#define MARGIN 32
#define CAPACITY (3 * COLL_MAX_ELEMENT_SIZE + 2 * MARGIN)

struct user_type {
	size_t size, alignment;
	bool saw_misaligned;
};

struct layout {
	size_t count;
	int dst, left, right;	 /* which buffer each is */
	unsigned int misaligned; /* a bit for each buffer */
};

static alignas(MARGIN) uint8_t original[3][CAPACITY], buffers[3][CAPACITY], expected[3][CAPACITY];

/* Shows the operands' order, and where each element starts. */
static uint8_t mix(uint8_t in, uint8_t inout, size_t place_in_element)
{
	return (uint8_t) (3 * in + 7 * inout + place_in_element % 251);
}

static void mix_elements(const void *in, void *inout, size_t count, void *context)
{
	struct user_type *type = context;
	const uint8_t *from = in;
	uint8_t *to = inout;

	if (((uintptr_t) in | (uintptr_t) inout) % type->alignment)
		type->saw_misaligned = true;
	for (size_t at = 0; at < count * type->size; at++)
		to[at] = mix(from[at], to[at], at % type->size);
}

static size_t start_of(const struct layout *layout, int buffer)
{
	return MARGIN + (layout->misaligned >> buffer & 1);
}

static bool layout_is_right(struct user_type type, const struct layout *layout, bool commutative)
{
	size_t dst = start_of(layout, layout->dst), left = start_of(layout, layout->left);
	size_t right = start_of(layout, layout->right), bytes = layout->count * type.size;
	static _Alignas(max_align_t) char stage[COLL_STAGE_SIZE];
	struct coll_reduction reduction;

	for (int i = 0; i < 3; i++) {
		memcpy(buffers[i], original[i], bytes + 2 * MARGIN);
		memcpy(expected[i], original[i], bytes + 2 * MARGIN);
	}
	for (size_t at = 0; at < bytes; at++)
		expected[layout->dst][dst + at] =
			mix(original[layout->left][left + at], original[layout->right][right + at],
			    at % type.size);

	coll_reduction_init_user(&reduction, mix_elements, &type, type.size, commutative);
	reduction.stage = stage;
	reduction.combine(buffers[layout->dst] + dst, buffers[layout->left] + left,
			  buffers[layout->right] + right, layout->count, &reduction);
	for (int i = 0; i < 3; i++)
		if (memcmp(buffers[i], expected[i], bytes + 2 * MARGIN) != 0)
			return FAILED("buffer %d holds the wrong bytes", i);
	if (type.saw_misaligned)
		return FAILED("the function got a misaligned pointer");
	return reduction.finish == reduction.combine && !reduction.single &&
	       reduction.element_size == type.size && reduction.commutative == commutative;
}

static bool every_layout_is_right(struct user_type type, size_t count)
{
	static const int roles[][3] = { { 0, 1, 2 }, { 1, 1, 2 }, { 2, 1, 2 }, { 1, 1, 1 } };

	for (size_t i = 0; i < sizeof(roles) / sizeof(roles[0]); i++)
		for (unsigned int misaligned = 0; misaligned < 8; misaligned++) {
			struct layout layout = { count, roles[i][0], roles[i][1], roles[i][2],
						 misaligned };

			if (!layout_is_right(type, &layout, misaligned % 2))
				return FAILED(
					"with %zu elements of %zu bytes, roles %zu, misaligned %#x",
					count, type.size, i, misaligned);
		}
	return true;
}

bool user_functions_get_aligned_operands_in_order(void)
{
	static const struct user_type user_types[] = {
		{ 1, 1, false },    { 7, 1, false },
		{ 12, 4, false },   { 24, 8, false },
		{ 48, 16, false },  { 4096, 16, false },
		{ 5000, 8, false }, { COLL_MAX_ELEMENT_SIZE, 16, false },
	};

	random_bytes(original, sizeof(original));
	for (size_t i = 0; i < sizeof(user_types) / sizeof(user_types[0]); i++) {
		struct user_type type = user_types[i];

		if (!every_layout_is_right(type, 0) || !every_layout_is_right(type, 1) ||
		    !every_layout_is_right(type, 3 + 10000 / type.size))
			return false;
	}
	return true;
}
