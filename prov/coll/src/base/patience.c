/* SPDX-License-Identifier: BSD-2-Clause */
/* An oversubscribed process yields at once, unless the others that share its CPU are asleep. */
#include "base/patience.h"

#include <sys/resource.h>

#define POLLS_WHILE_ALONE 256
#define YIELDS_BETWEEN_LOOKS 32

bool coll_patience_oversubscribed(struct coll_patience *patience)
{
	struct rusage usage;

	if (patience->alone && ++patience->polls % POLLS_WHILE_ALONE)
		return false;
	if ((patience->alone || !(++patience->yields % YIELDS_BETWEEN_LOOKS)) &&
	    !getrusage(RUSAGE_THREAD, &usage)) {
		patience->alone = usage.ru_nivcsw == patience->switches;
		patience->switches = usage.ru_nivcsw;
	}
	return true;
}
