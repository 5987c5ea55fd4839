/* SPDX-License-Identifier: BSD-2-Clause */
/* Counters in a domain with FI_COLLECTIVE. */
#ifndef COLL_COLLECTIVE_CNTR_H
#define COLL_COLLECTIVE_CNTR_H

#include "provider/objects/state.h"

extern struct fi_ops_cntr coll_cntr_ops;

#endif
