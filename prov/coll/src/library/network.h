/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives the core its bootstrap network, and its transport between nodes. */
#ifndef COLL_LIBRARY_NETWORK_H
#define COLL_LIBRARY_NETWORK_H

#include "library/state.h"

/* Once the ranks know whether they use the host. */
void coll_network_init(struct coll_library *library);
/* While a join is pending, which no peer's waiters show. Returns whether anything happened. */
bool coll_network_poll(struct coll_library *library);
/* After a join. Returns whether a message of one has yet to leave for a peer that is still there.
 */
bool coll_network_has_unsent(struct coll_library *library);

#endif
