/* SPDX-License-Identifier: BSD-2-Clause */
/* Counters in a domain with FI_COLLECTIVE. */
#ifndef COLL_COLLECTIVE_CNTR_H
#define COLL_COLLECTIVE_CNTR_H

#include "provider/objects/state.h"

extern struct fi_ops_cntr coll_cntr_ops;

void coll_cntr_count_collective(struct coll_cntr *cntr, bool failed);
/* Returns the lower counter, for triggered operations, and how far that is ahead of this one. */
struct fid_cntr *coll_cntr_lend(struct fid_cntr *cntr, uint64_t *lead);

#endif
