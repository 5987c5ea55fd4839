/* SPDX-License-Identifier: BSD-2-Clause */
/* Where a process runs, as far as that decides who may share memory with it. */
#ifndef COLL_TOPO_PLACE_H
#define COLL_TOPO_PLACE_H

#include "base/base.h"

/* Members exchange it, so COLL_WIRE_VERSION covers it. Those with equal ones form a node. */
struct coll_place {
	uint64_t host;
	/*
	 * Abstract sockets reach only their own network namespace, and we trust only our own user.
	 */
	uint64_t network, user;
	uint64_t label;
};

/* The label may be NULL. */
void coll_place_read(struct coll_place *place, const char *label);
/* What keeps two processes of one host apart, as in "is of another user"; or NULL. */
const char *coll_place_difference(const struct coll_place *own, const struct coll_place *other);

#endif
