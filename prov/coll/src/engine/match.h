/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks each incoming message, and finds the task that it is for. */
#ifndef COLL_MATCH_H
#define COLL_MATCH_H

#include "engine/state.h"

/* The transports' callbacks. */
bool coll_match_deliver(struct coll_transport_user *user, const struct coll_msg *msg);
struct coll_peer *coll_match_sender(struct coll_transport_user *user, const struct coll_hdr *hdr);
bool coll_match_is_over(struct coll_transport_user *user, const struct coll_hdr *hdr);
/* For a message from a group's `early` queue, and for one from any other. */
void coll_match_early(struct coll_group *keeper, const struct coll_msg *msg);
void coll_match_again(struct coll_group *group, const struct coll_msg *msg);

#endif
