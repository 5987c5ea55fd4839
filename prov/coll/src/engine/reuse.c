/* SPDX-License-Identifier: BSD-2-Clause */
/* Samples a buffer, and keeps the score of repeats against changes. */
#include "engine/reuse.h"

#include "base/hash.h"

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define VALGRIND_MAKE_MEM_DEFINED(address, len) 0
#endif

#define SAMPLES 4
/* A rare change keeps the verdict. A change in every other call loses it. */
#define LIKELY_SCORE 2
#define CHANGE_PENALTY 2
#define MAX_SCORE (LIKELY_SCORE + CHANGE_PENALTY)

static uint64_t digest_of(const char *buf, size_t len)
{
	uint64_t words[SAMPLES];
	size_t step = (len - sizeof(*words)) / (SAMPLES - 1);

	for (size_t i = 0; i < SAMPLES; i++)
		memcpy(&words[i], buf + i * step, sizeof(*words));
	/* They may be padding, whose value does no harm. */
	(void) VALGRIND_MAKE_MEM_DEFINED(words, sizeof(words));
	return coll_hash(words, sizeof(words), (uintptr_t) buf);
}

void coll_reuse_observe(struct coll_reuse *reuse, const char *buf, size_t len)
{
	uint64_t digest = digest_of(buf, len);

	if (digest == reuse->digest)
		reuse->score = MIN(reuse->score + 1, MAX_SCORE);
	else
		reuse->score = MAX(reuse->score - CHANGE_PENALTY, 0);
	reuse->digest = digest;
	reuse->likely = reuse->score >= LIKELY_SCORE;
}
