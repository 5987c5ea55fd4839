/* SPDX-License-Identifier: BSD-2-Clause */
/* What members exchange to join, over the bootstrap network. COLL_WIRE_VERSION covers it. */
#ifndef COLL_JOIN_WIRE_H
#define COLL_JOIN_WIRE_H

#include <limits.h>

#include "engine/fault.h"
#include "topo/cpus.h"
#include "topo/locality.h"
#include "topo/place.h"
#include "transport/wire.h"

/* The longest message, unless the lower provider's is shorter. */
#define COLL_JOIN_SLOT_SIZE (2 * COLL_KIB)
/* The byte that follows a message's payload, and shows that all of it came. */
#define COLL_JOIN_END 0x5a

enum coll_join_kind {
	/* A piece of one round of a step's allgather. */
	COLL_JOIN_RECORDS,
	/*
	 * The join was given up. `round` is the receiver's rank, and the payload a struct
	 * coll_fault.
	 */
	COLL_JOIN_ABORT,
	/*
	 * `round` is the rank that is asked, and comes back in the answer, a struct coll_answer.
	 * `offset` is 1 if the sender lacks that member's records of the first step. A shrink's has
	 * the lineage as its payload, if the member is known to have closed a group of that.
	 */
	COLL_JOIN_PROBE,
	COLL_JOIN_ALIVE,
	/*
	 * From a lineage's `round`-th shrink. The payload is the lineage, and names that failed.
	 * `offset` is 1 if they may only be silent.
	 */
	COLL_JOIN_FAILED,
	/* Answers a message of a join that is over. The payload is a struct coll_fault. */
	COLL_JOIN_REFUSED,
	/* Only tells the sender's epoch. */
	COLL_JOIN_EPOCH,
	/* For the engine of the incarnation `key`: a struct coll_join_news. */
	COLL_JOIN_NEWS,
};

/* Each is an allgather. The second may be repeated, and either of the last two skipped. */
enum coll_join_step {
	COLL_STEP_INFO,
	COLL_STEP_SEGMENTS,
	COLL_STEP_ADDRESSES,
};

/* One member's names for a join: its group's handle, its number (ledger.h), and its own. */
struct coll_join_mark {
	uint32_t handle, number, incarnation;
};

/* The first three fields stay where they are in every version. */
struct coll_join_hdr {
	/* A digest of the members and the caller's key. */
	uint64_t key;
	uint64_t sender; /* the digest of its name */
	uint16_t version;
	uint8_t kind;
	/* How many allgathers the join has had before, modulo 256. */
	uint8_t exchange;
	uint32_t round;
	uint32_t offset, len;
	/* The sender's; but an answer returns those of the message that it answers. */
	uint32_t rank;
	struct coll_join_mark mark;
	/* The handle from which the sender's numbers count. */
	uint32_t since;
	/* If it has an anchor: the receiver's mark there, and how many joins later this one is. */
	struct coll_join_mark anchor;
	uint32_t after_anchor;
	/* The sender's, even in an answer. */
	uint32_t incarnation;
	/* How often the key's joins have begun afresh, and how often this one has (restart.h). */
	uint32_t epoch, retry;
};

struct coll_join_news {
	struct coll_hdr hdr;
	struct coll_fault fault;
};

/* The record of the first step. */
struct coll_process_info {
	/* A digest of the settings that choose plans. */
	uint64_t settings;
	struct coll_place place;
	/* 0 if it has no shared memory. */
	uint64_t shm_id;
	struct coll_cpus cpus;
	struct coll_join_mark mark;
	uint32_t pid;
	char host[HOST_NAME_MAX];
	/* Its node's RDMA ports. */
	uint32_t nics, unused;
};

/* The record of the second. */
struct coll_segment_record {
	/* The one that it holds for this join, or 0. */
	uint64_t segment;
	/* It can share no memory. It has to share its CPUs. */
	uint8_t failed, oversubscribed;
	/* A leader's: it made the segment for this join, and has named it in so many rounds. */
	uint8_t is_new, rounds;
	struct coll_locality locality;
	uint16_t unused[3];
};

/* The record of a split's allgather, which goes over the parent's transports. */
struct coll_split_record {
	int32_t color, key;
	/* In the parent; and the child's. */
	uint32_t rank, handle;
	uint32_t oversubscribed;
};

#endif
