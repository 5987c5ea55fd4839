/* SPDX-License-Identifier: BSD-2-Clause */
/* The fabric, from which all other objects are opened. */
#ifndef COLL_PROVIDER_FABRIC_H
#define COLL_PROVIDER_FABRIC_H

#include "provider/objects/state.h"

int coll_fabric_open(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context);

#endif
