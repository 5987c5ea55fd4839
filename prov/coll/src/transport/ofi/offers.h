/* SPDX-License-Identifier: BSD-2-Clause */
/* Chooses among the network cards that fi_getinfo offers. */
#ifndef COLL_OFI_OFFERS_H
#define COLL_OFI_OFFERS_H

#include "topo/cpus.h"

/*
 * Makes the card nearest to these CPUs the first of its provider. Cards that are as near are taken
 * in turn, by `turn`. Only those on the first one's fabric count, since others may reach nobody.
 */
void coll_offers_put_nearest_first(struct fi_info *offers, const char *sysfs,
				   const struct coll_cpus *cpus, uint32_t turn);
/* The same for this process, whose first CPU is its turn if that is -1. */
void coll_offers_sort(struct fi_info *offers, int turn);

#endif
