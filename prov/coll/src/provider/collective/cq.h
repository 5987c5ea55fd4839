/* SPDX-License-Identifier: BSD-2-Clause */
/* CQs in a domain with FI_COLLECTIVE. */
#ifndef COLL_COLLECTIVE_CQ_H
#define COLL_COLLECTIVE_CQ_H

#include "provider/objects/state.h"

extern struct fi_ops_cq coll_cq_ops;

#endif
