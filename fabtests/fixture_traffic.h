/* SPDX-License-Identifier: BSD-2-Clause */
/* For tests of the caller's own traffic, and of endpoints that are bound in other ways. */
#ifndef FIXTURE_TRAFFIC_H
#define FIXTURE_TRAFFIC_H

#include <rdma/fi_tagged.h>

#include "fixture_lower.h"

#define RESERVED_TAG_BIT (1ULL << (lower_tag_bits() - 1))

/* As endpoint_open, but skips the test and gives NULL if the lower provider lacks the hints. */
struct world *endpoint_open_or_skip(struct fi_info *hints, const struct world_options *options);
/* An endpoint of the lower provider alone, to learn what works there. It may skip, too. */
struct world *bare_endpoint_open(uint64_t caps);
/* Runs the body on an endpoint with these caps, and on one that also has a collective pending. */
void with_and_without_collectives(uint64_t caps, const struct world_options *options,
				  void (*body)(struct world *world));

/*
 * A second endpoint on `first`'s domain, AV and EQ, if any. Each rank inserts the names from its
 * own on, so all hold one another at different addresses. The CQs stay the caller's.
 */
struct world *sibling_open(struct world *first, struct fid_cq *transmit, struct fid_cq *receive);
/* The same, but inserting the names is left to the caller. */
struct world *sibling_open_unaddressed(struct world *first, struct fid_cq *transmit,
				       struct fid_cq *receive);
void sibling_close(struct world *sibling);
struct fid_cq *cq_open(struct world *world, struct fi_cq_attr attr);
/* Binds it to these CQs, and to the world's AV and EQ, if any, and enables it. */
void endpoint_enable(struct world *world, struct fid_ep *ep, struct fid_cq *transmit,
		     struct fid_cq *receive);

struct fid_cntr *counter_open(struct world *world, enum fi_wait_obj wait);
/* Reads it until it gets there, and checks that it has gone no further. */
void counter_await(struct fid_cntr *counter, uint64_t count);

/* A before_enable for world_options. Its context is a struct counters, whose fids it opens. */
struct counters {
	enum fi_wait_obj wait;
	struct fid_cntr *sent, *received;
};

int counters_bind(struct world *world, void *counters);
void counters_close_with(struct world *world, struct counters *counters);

/* Every rank sends to the next one round a ring, and receives from the previous one. */
int next_rank(void);
int previous_rank(void);

struct ring {
	struct world *world;
	size_t size;
	/* `out` holds this rank's pattern. */
	struct region out, in;
	struct request send, receive;
	fi_addr_t next;
};

void ring_open(struct ring *ring, struct world *world, size_t size);
void ring_close(struct ring *ring);
/* From any source. */
void ring_post_receive(struct ring *ring, uint64_t tag, uint64_t ignore);
void ring_post_send(struct ring *ring, uint64_t tag);
/* Waits for both, and checks the data and the completions. */
void ring_finish(struct ring *ring, uint64_t kind);
void check_pattern(const void *bytes, size_t size, int sender);

#endif
