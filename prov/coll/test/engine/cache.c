/* SPDX-License-Identifier: BSD-2-Clause */
/* Copying past the caches. */
#include "base/cache.h"

#include <criterion/criterion.h>

#define LONGEST (4 * COLL_CACHE_LINE)
#define UNTOUCHED 0xff

Test(cache, a_streamed_copy_is_exact_at_every_alignment_and_length)
{
	_Alignas(COLL_CACHE_LINE) unsigned char from[2 * LONGEST], to[2 * LONGEST];
	unsigned char expected[2 * LONGEST];

	for (size_t i = 0; i < sizeof(from); i++)
		from[i] = i % UNTOUCHED;
	for (size_t at = 0; at <= COLL_CACHE_LINE; at++) {
		for (size_t len = 0; len <= LONGEST; len++) {
			memset(to, UNTOUCHED, sizeof(to));
			memset(expected, UNTOUCHED, sizeof(expected));
			memcpy(expected + at, from + 3, len);
			coll_stream(to + at, from + 3, len);
			coll_stream_fence();
			if (memcmp(to, expected, sizeof(to)) != 0)
				cr_assert_fail("%zu bytes at offset %zu", len, at);
		}
	}
}
