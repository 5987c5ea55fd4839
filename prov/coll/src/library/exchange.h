/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sends and receives. Each is a broadcast in a named group of its two ranks, which has one for each
 * direction and tag. So they keep their order, and share all that collectives have.
 */
#ifndef COLL_LIBRARY_EXCHANGE_H
#define COLL_LIBRARY_EXCHANGE_H

#include "engine/post.h"
#include "library/state.h"

/* The instance is entered. The descriptor has the call's buffers. Errors are logged. */
int coll_exchange_post(struct ofi_coll_comm *comm, const struct ofi_coll_call *call,
		       const struct coll_desc *desc, struct ofi_coll_request *request);

#endif
