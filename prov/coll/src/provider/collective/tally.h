/* SPDX-License-Identifier: BSD-2-Clause */
/* What a counter in a domain with FI_COLLECTIVE shows, given what its lower counter does. */
#ifndef COLL_COLLECTIVE_TALLY_H
#define COLL_COLLECTIVE_TALLY_H

#include "provider/objects/state.h"

/* Returns the lower counter, for deferred work to change, and how far that is ahead of this one. */
struct fid_cntr *coll_cntr_lend(struct fid_cntr *cntr, uint64_t *lead);
/* Replaces a counter of the layer's by a lower one with the same count, for work to wait on. */
int coll_cntr_lend_condition(struct fid_cntr **cntr);

/* The rest need the domain entered. */
uint64_t coll_cntr_tally_count(const struct coll_cntr_tally *tally);
void coll_cntr_read_lower(struct coll_cntr *cntr);
int coll_cntr_add_to_lower(struct coll_cntr *cntr, bool errors, uint64_t value);
void coll_cntr_count_collective(struct coll_cntr *cntr, bool failed);
/* Brings a counter's gate up to date; and those of an endpoint's counters. */
void coll_cntr_feed_gate(struct coll_cntr *cntr);
void coll_cntr_feed_gates(struct coll_collective_ep *endpoint);

#endif
