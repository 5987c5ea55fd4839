/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks the kernel about the caches, and copies through them or past them. */
#include "base/cache.h"

#include <stdio.h>
#include <stdlib.h>

#if defined(__x86_64__)
#include <immintrin.h>

#include "base/file.h"
#endif

#define PREFETCH_BYTES 1024
#define LONG_COPY (16 * COLL_KIB)

/* A fact about one of the first CPU's caches, or 0. Sizes are in KiB. */
static size_t read_fact(unsigned int index, const char *name)
{
	char path[64], text[32] = "";

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu0/cache/index%u/%s", index, name);
	return coll_file_read_line(path, text, sizeof(text)) ? strtoul(text, NULL, 10) : 0;
}

/* Not sysconf, which on AMD's processors adds up the caches of a whole socket. */
static size_t largest_up_to(size_t top_level)
{
	size_t largest = 0, level;

	for (unsigned int index = 0; (level = read_fact(index, "level")); index++) {
		if (level <= top_level)
			largest = MAX(largest, read_fact(index, "size") * COLL_KIB);
	}
	return largest;
}

size_t coll_cache_size(void)
{
	return largest_up_to(SIZE_MAX);
}

size_t coll_core_cache_size(void)
{
	return largest_up_to(2);
}

#if defined(__x86_64__)
/* Returns how far it got. It never prefetches past the end, where another core may be writing. */
__attribute__((target("avx2"))) static size_t copy_prefetching(char *to, const char *from,
							       size_t len)
{
	size_t done = 0;

	for (; done + PREFETCH_BYTES + COLL_CACHE_LINE <= len; done += COLL_CACHE_LINE) {
		__m256i low = _mm256_loadu_si256((const __m256i *) (from + done));
		__m256i high = _mm256_loadu_si256((const __m256i *) (from + done) + 1);

		__builtin_prefetch(from + done + PREFETCH_BYTES);
		coll_prefetch_for_write(to + done + PREFETCH_BYTES);
		_mm256_storeu_si256((__m256i *) (to + done), low);
		_mm256_storeu_si256((__m256i *) (to + done) + 1, high);
	}
	return done;
}
#endif

void coll_copy_to_shared(void *to, const void *from, size_t len)
{
	size_t done = 0;

#if defined(__x86_64__)
	/* Over memcpy's `rep movsb` this gains 3% on Zen 3, and about 10% on Skylake. */
	if (len >= LONG_COPY && __builtin_cpu_supports("avx2"))
		done = copy_prefetching(to, from, len);
#endif
	memcpy((char *) to + done, (const char *) from + done, len - done);
}

static inline void stream_line(char *to, const char *from)
{
#if defined(__x86_64__)
#pragma GCC unroll 4
	for (size_t at = 0; at < COLL_CACHE_LINE; at += sizeof(__m128i))
		_mm_stream_si128((__m128i *) (to + at),
				 _mm_loadu_si128((const __m128i *) (from + at)));
#elif defined(__aarch64__)
	for (size_t at = 0; at < COLL_CACHE_LINE; at += 32)
		__asm__ volatile("ldp q0, q1, [%0]\n\tstnp q0, q1, [%1]"
				 :
				 : "r"(from + at), "r"(to + at)
				 : "v0", "v1", "memory");
#else
	memcpy(to, from, COLL_CACHE_LINE);
#endif
}

void coll_stream(void *to, const void *from, size_t len)
{
	size_t done = MIN(-(uintptr_t) to % COLL_CACHE_LINE, len);
	const char *src = from;
	char *dst = to;

	coll_copy(dst, src, done);
	for (; done + COLL_CACHE_LINE <= len; done += COLL_CACHE_LINE) {
		__builtin_prefetch(src + MIN(done + PREFETCH_BYTES, len));
		stream_line(dst + done, src + done);
	}
	coll_copy(dst + done, src + done, len - done);
}
