/* SPDX-License-Identifier: BSD-2-Clause */
/* What the tuner needs to know of each rank's place and settings. */
#ifndef BENCH_SITUATION_H
#define BENCH_SITUATION_H

#include <limits.h>

#include "launch.h"

#define MOVER_SETTING "FI_OFI_COLL_SHM_MOVER"

struct situation {
	char host[HOST_NAME_MAX + 1], label[NAME_MAX];
	bool shm_is_off, forces_mover;
};

/* Every rank calls it, and gets all, to be freed; or NULL. */
struct situation *situations_gather(struct launch *launch);
bool situations_share_memory(const struct situation *a, const struct situation *b);

#endif
