/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of fi_atomic(3). */
#ifndef COLL_PROVIDER_ATOMIC_H
#define COLL_PROVIDER_ATOMIC_H

#include "provider/objects/state.h"

extern struct fi_ops_atomic coll_atomic_ops;

#endif
