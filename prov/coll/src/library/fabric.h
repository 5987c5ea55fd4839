/* SPDX-License-Identifier: BSD-2-Clause */
/* Loads libfabric, for ranks that have no other way between their nodes. */
#ifndef COLL_LIBRARY_FABRIC_H
#define COLL_LIBRARY_FABRIC_H

#include "library/state.h"

/* The name of the provider that is this far down the order of preference. Both set the error. */
int coll_fabric_propose(const char *named, int place, char name[COLL_NETWORK_NAME_MAX]);
/* Over the instance's provider. */
int coll_fabric_open_transport(struct coll_library *library, struct coll_transport **remote);

#endif
