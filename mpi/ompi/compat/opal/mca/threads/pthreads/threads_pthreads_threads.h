/* SPDX-License-Identifier: BSD-2-Clause */
/* Stands in for a header of Open MPI 5's that Debian does not install. */
#include <sched.h>

static inline void opal_thread_yield(void)
{
	sched_yield();
}
