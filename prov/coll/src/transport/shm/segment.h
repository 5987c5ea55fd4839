/* SPDX-License-Identifier: BSD-2-Clause */
/* A segment's life: how it is made, passed to the other members, attached and let go. */
#ifndef COLL_SHM_SEGMENT_H
#define COLL_SHM_SEGMENT_H

#include "transport/transport.h"

struct coll_segment;

/* These three give a reference, or NULL. Members are named by their coll_shm_id. */
struct coll_segment *coll_segment_create(struct coll_transport *shm, const uint64_t *members,
					 uint32_t count);
/* One that all these members may be attached to. */
struct coll_segment *coll_segment_find(struct coll_transport *shm, const uint64_t *members,
				       uint32_t count);
struct coll_segment *coll_segment_get(struct coll_transport *shm, uint64_t id);
void coll_segment_hold(struct coll_segment *segment);
void coll_segment_release(struct coll_segment *segment);

/* Passes it to the other members. False if it must be called again, once they have accepted. */
bool coll_segment_offer(struct coll_segment *segment);
/* Attaches what others have offered. Returns false if that is not allowed. */
bool coll_segments_accept(struct coll_transport *shm);
/* Lets go of unused segments, but for a few. No join may be pending, as it may be about to. */
void coll_segments_trim(struct coll_transport *shm);
void coll_segments_close(struct coll_transport *shm);

/* Never 0. */
uint64_t coll_segment_id(const struct coll_segment *segment);
/* NULL if it has no such member. */
struct coll_peer *coll_segment_peer(struct coll_segment *segment, uint64_t member);

#endif
