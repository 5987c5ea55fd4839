/* SPDX-License-Identifier: BSD-2-Clause */
/* What members exchange to join, on the caller's endpoint. COLL_WIRE_VERSION covers it. */
#ifndef COLL_JOIN_WIRE_H
#define COLL_JOIN_WIRE_H

#include "topo/cpus.h"
#include "topo/place.h"

#define COLL_JOIN_TAG (1ULL << 63)
/* The longest message, unless the lower provider's is shorter. */
#define COLL_JOIN_SLOT_SIZE (2 * COLL_KIB)
/* The byte that follows a message's payload, and shows that all of it came. */
#define COLL_JOIN_END 0x5a

enum coll_join_kind {
	/* A piece of one round of a step's allgather. */
	COLL_JOIN_RECORDS,
	/* The join was given up. The payload is a struct coll_fault. */
	COLL_JOIN_ABORT,
	/* `round` is the rank that is asked, and comes back in the answer. */
	COLL_JOIN_PROBE,
	COLL_JOIN_ALIVE,
	/* From a lineage's `round`-th shrink. The payload is the lineage, and names that failed. */
	COLL_JOIN_FAILED,
	/* A probe from a member that has joined, which only those still joining answer. */
	COLL_JOIN_PROBE_PENDING,
};

/* Each is an allgather. The second may be repeated, and either of the last two skipped. */
enum coll_join_step {
	COLL_STEP_INFO,
	COLL_STEP_SEGMENTS,
	COLL_STEP_ADDRESSES,
};

/* The first three fields stay where they are in every version. */
struct coll_join_hdr {
	uint64_t id;
	uint64_t sender; /* the digest of its name */
	uint16_t version;
	uint8_t kind;
	/* How many allgathers the join has had before, modulo 256. */
	uint8_t exchange;
	uint32_t round;
	uint32_t offset, len;
};

/* The record of the first step. */
struct coll_process_info {
	/* A digest of the settings that choose plans. */
	uint64_t settings;
	struct coll_place place;
	/* 0 if it has no shared memory. */
	uint64_t shm_id;
	struct coll_cpus cpus;
	uint32_t handle, unused;
};

/* The record of the second. */
struct coll_segment_record {
	/* The one that it holds for this join, or 0. */
	uint64_t segment;
	/* It can share no memory. It has to share its CPUs. */
	uint8_t failed, oversubscribed;
	/* A leader's: it made the segment for this join, and has named it in so many rounds. */
	uint8_t is_new, rounds;
	uint32_t unused;
};

#endif
