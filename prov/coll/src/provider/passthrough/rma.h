/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of fi_rma(3). */
#ifndef COLL_PROVIDER_RMA_H
#define COLL_PROVIDER_RMA_H

#include "provider/objects/state.h"

extern struct fi_ops_rma coll_rma_ops;

#endif
