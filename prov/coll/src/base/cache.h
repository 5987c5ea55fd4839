/* SPDX-License-Identifier: BSD-2-Clause */
/* The CPU's caches: their size, and copying with them in mind. */
#ifndef COLL_BASE_CACHE_H
#define COLL_BASE_CACHE_H

#include "base/base.h"

/* Of the largest cache that a core uses; 0 if the kernel does not say. */
size_t coll_cache_size(void);
/* Of the second level, which a core keeps to itself; 0 likewise. */
size_t coll_core_cache_size(void);

/* memcpy, into lines that another core has read. */
void coll_copy_to_shared(void *to, const void *from, size_t len);

/*
 * memcpy with non-temporal stores, which neither fetch the lines that they fill nor keep them.
 * Another core may be told of the data only after coll_stream_fence.
 */
void coll_stream(void *to, const void *from, size_t len);

/* The kinds that are known to differ in how data best moves between their cores. */
enum coll_processor {
	COLL_OTHER_PROCESSOR,
	/* Its cores may not share a cache, and then coll_stream beats plain stores. */
	COLL_AMD,
	/* With Cascade Lake. A small buffer, used over and over, beats all else. */
	COLL_SKYLAKE,
};

static inline enum coll_processor coll_processor(void)
{
#if defined(__x86_64__)
	if (__builtin_cpu_is("amd"))
		return COLL_AMD;
	if (__builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake"))
		return COLL_SKYLAKE;
#endif
	return COLL_OTHER_PROCESSOR;
}

/* On x86 a release store does not order them. */
static inline void coll_stream_fence(void)
{
#if defined(__x86_64__)
	__builtin_ia32_sfence();
#endif
}

#endif
