/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keeps copies of the messages that cannot be used yet, so that none blocks a transport. Credit
 * bounds them. A queue is a pointer to its newest message, or NULL.
 */
#ifndef COLL_UNEXPECTED_H
#define COLL_UNEXPECTED_H

#include "engine/state.h"

struct coll_unexpected {
	struct coll_unexpected *next;
	struct coll_hdr hdr;
	uint32_t offset, len;
	/* In `room`, or in a block of its own. */
	char *data;
	_Alignas(32) char room[];
};

typedef void (*coll_message_fn)(struct coll_group *group, const struct coll_msg *msg);

/* Without memory, it breaks the group. */
void coll_unexpected_keep(struct coll_group *group, struct coll_unexpected **queue,
			  const struct coll_msg *msg);
/* Takes the messages out, oldest first, and hands them to `use`, which may keep them again. */
void coll_unexpected_replay(struct coll_group *group, struct coll_unexpected **queue,
			    coll_message_fn use);
/* The same, for the group's messages of one collective. */
void coll_unexpected_replay_seq(struct coll_group *group, uint32_t seq, coll_message_fn use);
/* Moves the messages that are for this group to its `early`. */
void coll_unexpected_hand_over(struct coll_unexpected **queue, struct coll_group *group);
void coll_unexpected_drop(struct coll_group *group, struct coll_unexpected **queue);
void coll_unexpected_drop_all(struct coll_group *group);

static inline struct coll_unexpected **coll_unexpected_bucket(struct coll_group *group,
							      uint32_t seq)
{
	return &group->unexpected[seq % COLL_UNEXPECTED_BUCKETS];
}

#endif
