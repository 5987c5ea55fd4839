/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Lines joins up again when a process has taken a dead member's address, or a message was lost on
 * a connection to such a member.
 *
 * The new process knows nothing of its predecessor's joins. Whoever sees that the incarnation has
 * changed therefore begins a new epoch of the key's ledger, in which all number their joins from 0.
 * Every message has its sender's epoch, and the highest wins.
 *
 * A retry begins one join again, and spreads in the same way. Only a member that is still in the
 * join's first allgather starts one, since no member can then have finished.
 */
#ifndef COLL_GROUP_RESTART_H
#define COLL_GROUP_RESTART_H

#include "group/attempt.h"

/* Both are for a message of this version, and return whether it still counts. */
bool coll_restart_admit(struct coll_context *ctx, struct coll_ledger *ledger,
			const struct coll_join_hdr *hdr, const struct coll_fault *fault);
/* For records of the ledger's current join. */
bool coll_restart_admit_retry(struct coll_ledger *ledger, uint32_t retry);

static inline void coll_restart_retry(struct coll_join *join)
{
	coll_restart_admit_retry(join->ledger, join->ledger->retry + 1);
}

#endif
