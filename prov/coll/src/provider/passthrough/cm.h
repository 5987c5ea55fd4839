/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of fi_cm(3). */
#ifndef COLL_PROVIDER_CM_H
#define COLL_PROVIDER_CM_H

#include "provider/objects/state.h"

extern struct fi_ops_cm coll_cm_ops;

#endif
