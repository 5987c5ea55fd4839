/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads and writes numbers with units, and ranges of them. */
#include "algo/interval.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

/* Each is 1024 times the one before. */
static const char units[] = "KMGT";

/* Reads a number such as 64, 64B, 64k, 64KB or 64KiB, and moves the cursor past it. */
static bool scan_number(const char **cursor, uint64_t *value)
{
	const char *unit;
	char *end;

	if (!isdigit((unsigned char) **cursor))
		return false;
	errno = 0;
	*value = strtoull(*cursor, &end, 10);
	if (errno)
		return false;

	unit = *end ? strchr(units, toupper((unsigned char) *end)) : NULL;
	if (unit) {
		if (__builtin_mul_overflow(*value, 1ULL << 10 * (unit - units + 1), value))
			return false;
		end += strncasecmp(end + 1, "ib", 2) ? 1 : 2;
	}
	*cursor = end + (*end == 'b' || *end == 'B');
	return true;
}

bool coll_parse_number(const char *text, uint64_t *value)
{
	return scan_number(&text, value) && !*text;
}

bool coll_interval_parse(const char *text, struct coll_interval *interval)
{
	*interval = (struct coll_interval){ 0, UINT64_MAX };
	if (!strcmp(text, "*"))
		return true;
	if (!strcmp(text, "-") || (*text != '-' && !scan_number(&text, &interval->min)))
		return false;
	if (!*text) {
		interval->max = interval->min;
		return true;
	}
	if (*text++ != '-')
		return false;
	return !*text || (scan_number(&text, &interval->max) && !*text);
}

static void format_number(struct coll_text *text, uint64_t value, bool with_unit)
{
	size_t unit = 0;

	for (; with_unit && value && value % 1024 == 0 && units[unit]; unit++)
		value /= 1024;
	coll_text_add(text, "%" PRIu64, value);
	if (unit)
		coll_text_add(text, "%c", units[unit - 1]);
}

void coll_interval_format(struct coll_text *text, struct coll_interval interval, uint64_t least,
			  bool with_unit)
{
	if (interval.min < least)
		interval.min = least;
	if (interval.min == least && interval.max == UINT64_MAX) {
		coll_text_add(text, "*");
		return;
	}
	format_number(text, interval.min, with_unit);
	if (interval.max == interval.min)
		return;
	coll_text_add(text, "-");
	if (interval.max != UINT64_MAX)
		format_number(text, interval.max, with_unit);
}
