/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of fi_collective(3). */
#ifndef COLL_PROVIDER_CALLS_H
#define COLL_PROVIDER_CALLS_H

#include "provider/objects/state.h"

extern struct fi_ops_collective coll_collective_ops;

#endif
