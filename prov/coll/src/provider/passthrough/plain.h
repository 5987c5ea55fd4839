/* SPDX-License-Identifier: BSD-2-Clause */
/* CQs and counters in a domain without FI_COLLECTIVE. */
#ifndef COLL_PROVIDER_PLAIN_H
#define COLL_PROVIDER_PLAIN_H

#include "provider/objects/state.h"

extern struct fi_ops_cq coll_plain_cq_ops;
extern struct fi_ops_cntr coll_plain_cntr_ops;

#endif
