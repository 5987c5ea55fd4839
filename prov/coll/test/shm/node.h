/* SPDX-License-Identifier: BSD-2-Clause */
/* Real shared-memory transports in one process, with a user that keeps what each is sent. */
#ifndef COLL_TEST_NODE_H
#define COLL_TEST_NODE_H

#include <criterion/criterion.h>

#include "transport/shm/segment.h"
#include "transport/shm/shm.h"
#include "transport/shm/state.h"

#define MAX_MEMBERS 130
#define MAX_LEN (3 * COLL_MIB)

struct member {
	struct coll_transport_user user;
	/* NULL once it has closed. */
	struct coll_transport *shm;
	struct coll_segment *segment;
	uint64_t id;
	/* What has been delivered, each piece of which was checked; and where the last one lay. */
	size_t pieces, bytes;
	const void *last_data;
	/* Pending sends that came back, well or not. */
	size_t returned, failed;
};

extern struct member members[MAX_MEMBERS];

void open_member(uint32_t index, bool may_sleep);
void close_member(uint32_t index);
/* A new segment, in `segment` of the first `count` members. Those without `shm` are elsewhere. */
void share_segment(uint32_t count);
/* All of that. */
void open_node(uint32_t count);
/* Every suite's `fini`. */
void close_node(void);

struct coll_peer *peer_of(uint32_t own, uint32_t other);
/* A message's bytes follow from its `seq`. */
const char *message(uint32_t seq);
bool put(uint32_t from, uint32_t to, uint32_t seq, size_t len);
/* The xfer lasts until the node closes. Sends with a fanout above 1 and one `seq` are twins. */
struct coll_xfer *send_to(uint32_t from, uint32_t to, uint32_t seq, size_t len, uint32_t fanout);
bool poll_member(uint32_t index);
/* It is always late enough to look for peers that have gone. */
bool sweep(uint32_t index);
/* Sweeps the two until nothing moves. */
void settle(uint32_t one, uint32_t other);

#endif
