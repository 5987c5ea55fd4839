/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of fi_tagged(3). */
#ifndef COLL_PROVIDER_TAGGED_H
#define COLL_PROVIDER_TAGGED_H

#include "provider/objects/state.h"

extern struct fi_ops_tagged coll_tagged_ops;

#endif
