/* SPDX-License-Identifier: BSD-2-Clause */
/* Ranges of ranks or bytes as a rules file spells them: *, 8, 2-16, 64K- or -64K. */
#ifndef COLL_INTERVAL_H
#define COLL_INTERVAL_H

#include "algo/algo.h"
#include "base/text.h"

/* Both ends belong to it. A max of UINT64_MAX means no limit. */
struct coll_interval {
	uint64_t min, max;
};

static inline bool coll_within(struct coll_interval interval, uint64_t value)
{
	return value >= interval.min && value <= interval.max;
}

/* It does not check that the ends are in order. */
bool coll_interval_parse(const char *text, struct coll_interval *interval);
/*
 * `least` is the lowest value that can occur, so that a range from there on is written as a star.
 */
void coll_interval_format(struct coll_text *text, struct coll_interval interval, uint64_t least,
			  bool with_unit);

#endif
