/* SPDX-License-Identifier: BSD-2-Clause */
/* The copies that mind the caches. */
#include "base/cache.h"

#include <criterion/criterion.h>

#define LONG_LEN (16 * COLL_KIB)
#define SPREAD (3 * COLL_CACHE_LINE)
#define ROOM (LONG_LEN + 2 * SPREAD)
#define UNTOUCHED 0xff

/* At every alignment of the target, and with lengths around `middle`. */
static void check_copy(void (*copy)(void *to, const void *from, size_t len), size_t middle)
{
	static _Alignas(COLL_CACHE_LINE) unsigned char from[ROOM], to[ROOM], expected[ROOM];

	for (size_t i = 0; i < ROOM; i++)
		from[i] = i % UNTOUCHED;
	for (size_t at = 0; at <= COLL_CACHE_LINE; at++) {
		for (size_t len = middle - SPREAD; len <= middle + SPREAD; len++) {
			memset(to, UNTOUCHED, ROOM);
			memset(expected, UNTOUCHED, ROOM);
			memcpy(expected + at, from + 3, len);
			copy(to + at, from + 3, len);
			if (memcmp(to, expected, ROOM) != 0)
				cr_assert_fail("%zu bytes at offset %zu", len, at);
		}
	}
}

Test(cache, a_streamed_copy_is_exact_at_every_alignment_and_length)
{
	check_copy(coll_stream, SPREAD);
}

Test(cache, a_copy_to_shared_lines_is_exact_at_every_alignment_and_length)
{
	check_copy(coll_copy_to_shared, LONG_LEN);
}
