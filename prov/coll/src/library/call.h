/* SPDX-License-Identifier: BSD-2-Clause */
/* Hands a call to the engine. */
#ifndef COLL_LIBRARY_CALL_H
#define COLL_LIBRARY_CALL_H

#include "library/state.h"

/* The instance is entered, and the request has all but its outcome. Sets the error. */
int coll_call_start(struct ofi_coll_comm *comm, const struct ofi_coll_call *call,
		    struct ofi_coll_request *request);

#endif
